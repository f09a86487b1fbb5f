"""What a workspace needs from git."""

from collections.abc import Sequence
from pathlib import Path

import git

IDENTITY = {"name": "opwright", "email": "opwright@localhost"}  # where git has none


def find(folder: Path) -> git.Repo | None:
    """The repository that holds `folder`, unless that one ignores it."""
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    try:
        repo = git.Repo(nearest, search_parent_directories=True)
    except git.InvalidGitRepositoryError:
        return None
    return repo if is_own(repo, folder) or not repo.ignored(f"{folder}/") else None


def is_own(repo: git.Repo, folder: Path) -> bool:
    return Path(repo.working_dir).resolve() == folder.resolve()


def is_committed(repo: git.Repo, path: Path) -> bool:
    """Whether the last commit holds this file just as it is."""
    try:
        return bool(repo.git.rev_parse(f"HEAD:{path.relative_to(repo.working_dir)}") == repo.git.hash_object(path))
    except git.GitCommandError:
        return False


def is_tracked(repo: git.Repo, path: Path) -> bool:
    return bool(repo.git.ls_files("--", path))


def commit(repo: git.Repo, paths: Sequence[Path], message: str) -> None:
    """Commit these paths alone; whatever else the user has changed or staged stays as it is."""
    if not repo.git(no_optional_locks=True).status("--porcelain", "--", *paths):
        return
    settings = repo.config_reader()
    unset = [f"user.{key}={value}" for key, value in IDENTITY.items() if not settings.get_value("user", key, "")]
    git_as = ["git", *(word for setting in unset for word in ("-c", setting))]
    for action in (["add"], ["commit", "--only", "-m", message]):
        # In a session of its own: killed together with opwright, git would leave its index locked.
        repo.git.execute([*git_as, *action, "--", *map(str, paths)], start_new_session=True)
