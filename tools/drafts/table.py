"""What the drafts know about OpenVINO's ops: ops.toml, and the classes in the wheel's headers."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from ..workspace.build import openvino_dir

_TABLE = tomllib.loads(Path(__file__).with_name("ops.toml").read_text())
_CHOSEN = ("scalar", "accurate")
INLINED: list[str] = _TABLE["inline"]
IMPLIED: list[str] = _TABLE["implied"]
FOLDS: dict[str, dict[str, str]] = _TABLE["folds"]
SCANS: list[str] = [name for name, fields in _TABLE["ops"].items() if fields.get("scans")]
ALONG: list[str] = [name for name, fields in _TABLE["ops"].items() if fields.get("along")]


class NoDraft(Exception):
    """The drafts cannot write this stage for this op. The message says why."""


@dataclass(frozen=True)
class Entry:
    scalar: str | None = None
    accurate: str | None = None
    cases: list[dict[str, Any]] = field(default_factory=list)
    arguments: str | None = None
    instead: str | None = None
    helper: str | None = None
    header: str | None = None
    drops_nan: bool = False
    along: bool = False
    fold: str | None = None
    scans: bool = False
    each: str | None = None
    finish: str | None = None


def entry(op_type: str, attributes: dict[str, Any], operands: Sequence[float | None]) -> Entry:
    """The op's entry, with the case that fits these attributes and known operands applied."""
    if op_type not in _TABLE["ops"]:
        raise NoDraft(f"its definition lowers to {op_type}, which the drafts do not cover")
    found = Entry(**_TABLE["ops"][op_type])
    facts = attributes | {str(index): value for index, value in enumerate(operands)}
    fitting = (c for c in found.cases if all(facts.get(key) == value for key, value in c.items() if key not in _CHOSEN))
    case = next(fitting, {})
    for name, value in attributes.items():
        if name not in IMPLIED and name not in case and f"{{{name}}}" not in (found.arguments or found.helper or ""):
            raise NoDraft(f"its definition lowers to {op_type} with {name}={value}, which the drafts do not cover")
    return replace(found, **{key: case[key] for key in _CHOSEN if key in case})


@cache
def cpp_class(op_type: str, opset: str) -> tuple[str, str]:
    """The class, such as `v0::Sin`, and its header. A class's version is not its opset's number."""
    include = openvino_dir() / "include"
    listing = (include / f"openvino/opsets/{opset}_tbl.hpp").read_text() if re.fullmatch(r"opset\d+", opset) else ""
    version = re.search(rf"_OPENVINO_OP_REG\({op_type}, ov::op::(v\d+)\)", listing)
    if not version or op_type not in _headers():
        raise NoDraft(f"its graph holds {op_type}, which is not a public op")
    return f"{version[1]}::{op_type}", _headers()[op_type]


@cache
def _headers() -> dict[str, str]:
    paths = sorted((openvino_dir() / "include/openvino/op").glob("*.hpp"))
    return {
        name: f"openvino/op/{path.name}"
        for path in paths
        for name in re.findall(r'OPENVINO_OP\("(\w+)"', path.read_text())
    }
