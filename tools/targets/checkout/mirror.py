"""The copy of a checkout in which commands run and models work. One serves all branches, so builds are incremental."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from ...workspace import sandbox
from ...workspace.cache import cache_dir, digest, write_if_changed
from ...workspace.files import FileError, Files
from ...workspace.sandbox_view import search_path
from .branch import Branch
from .settings import Settings, main_folder
from .tree import Edits, Tree, matches, plain

MAX_WRITE = 2_000_000  # bytes; a project's test files are far larger than a workspace's


class Mirror:
    def __init__(self, branch: Branch) -> None:
        self.branch, self.settings = branch, Settings.of(branch.user)
        self._checkout = main_folder(branch.user)
        self._folder = cache_dir("checkouts", digest([str(self._checkout)]))
        self._box = self._folder / "box"  # all that the sandbox may write; git's index lies outside it
        self.source = self._box / "source"
        self._submodules: list[Path] = []
        write_if_changed(self._folder / "checkout", bytes(self._checkout))
        for note in self._folder.parent.glob("*/checkout"):  # a build is large, and of no use once its checkout is gone
            with suppress(OSError):
                if not Path(os.fsdecode(note.read_bytes())).exists():
                    shutil.rmtree(note.parent)

    def show(self, tree: Tree, clean: bool = True) -> None:
        """Make the copy equal to `tree`. Files that are equal already keep their times, and ignored ones stay."""
        if self.source.is_symlink():
            self.source.unlink()
        self.source.mkdir(parents=True, exist_ok=True)
        index = self._folder / "index"
        index.with_suffix(".lock").unlink(missing_ok=True)  # a killed run's; the caller holds the checkout's lock
        env = {"GIT_INDEX_FILE": str(index), "GIT_WORK_TREE": str(self.source)}
        git = self.branch.git
        git.read_tree("--reset", "-u", "--no-recurse-submodules", self.branch.snapshot(tree), env=env)
        if clean:
            git.clean("-ffd", env=env)
        entries = git.ls_files("--stage", "-z", env=env).split("\0")
        self._link([entry.partition("\t")[2] for entry in entries if entry.startswith("160000")])

    def run(self, command: str) -> sandbox.Outcome:
        settings, spec = self.settings, self.branch.record.spec
        python = settings.venv / "bin" / "python" if settings.venv else Path(sys.executable)
        installation = [settings.venv, *_installation(python)] if settings.venv else []
        env = {
            "PATH": f"{python.parent}{os.pathsep}{search_path()}",
            "BUILD": str(self._box / "build"),
            "JOBS": str(settings.jobs or min(len(os.sched_getaffinity(0)), 8)),
            "OP": spec.name,
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        readable = (*installation, *settings.readable, *self._submodules)
        policy = sandbox.Policy(self._box, readable, settings.seconds, settings.memory_mb, env, gpu=True)
        script = f'mkdir -p "$BUILD"; cd source\n{command}'
        return sandbox.run(["bash", "-e", "-o", "pipefail", "-c", script], policy)

    def read(self, patterns: tuple[str, ...]) -> Edits:
        """What a command left. It may have left a link to a file that it could not read itself."""
        copy = Tree(self.source.parent.resolve() / self.source.name)
        return {path: copy.read(path) for path in copy.glob(*patterns) if _is_plain(copy.root / path)}

    def _link(self, submodules: list[str]) -> None:
        """A worktree has no submodules, so it borrows the checkout's."""
        self._submodules = [self._checkout / path for path in submodules]
        for path in submodules:
            place = self.source.resolve() / path
            if _is_plain(place) and place.is_dir() and not any(place.iterdir()):
                place.rmdir()
                place.symlink_to(self._checkout / path)


class ModelFiles(Files):
    """A model's view of the copy, which remembers what it wrote."""

    def __init__(self, mirror: Mirror, writable: tuple[str, ...], edits: Edits) -> None:
        super().__init__(mirror.source, writable)
        self.edits = dict(edits)

    def read(self, path: str) -> str:
        return plain(super().read(path))

    def write(self, path: str, text: str) -> None:
        file = self.check_writable(path)
        if len(text.encode()) > MAX_WRITE or "\0" in text:
            raise FileError(f"A file must be text of at most {MAX_WRITE:,} bytes.")
        write_if_changed(file, text.encode())
        self.edits[file.relative_to(self.root).as_posix()] = plain(text)

    def check_writable(self, path: str) -> Path:
        file = self._locate(path)
        name = file.relative_to(self.root).as_posix()
        if file.is_dir() or "/." in f"/{name}" or not any(matches(name, pattern) for pattern in self.writable):
            raise FileError(f"{path} is not yours to write. You may write: {', '.join(self.writable)}.")
        return file


def _is_plain(path: Path) -> bool:
    return path.resolve() == path


def _installation(python: Path) -> list[Path]:
    """Of the Python that a virtual environment was made from. Not its prefix, which may be the home folder."""
    return [python.resolve().parent.parent / part for part in ("bin", "lib", "include")]
