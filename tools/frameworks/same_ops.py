"""Which op holds the translation and the kernel that several ops share. same_ops.toml has the groups."""

import re
import tomllib
from importlib.resources import files
from typing import NamedTuple

from .. import catalog
from ..spec import OpSpec
from ..targets.target import Target
from . import framework


class Group(NamedTuple):
    framework: str  # of the first op
    ops: tuple[str, ...]


GROUPS = [
    Group(source, (first, *others))
    for source, lines in tomllib.loads(files(__package__).joinpath("same_ops.toml").read_text()).items()
    for first, others in lines.items()
]


def holder(spec: OpSpec, target: Target) -> OpSpec | None:
    """The op whose translator this one would call, in this target."""
    group = _group(spec)
    if not group or spec.framework == "onnx":
        return None
    if spec.op != group.ops[0] and group.framework in ("onnx", spec.framework):
        return framework(group.framework).spec(group.ops[0])
    present = (each for each in target.specs() if each.op in group.ops and each.framework != spec.framework)
    return next((each for each in present if can_hold(each, target)), None)


def can_hold(spec: OpSpec, target: Target) -> bool:
    """An expansion or a placeholder is nothing to call."""
    return not spec.shares and is_translated(spec, target) and target.stage_files("frontend")[0] in target.read(spec)


def is_translated(spec: OpSpec, target: Target) -> bool:
    return bool(target.status(spec.op)["parts"]["frontend"])


def definition(spec: OpSpec) -> str | None:
    """The catalog's definition of the first op of the group, under this op's name."""
    if not (group := _group(spec)):
        return None
    first = spec.model_copy(update={"framework": group.framework, "domain": "", "name": group.ops[0]})
    text = catalog.entry(first).get(catalog.DEFINITION)
    return text and re.sub(rf"^{first.name}\b", spec.name, text, count=1, flags=re.MULTILINE)


def _group(spec: OpSpec) -> Group | None:
    own = not spec.standard or spec.definition_source == "user"
    return next((group for group in GROUPS if spec.op in group.ops and not own), None)
