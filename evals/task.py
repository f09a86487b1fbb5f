"""An eval's tasks: small data files, from which the starting files and a solution are made when they are needed."""

import difflib
import re
import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from ..tools.errors import RequestError
from ..tools.report import Stage
from ..tools.spec import Frozen

TASKS = Path(__file__).with_name("tasks")
SOLUTIONS = Path(__file__).with_name("solutions")

Kind = Literal["write", "repair", "bug", "no_change", "escalate", "impossible"]


class Edit(Frozen):
    """A planted fault. `old` is found whatever its spaces, since a formatter places those."""

    file: str
    old: str
    new: str

    def apply(self, text: str) -> str:
        pattern = r"\s*".join(map(re.escape, "".join(self.old.split())))
        edited, count = re.subn(pattern, lambda _: self.new, text)
        if not count:
            raise RequestError(f"A task edits {self.old!r}, which its {self.file} does not hold.")
        return edited


class EvalTask(Frozen):
    name: str
    about: str  # for people; the agent never sees it
    op: str  # a framework's op, or a definition in tasks/ops/
    types: tuple[str, ...] = ()  # narrows a definition's types
    stage: Stage | Literal["pipeline"]
    asks: tuple[Stage, ...] = ()  # a pipeline's --stages
    kind: Kind = "write"
    level: Literal["easy", "medium", "hard"]
    held_out: bool = False  # not to be read while tuning skills
    given: tuple[Stage, ...] = ()  # the stages whose solution is in place at the start
    remove: tuple[str, ...] = ()
    edits: tuple[Edit, ...] = ()
    # Left out while unset, so that stored trials of the other tasks keep their keys.
    checkout: Literal["openvino", "onnx", "onnx-mlir"] | None = Field(default=None, exclude_if=lambda value: not value)
    step: str | None = Field(default=None, exclude_if=lambda value: not value)  # in a checkout; unset for all
    source: str = Field(default="onnx", exclude_if=lambda value: value == "onnx")  # the op's framework

    @property
    def stages(self) -> tuple[Stage, ...]:
        return self.asks if self.stage == "pipeline" else (self.stage,)

    @property
    def definition(self) -> str | None:
        return (TASKS / "ops" / self.op).read_text(encoding="utf-8-sig") if self.op.endswith(".onnxtxt") else None


@cache
def all_tasks() -> dict[str, EvalTask]:
    return {path.stem: read_task(path) for path in sorted(TASKS.glob("*.toml"))}


def read_task(path: Path) -> EvalTask:
    try:
        fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        task = EvalTask.model_validate({**fields, "name": path.stem})
        _ = task.definition
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise RequestError(f"{path} is not a task. {'; '.join(faults)}.") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, OSError) as error:
        raise RequestError(f"{path} is not a task: {error}") from error
    return task


def named(names: Sequence[str]) -> list[EvalTask]:
    """Every task, if there are no names."""
    tasks = {name.lower(): task for name, task in all_tasks().items()}
    wanted = {part.strip().lower() for name in names for part in name.split(",")}
    for name in sorted(wanted - tasks.keys()):
        close = "".join(f" Did you mean {each}?" for each in difflib.get_close_matches(name, tasks, 1))
        raise RequestError(f"There is no task {name[:80]!r}.{close} `opwright eval --list` shows them all.")
    return [task for name, task in tasks.items() if name in wanted or not wanted]
