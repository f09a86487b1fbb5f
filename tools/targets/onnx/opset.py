"""The opset that takes new schemas. A released one never changes, so a release's source needs the next one opened."""

import re

from ...errors import RequestError
from ..checkout.tree import Edits, Tree
from .parts import SETS

RANGES, HELPER = "onnx/defs/schema.h", "onnx/helper.py"
NEWEST = re.compile(r"(\bmap_\[ONNX_DOMAIN\]\s*=\s*(?:std::make_pair\(|\{)\s*\d+\s*,\s*)(\d+)")
RELEASED = re.compile(r"(last_release_version_map_\[ONNX_DOMAIN\]\s*=\s*)(\d+)")
ROW = re.compile(r'(?m)^    \("(\d+)\.(\d+)[^"]*", (\d+), (\d+)(, .*)\),\n')


def newest(tree: Tree) -> int:
    return int(_found(NEWEST, tree)[2])


def released(tree: Tree) -> int:
    return int(_found(RELEASED, tree)[2])


def for_new_schemas(tree: Tree) -> int:
    return max(newest(tree), released(tree) + 1)


def faults(tree: Tree, version: int) -> list[str]:
    sets = tree.code(SETS)
    found = {
        f"{RANGES} does not end the default domain at opset {version}.": newest(tree) != version,
        f"{SETS} needs one class OpSet_Onnx_ver{version}.": len(re.findall(rf"class OpSet_Onnx_ver{version}\b", sets))
        != 1,
        f"{SETS} must register opset {version} wherever it does opset {version - 1}.": sets.count(_call(version))
        != sets.count(_call(version - 1)),
        f"VERSION_TABLE in {HELPER} has no row for opset {version}.": not _has_row(tree, version),
    }
    return [fault for fault, holds in found.items() if holds]


def draft(tree: Tree, version: int) -> Edits:
    number, ranges, sets, helper = _found(NEWEST, tree), tree.read(RANGES), tree.read(SETS), tree.read(HELPER)
    if f"class OpSet_Onnx_ver{version} " not in tree.code(SETS):
        opened = (
            f"// Forward declarations for ai.onnx version {version}\n\n"
            f"// Iterate over schema from ai.onnx version {version}\n"
            f"class OpSet_Onnx_ver{version} {{\n public:\n"
            "  static void ForEachSchema(const std::function<void(OpSchema&&)>& fn) {}\n};\n"
        )
        sets = re.sub(rf"(?ms)^class OpSet_Onnx_ver{version - 1} .*?^\}};\n", lambda last: f"{last[0]}\n{opened}", sets)
    if _call(version) not in tree.code(SETS):
        # One overload registers every opset, oldest first. The other takes a version, and goes newest first.
        last = rf"(?m)^( *){_call(version - 1)}"
        sets = re.sub(rf"{last}(\(\);\n)", rf"\g<0>\1{_call(version)}\2", sets)
        sets = re.sub(rf"{last}(\(\w.*\n)", rf"\1{_call(version)}\2\g<0>", sets)
    if not _has_row(tree, version) and (rows := list(ROW.finditer(helper))):
        major, minor, ir_version, _, others = rows[-1].groups()
        row = f'    ("{major}.{int(minor) + 1}.0", {ir_version}, {version}{others}),\n'
        helper = helper[: rows[-1].end()] + row + helper[rows[-1].end() :]
    return {RANGES: f"{ranges[: number.start(2)]}{version}{ranges[number.end(2) :]}", SETS: sets, HELPER: helper}


def _call(version: int) -> str:
    return f"RegisterOpSetSchema<OpSet_Onnx_ver{version}>"


def _has_row(tree: Tree, version: int) -> bool:
    return any(int(row[4]) == version for row in ROW.finditer(tree.code(HELPER)))


def _found(pattern: re.Pattern[str], tree: Tree) -> re.Match[str]:
    if found := pattern.search(tree.code(RANGES)):
        return found
    raise RequestError(f"This looks like a checkout of ONNX, but {RANGES} does not give the default domain's opsets.")
