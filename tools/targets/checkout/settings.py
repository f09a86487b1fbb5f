"""The checkout owner's settings. They live in git's configuration, which no clone, patch or model can bring along."""

from dataclasses import dataclass
from pathlib import Path

import git

from ...errors import RequestError


@dataclass(frozen=True)
class Settings:
    build: str | None
    test: str | None
    venv: Path | None  # its programs come first
    readable: tuple[Path, ...]  # what else the commands may read
    folder: Path | None  # for the worktrees, patches and pull request texts
    seconds: int  # for one command
    memory_mb: int
    jobs: int | None

    @classmethod
    def of(cls, repo: git.Repo) -> "Settings":
        def every(key: str) -> list[str]:
            found = repo.git.config("--null", "--get-all", f"opwright.{key}", with_exceptions=False)
            return [value for value in found.split("\0") if value.strip()]

        def last(key: str) -> str | None:
            return next(reversed(every(key)), None)

        def paths(key: str) -> list[Path]:
            return [(main_folder(repo) / Path(value).expanduser()).absolute() for value in every(key)]

        def number(key: str) -> int | None:
            if (value := last(key)) and not (value.isdecimal() and int(value)):
                raise RequestError(f"git's setting opwright.{key} is {value!r}, and must be a whole number above 0.")
            return int(value) if value else None

        venv = next(reversed(paths("venv")), None)
        if venv and not (venv / "bin" / "python").exists():
            raise RequestError(f"git's setting opwright.venv names {venv}, which has no bin/python.")
        return cls(
            build=last("build"),
            test=last("test"),
            venv=venv,
            readable=tuple(paths("readable")),
            folder=next(reversed(paths("folder")), None),
            seconds=number("seconds") or 4 * 3600,
            memory_mb=number("memory") or 16384,
            jobs=number("jobs"),
        )


def main_folder(repo: git.Repo) -> Path:
    """The first worktree of the repository, whichever one `repo` is."""
    return Path(repo.git.worktree("list", "--porcelain").partition("\n")[0].removeprefix("worktree ")).resolve()
