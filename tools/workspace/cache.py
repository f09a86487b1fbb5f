"""opwright's own folder: objects, verdicts, checkpoints and transcripts. No sandboxed process can reach it."""

import hashlib
import os
import secrets
import time
from collections.abc import Iterable
from pathlib import Path

from platformdirs import user_cache_path


def cache_dir(*parts: str) -> Path:
    folder = Path(os.environ.get("OPWRIGHT_CACHE") or user_cache_path("opwright"), *parts).resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def digest(parts: Iterable[str | bytes]) -> str:
    total = hashlib.sha256()
    for part in parts:
        total.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return total.hexdigest()[:32]


def run_name() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


def write_if_changed(path: Path, content: bytes) -> bool:
    """Replace a file in one step, so that a kill never leaves half of it. Says whether it changed."""
    if path.is_file() and path.read_bytes() == content:
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}.partial")
    partial.write_bytes(content)
    partial.replace(path)
    return True
