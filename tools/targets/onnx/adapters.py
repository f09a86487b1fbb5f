"""The version converter's adapters between a new version of an op and the opset before it."""

import re

from ...drafts.table import NoDraft
from ..checkout.project import PLACEHOLDER
from ..checkout.tree import Edits, Tree
from . import cpp
from .change import Change
from .parts import CONVERTER
from .render import cpp_literal, render

GETTERS = {"float": "f", "int": "i", "string": "s", "ints": "is", "strings": "ss"}


def faults(change: Change, tree: Tree) -> list[str]:
    found = [
        f"{CONVERTER} must register one adapter for {change.name} from {source} to {target}, and has {count}."
        for source, target in _directions(change)
        if (count := _count(change, tree, source, target)) != 1
    ]
    is_stub = f"{change.name} {PLACEHOLDER}" in tree.code(CONVERTER)
    return found + [f"The adapters of {change.name} in {CONVERTER} are placeholders."] * is_stub


def draft(change: Change, tree: Tree) -> Edits:
    if change.incompatibility:
        raise NoDraft(change.incompatibility)
    if unknown := [each for each in change.new_attributes if each.type not in GETTERS]:
        raise NoDraft(f"no adapter is drafted for an attribute of type {unknown[0].type}")
    if f"{change.name} {PLACEHOLDER}" in tree.code(CONVERTER):
        tree = tree.with_edits({CONVERTER: change.base.read(CONVERTER)})
    text = tree.read(CONVERTER)
    for source, target in _directions(change):
        if not _count(change, tree, source, target):
            text = _added(text, f"{source} -> {target}", _adapter(change, upward=source < target))
    return {CONVERTER: text}


def placeholder(change: Change, tree: Tree) -> Edits:
    if any(_count(change, tree, *direction) for direction in _directions(change)):
        return {}
    heading = f"{change.version - 1} -> {change.version}"
    return {CONVERTER: _added(tree.read(CONVERTER), heading, _adapter(change, placeholder=PLACEHOLDER))}


def _adapter(change: Change, upward: bool = False, placeholder: str = "") -> str:
    attributes = [] if placeholder else change.new_attributes
    return render(
        "adapters.h",
        name=change.name,
        stem=change.op(change.base).stem,
        old=change.version - 1,
        new=change.version,
        upward=upward,
        placeholder=placeholder,
        types=[text[len("tensor(") : -1].upper() for text in change.new_types],
        attributes=[
            (
                each,
                GETTERS[each.type],
                f"({cpp_literal(each.default)})" if each.type.endswith("s") else cpp_literal(each.default),
            )
            for each in attributes
        ],
    )


def _added(text: str, direction: str, code: str) -> str:
    """Under the direction's heading in the constructor, which is added if this is the first adapter there."""
    heading = f"    /******** {direction} ********/\n"
    if heading in text:
        return text.replace(heading, heading + code, 1)
    if not (constructor := re.search(r"\bDefaultVersionConverter\(\)\s*\{", cpp.masked(text))):
        raise NoDraft(f"{CONVERTER} has no constructor that registers adapters")
    end = cpp.closing(text, constructor.end() - 1)
    return f"{text[:end].rstrip()}\n\n{heading}{code}  {text[end:]}"


def _directions(change: Change) -> list[tuple[int, int]]:
    return [(change.version - 1, change.version), (change.version, change.version - 1)]


def _count(change: Change, tree: Tree, source: int, target: int) -> int:
    name, opset = change.name, r"\s*,\s*(?:OpSetID\()?{}\b\)?"
    by_name = rf'(?:std::make_unique<\w+>\()?\s*"{name}"{opset.format(source)}{opset.format(target)}'
    by_class = rf'std::make_unique<(?:{name}_{source}_{target}>|\w+_{source}_{target}>\(\s*"{name}")'
    return len(re.findall(rf"\bregisterAdapter\(\s*(?:{by_name}|{by_class})", tree.code(CONVERTER)))
