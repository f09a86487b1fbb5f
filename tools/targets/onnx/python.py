"""Edits to ONNX's Python files."""

import ast
import re

from ...drafts.table import NoDraft

HEADER = (
    "# Copyright (c) ONNX Project Contributors\n#\n# SPDX-License-Identifier: Apache-2.0\n"
    "from __future__ import annotations\n"
)
# By the name that calls for it. Each group's imports stand together, in this order.
IMPORTS = [
    {"ml_dtypes.": "import ml_dtypes", "np.": "import numpy as np", "pytest.": "import pytest"},
    {
        "onnx.": "import onnx",
        "(Base)": "from onnx.backend.test.case.base import Base",
        "expect(": "from onnx.backend.test.case.node import expect",
        "(OpRun)": "from onnx.reference.op_run import OpRun",
    },
]


def with_imports(text: str, code: str) -> str:
    """`text` with the imports that `code` needs."""
    for first_party, group in enumerate(IMPORTS):
        for word, line in group.items():
            has = re.search(rf"(?m)^{re.escape(line)}(\.|$)", text)
            if re.search(rf"(?<![\w.]){re.escape(word)}" if word[0] != "(" else re.escape(word), code) and not has:
                text = _imported(text, line, bool(first_party))
    return text


def _imported(text: str, line: str, first_party: bool) -> str:
    lines = text.splitlines(keepends=True)
    nodes = [node for node in _parsed(text).body if isinstance(node, ast.Import | ast.ImportFrom)]
    spelt = {node: lines[node.lineno - 1].strip() for node in nodes}
    own = [node for node in nodes if re.match(r"\w+ onnx\b", spelt[node])]
    group = own if first_party else [node for node in nodes if re.match(r"\w+ (ml_dtypes|numpy|pytest)\b", spelt[node])]
    later = [node for node in group if (spelt[node].startswith("from"), spelt[node]) > (line.startswith("from"), line)]
    if later or (own and not group):
        lines.insert((later or own)[0].lineno - 1, f"{line}\n" + "\n" * (not later))
    else:
        lines.insert((group or nodes)[-1].end_lineno or 0, "\n" * (not group) + f"{line}\n")
    return "".join(lines)


def with_methods(text: str, owner: str, methods: str, before: str = "") -> str:
    """At the end of the class that the pattern `owner` names, but ahead of its method `before`."""
    classes = [node for node in _parsed(text).body if isinstance(node, ast.ClassDef) and re.fullmatch(owner, node.name)]
    if not classes:
        raise NoDraft(f"the file has no class {owner} to add tests to")
    body = classes[0].body
    last = next((body[i - 1] for i, node in enumerate(body) if i and getattr(node, "name", None) == before), body[-1])
    lines = text.split("\n")
    lines.insert(last.end_lineno or 0, "\n" + methods.strip("\n"))
    return with_imports("\n".join(lines), methods)


def _parsed(text: str) -> ast.Module:
    try:
        return ast.parse(text)
    except SyntaxError as error:
        raise NoDraft(f"a Python file does not parse: {error}") from None
