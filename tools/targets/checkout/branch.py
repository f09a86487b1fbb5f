"""An op's branch, in a worktree of its own. The user's own tree, index and branch are only read."""

import shlex
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import git
from pydantic import BaseModel

from ...errors import Blocked, RequestError
from ...report import Stage
from ...spec import OpSpec
from ...workspace.cache import write_if_changed
from ...workspace.repository import IDENTITY
from .settings import Settings, main_folder
from .tree import Edits, Tree, plain

RECORD = "request.json"


class Commit(NamedTuple):
    message: str
    edits: Edits


class Record(BaseModel):
    """What a branch was asked to hold, for a rerun and for `verify`."""

    format: int = 1
    spec: OpSpec
    stages: tuple[Stage, ...]
    onto: str  # the branch or commit that it began on
    base: str


def repository(path: Path) -> git.Repo:
    try:
        repo = git.Repo(path)
        repo.git.rev_parse("--verify", "HEAD")
    except (git.InvalidGitRepositoryError, git.GitCommandError):
        if (path / ".git").is_file():
            raise RequestError(f"{path} has lost its repository. {_after_a_move(path)}") from None
        raise RequestError(
            f"{path} is not the root of a git repository with a commit, so there is nothing to branch from. "
            "Run this in it: git init && git add --all && git commit -m Import"
        ) from None
    repo.git.update_environment(GIT_LFS_SKIP_SMUDGE="1", GIT_OPTIONAL_LOCKS="0")
    return repo


def home(repo: git.Repo) -> Path:
    """Beside the checkout: a folder for each op."""
    main = main_folder(repo)
    return (Settings.of(repo).folder or main.with_name(f"{main.name}-opwright")).resolve()


def records(path: Path) -> list[Record]:
    """Of the worktree `path`, or else of every branch that opwright has made in this repository."""
    repo = repository(path)
    files = [file for file in sorted(home(repo).glob(f"*/{RECORD}")) if f"opwright/{file.parent.name}" in repo.heads]
    own = [file for file in files if file.parent == path.resolve().parent]
    return [Record.model_validate_json(file.read_bytes()) for file in own or files]


