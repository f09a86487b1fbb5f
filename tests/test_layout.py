"""Imports point one way, as docs/architecture.md says."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]
LEVELS = {"tools": 0, "agents": 1, "orchestrator": 2, "evals": 4, "interfaces": 5}
BETWEEN = 3  # the other modules at the root


def level(name):
    return LEVELS.get(name.removesuffix(".py"), BETWEEN)


def imported_from_the_root(path):
    depth = len(path.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.level == depth:
            yield from [node.module.partition(".")[0]] if node.module else (alias.name for alias in node.names)


def test_nothing_imports_what_lies_above_it():
    paths = [*ROOT.glob("*.py"), *(path for package in LEVELS for path in (ROOT / package).rglob("*.py"))]
    edges = {(path.relative_to(ROOT), name) for path in paths for name in imported_from_the_root(path)}
    assert (Path("agents/job.py"), "tools") in edges
    assert not [(path, name) for path, name in edges if level(name) > level(path.parts[0])]
