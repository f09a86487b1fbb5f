"""A project's formatters, on the changed lines alone: another version of a formatter would move the others too."""

import difflib
import json
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import PurePosixPath
from typing import Any

from clang_format import get_executable  # type: ignore[import-untyped]

from ...errors import Blocked
from ...extras import install_line
from .tree import Tree

CPP = (".c", ".cc", ".cpp", ".h", ".hpp")


def clang_format(tree: Tree, path: str, text: str, fallback: str) -> str:
    """With the nearest .clang-format, or else the style `fallback`. Files that are not C++ stay as they are."""
    if not path.endswith(CPP) or not (ranges := changed_lines(tree.read(path), text)):
        return text
    has_own = any(tree.exists(str(folder / ".clang-format")) for folder in PurePosixPath(path).parents)
    options = [f"--style={'file' if has_own else fallback}", f"--assume-filename={path}", "--Wno-error=unknown"]
    lines = [f"--lines={first}:{last}" for first, last in ranges]
    return _filtered([get_executable("clang-format"), *options, *lines], tree, text)


def ruff_format(tree: Tree, path: str, text: str) -> str:
    """With the tree's own settings. Files that are not Python stay as they are."""
    if path.endswith((".py", ".pyi")):
        for first, last in reversed(changed_lines(tree.read(path), text)):
            text = _filtered([*ruff("format", path), f"--range={first}-{last + 1}"], tree, text)
    return text


def ruff_findings(tree: Tree, path: str, text: str) -> list[dict[str, Any]]:
    if not find_spec("ruff"):
        raise Blocked(f"ruff is missing. Install it with: {install_line('onnx-checkout')}")
    command = [*ruff("check", path), "--no-fix", "--output-format=json"]
    done = subprocess.run(command, input=text.encode(errors="surrogateescape"), capture_output=True, cwd=tree.root)
    if not done.stdout:
        raise Blocked(f"ruff cannot run on this tree: {done.stderr.decode(errors='replace').strip()[-300:]}")
    return list(json.loads(done.stdout))


def ruff(action: str, path: str) -> list[str]:
    """The command for a file that comes on standard input. -P keeps the tree's modules out of Python's path."""
    return [sys.executable, "-P", "-m", "ruff", action, "--no-cache", f"--stdin-filename={path}"]


def changed_lines(old: str, new: str) -> list[tuple[int, int]]:
    """The first and last line of each run of new lines, counted from 1."""
    changes = difflib.SequenceMatcher(None, old.split("\n"), new.split("\n")).get_opcodes()
    return [(start + 1, end) for kind, _, _, start, end in changes if kind in ("replace", "insert")]


def _filtered(command: Sequence[str], tree: Tree, text: str) -> str:
    """Text that does not parse stays as it is: the checks say what is wrong with it."""
    done = subprocess.run(command, input=text.encode(errors="surrogateescape"), capture_output=True, cwd=tree.root)
    return done.stdout.decode(errors="surrogateescape") if done.returncode == 0 and done.stdout else text
