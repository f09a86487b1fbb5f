"""The issue's branch, in a shallow scratch clone. The user's own checkout is never touched."""

import base64
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import git

from ...tools.errors import Blocked
from ...tools.workspace.repository import IDENTITY
from .api import Thread, token


class Moved(Exception):
    """Someone pushed to the branch first."""


class Branch:
    """`folder` is the workspace's path in the repository. Until the branch exists, `tip` is the default branch's."""

    def __init__(self, thread: Thread, folder: str, scratch: Path) -> None:
        self._url, self._ref = thread.repository.clone_url, f"refs/heads/{thread.branch}"
        self._folder, self._scratch = folder, scratch
        self._repo = git.Repo.init(scratch)
        self._repo.git.update_environment(**_environment(self._url))
        self._default = self._fetch(f"refs/heads/{thread.repository.default_branch}")
        self.refresh()

    @classmethod
    @contextmanager
    def open(cls, thread: Thread, folder: str) -> Iterator["Branch"]:
        with TemporaryDirectory(prefix="opwright-") as scratch:
            try:
                yield cls(thread, folder, Path(scratch))
            except git.GitCommandError as error:
                raise Blocked(f"git failed on {thread.repository.clone_url}: {error.stderr.strip()}") from None

    def refresh(self) -> None:
        self.tip = self._fetch(self._ref) if self._repo.git.ls_remote(self._url, self._ref) else self._default

    @property
    def tree(self) -> str | None:
        return self._name(self.tip, ".")

    def differs(self, path: str) -> bool:
        """Whether the branch has its own version of this path in the workspace."""
        return self._name(self.tip, path) != self._name(self._default, path)

    def export(self, workspace: Path) -> None:
        if self.tree:
            self._repo.git(work_tree=str(workspace)).read_tree("--reset", "-u", self.tree)

    def changes(self, workspace: Path) -> dict[str, str | None]:
        """What has changed in `workspace` since `export`, without what its .gitignore names."""
        self._repo.git(work_tree=str(workspace)).add("--all")
        names = self._repo.git.diff("--cached", "--name-only", "--no-renames", "-z", *filter(None, [self.tree]))
        paths = {name: workspace / name for name in names.split("\0") if name}
        return {name: path.read_bytes().decode() if path.exists() else None for name, path in paths.items()}

    def commit(self, files: Mapping[str, str | None], message: str) -> str | None:
        """A commit on the tip, which is not pushed yet. None if the tip holds these very files."""
        self._repo.git.read_tree(self.tip.hexsha)
        for name, text in files.items():
            path = self._scratch / self._folder / name
            path.unlink(missing_ok=True)
            if text is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(text.encode())
            self._repo.git.update_index("--add", "--remove", "--", path)
        tree = self._repo.git.write_tree()
        if tree == self.tip.tree.hexsha:
            return None
        return str(self._repo.git.commit_tree(tree, "-p", self.tip.hexsha, "-m", message))

    def push(self, commit: str) -> None:
        """Never by force, so a person's commits stay. Raises Moved."""
        before = self.tip
        try:
            self._repo.git.push(self._url, f"{commit}:{self._ref}")
        except git.GitCommandError:
            self.refresh()
            if self.tip != before:
                raise Moved from None
            raise

    def _fetch(self, ref: str) -> git.Commit:
        self._repo.git.fetch("--depth=1", "--", self._url, ref)
        return self._repo.commit(self._repo.git.rev_parse("FETCH_HEAD"))

    def _name(self, commit: git.Commit, path: str) -> str | None:
        inside = Path(self._folder, path).as_posix()
        try:
            return (commit.tree if inside == "." else commit.tree / inside).hexsha
        except KeyError:
            return None


def _environment(url: str) -> dict[str, str]:
    """The token goes in the environment, for this one URL: never on a command line or into a file."""
    settings = {"core.symlinks": "false", "core.autocrlf": "false", "core.excludesFile": os.devnull}
    secret = base64.b64encode(f"x-access-token:{token()}".encode()).decode()
    settings[f"http.{url}.extraHeader"] = f"Authorization: Basic {secret}"
    variables = {"GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_COUNT": str(len(settings))}
    for index, (key, value) in enumerate(settings.items()):
        variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return variables | {
        f"GIT_{who}_{key.upper()}": value for who in ("AUTHOR", "COMMITTER") for key, value in IDENTITY.items()
    }
