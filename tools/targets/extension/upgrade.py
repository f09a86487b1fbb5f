"""Bring a workspace's copy of the shared files up to date, and keep what its owner changed in them."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import git

from ...workspace.cache import write_if_changed
from . import layout


def blob_ids() -> dict[str, str]:
    """Of the files that this version writes. A manifest records them, so that an edit can be told from an old copy."""
    return {path: _blob_id(text) for path, text in layout.skeleton().items()}


def recorded(manifest: layout.Manifest) -> dict[str, str]:
    return manifest.shared or dict(json.loads(Path(__file__).with_name("format1.json").read_bytes()))


def edited(files: Mapping[str, str], manifest: layout.Manifest) -> dict[str, str]:
    written = recorded(manifest)
    return {path: text for path, text in files.items() if _blob_id(text) != written.get(path)}


def upgrade(root: Path, written: Mapping[str, str], repo: git.Repo | None) -> tuple[list[Path], list[str]]:
    """Returns the files that changed and are as opwright writes them, and notes about the others."""
    current, changed, notes = blob_ids(), [], []
    outdated = {name for name in {*written, *current} if written.get(name) != current.get(name)}
    for name in sorted(outdated | {name for name in current if not (root / name).exists()}):
        path, new = root / name, layout.skeleton().get(name)
        own = layout.text_of(path) if path.exists() else None
        if own is None or _blob_id(own) in (written.get(name), current.get(name)):
            changed += [path] if own or new else []
        elif new is None:
            continue
        elif merged := _merged(repo, written.get(name), own, new):
            new = merged
            notes.append(f"your changes to {name} were merged with its new version")
        else:
            notes.append(f"{name} was replaced; move your changes over from {layout.keep_copy(path)}")
        if new is None:
            path.unlink(missing_ok=True)
        else:
            write_if_changed(path, new.encode())
    return changed, notes


def _blob_id(text: str) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(text.encode()), text.encode()), usedforsecurity=False).hexdigest()


def _merged(repo: git.Repo | None, base: str | None, own: str, new: str) -> str | None:
    """The repository still holds the file as opwright wrote it, if that was ever committed."""
    if not (repo and base):
        return None
    with TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("own", "base", "new")]
        try:
            texts = (own, repo.git.cat_file("blob", base, strip_newline_in_stdout=False), new)
            for path, text in zip(paths, texts, strict=True):
                path.write_text(text, encoding="utf-8")
            return str(repo.git.merge_file("--stdout", *paths, strip_newline_in_stdout=False))
        except git.GitCommandError:
            return None
