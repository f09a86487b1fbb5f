"""What a person can choose about a run."""

from pathlib import Path

from pydantic import BaseModel

from .report import Stage, Usage


class Budget(BaseModel):
    steps: int = 40  # model calls for one agent
    tokens: int = 2_000_000  # for the whole run
    seconds: float = 3600  # for the whole run; no model call starts after it

    @classmethod
    def given(cls, **limits: int | None) -> "Budget":
        """None keeps the default."""
        return cls(**{name: limit for name, limit in limits.items() if limit})

    def less(self, spent: Usage) -> "Budget":
        return Budget(steps=self.steps, tokens=self.tokens - spent.tokens, seconds=self.seconds - spent.seconds)


class Options(BaseModel):
    into: Path = Path("opwright_ops")
    stages: tuple[Stage, ...] = ()  # empty: only the stages that the op needs
    for_speed: bool = True  # build a kernel where the stock graph holds a scalar node
    tune: bool = False  # try faster CPU kernels, once one passes
    cuts: tuple[Path, ...] = ()  # nodes of a user's model, which join their ops' cases
    full: bool = False  # every generated case, and not a sample
    drafts: bool = True
    catalog: bool = True  # it is read only beside the drafts
    scaffold: bool = False
    model: str | None = None
    skills: Path | None = None  # a folder of skills to use in place of opwright's own; one that it lacks is left out
    commit: bool = False  # also commit when the workspace lies inside the user's own repository
    budget: Budget = Budget()
    jobs: int = 1  # ops at a time
    scheduler: str | None = None  # a Dask scheduler's address, in place of local processes