class Branch:
    def __init__(self, checkout: Path, spec: OpSpec, stages: tuple[Stage, ...], with_untracked: bool = True) -> None:
        """Makes the branch and its worktree, unless an earlier run did.

        With `with_untracked`, a file that git does not track is an uncommitted change. Otherwise nothing sees it.
        """
        self.user = repository(checkout)
        self.name, self.folder = f"opwright/{spec.slug}", home(self.user) / spec.slug
        self.worktree = self.folder / "worktree"
        self._is_new = self.name not in self.user.heads
        self.record = self._record(spec, stages)
        self._add_worktree()
        write_if_changed(self.folder / RECORD, self.record.model_dump_json(indent=2).encode())
        repo = repository(self.worktree)
        self.git, self._index = repo.git, Path(repo.git_dir, "index")
        self._start = self._tip = str(self.git.rev_parse("HEAD"))
        self.base = self.git.merge_base(self.record.onto, "HEAD", with_exceptions=False) or self.record.base
        untracked = _entries(self.git.ls_files("--others", "--exclude-standard", "-z"))
        self._loose = untracked if with_untracked else []
        self.tree = Tree(self.worktree, hidden=set(untracked) - set(self._loose))
        self._before: dict[str, str] = {}
        self._added = set(untracked)
        self.base_tree = Tree(self.worktree, self._before, self._added)
        self._remember_base()

    @property
    def is_edited(self) -> bool:
        return bool(self._loose or self.git.status("--porcelain", "--untracked-files=no"))

    def log(self, form: str = "%h %s") -> list[str]:
        text = self.git.log("--reverse", "-z", f"--format={form}", f"{self.base}..HEAD")
        return [entry.strip() for entry in _entries(text)]

    def changed(self) -> list[str]:
        return sorted({*_entries(self.git.diff("--name-only", "--no-renames", "-z", self.base)), *self._loose})

    def snapshot(self, tree: Tree) -> str:
        """The git tree of the worktree's files as they are, with `tree`'s edits."""
        with TemporaryDirectory() as folder:
            env = {"GIT_INDEX_FILE": str(shutil.copy2(self._index, folder))}
            self.git.add("--all" if self._loose else "--update", env=env)
            return self._with_edits(self.git.write_tree(env=env), tree.edits)

    def write(self, commits: Sequence[Commit]) -> None:
        """Make these the commits of this run. They replace those that it wrote before, and no others."""
        if self.git.rev_parse("HEAD") != self._tip:
            raise Blocked(f"{self.name} was changed by someone else during the run. Run the command again.")
        tip = self._start
        for commit in commits:
            content = self._with_edits(tip, commit.edits)
            tip = self.git.commit_tree(content, "-p", tip, "-m", commit.message, env=self._identity())
        try:
            # In a session of its own: killed together with opwright, git would leave its index locked.
            self.git.execute(["git", "reset", "--keep", tip], start_new_session=True)
        except git.GitCommandError as error:
            raise Blocked(f"Files in {self.worktree} are in the way: {error.stderr.strip()}") from None
        self._tip = tip
        self._remember_base()

    def export(self) -> list[Path]:
        """The patch series."""
        folder = self.folder / "patches"
        with TemporaryDirectory() as fresh:
            self.git.format_patch("--no-cover-letter", "--suffix=.patch", "-o", fresh, f"{self.base}..HEAD")
            patches = {folder / patch.name: patch.read_bytes() for patch in sorted(Path(fresh).iterdir())}
        for stale in set(folder.glob("[0-9][0-9][0-9][0-9]-*.patch")) - set(patches):
            stale.unlink()
        for path, content in patches.items():
            write_if_changed(path, content)
        return list(patches)

    def discard_if_unused(self) -> None:
        if self._is_new and not self.log() and not self.git.status("--porcelain"):
            self.user.git.worktree("remove", "--force", self.worktree)
            self.user.git.branch("-D", self.name)
            (self.folder / RECORD).unlink()
            with suppress(OSError):
                self.folder.rmdir()
                self.folder.parent.rmdir()

    def _record(self, spec: OpSpec, stages: tuple[Stage, ...]) -> Record:
        if self._is_new or not (self.folder / RECORD).exists():
            base = self.user.git.merge_base("HEAD", "HEAD" if self._is_new else f"refs/heads/{self.name}")
            onto = self.user.git.symbolic_ref("--quiet", "HEAD", with_exceptions=False) or base
            return Record(spec=spec, stages=stages, onto=onto, base=base)
        record = Record.model_validate_json((self.folder / RECORD).read_bytes())
        if spec.definition_source == "user" and _meaning(spec) != _meaning(record.spec):
            raise RequestError(
                f"The branch {self.name} holds another definition of {spec.op}. Edit its files and run verify, or "
                f"start again after: git worktree remove {shlex.quote(str(self.worktree))} && git branch -D {self.name}"
            )
        return record.model_copy(update={"stages": tuple(dict.fromkeys([*record.stages, *stages]))})

    def _add_worktree(self) -> None:
        listed = self.user.git.worktree("list", "--porcelain").split("\n\n")
        holders = [entry.splitlines() for entry in listed if f"branch refs/heads/{self.name}" in entry.splitlines()]
        places = [Path(lines[0].removeprefix("worktree ")).resolve() for lines in holders]
        if others := [place for place in places if place != self.worktree and place.exists()]:
            raise RequestError(f"{self.name} is checked out in {others[0]}, which opwright leaves alone. Switch away.")
        if self.worktree in places and self.worktree.exists():
            return
        if self.worktree.exists() and any(self.worktree.iterdir()):
            raise RequestError(
                f"{self.worktree} exists, and is not on the branch {self.name}. Move it away. "
                f"{_after_a_move(self.worktree)}"
            )
        start = ["-b", self.name, self.worktree, "HEAD"] if self._is_new else [self.worktree, self.name]
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            self.user.git.worktree("add", "--force", *start)  # also where git remembers one that was deleted
        except git.GitCommandError as error:
            raise RequestError(f"git cannot make the branch {self.name}: {error.stderr.strip()}") from None

    def _remember_base(self) -> None:
        """`base_tree` reads the worktree, so it needs the old text of whatever changes there."""
        for path in set(self.changed()) - set(self._before) - self._added:
            try:
                old = self.git.show(f"{self.base}:{path}", stdout_as_string=False, strip_newline_in_stdout=False)
                self._before[path] = plain(old.decode(errors="surrogateescape"))
            except git.GitCommandError:
                self._added.add(path)

    def _with_edits(self, start: str, edits: Edits) -> str:
        tree = self.tree.with_edits(edits)
        with TemporaryDirectory() as name:
            env, files = {"GIT_INDEX_FILE": f"{name}/index"}, Path(name, "files")
            self.git.read_tree(start, env=env)
            for path in edits:
                write_if_changed(files / path, tree.encoded(path))
            if edits:
                add = self.git(work_tree=str(files), c="core.fileMode=false", literal_pathspecs=True).add
                add("--force", "--", *(files / path for path in edits), env=env)
            return str(self.git.write_tree(env=env))

    def _identity(self) -> dict[str, str]:
        unset = {
            key: value for key, value in IDENTITY.items() if not self.git.config(f"user.{key}", with_exceptions=False)
        }
        return {f"GIT_{role}_{key.upper()}": value for role in ("AUTHOR", "COMMITTER") for key, value in unset.items()}


def _after_a_move(worktree: Path) -> str:
    return f"If the checkout was moved, run this in it: git worktree repair {shlex.quote(str(worktree.resolve()))}"


def _entries(output: str) -> list[str]:
    return [entry for entry in output.split("\0") if entry]


def _meaning(spec: OpSpec) -> object:
    return (spec.definition or "").split(), spec.types
