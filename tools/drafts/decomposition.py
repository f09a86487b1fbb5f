"""Drafts from PyTorch's decompositions: a definition where one holds for any shape, and else an expansion."""

import json
import tomllib
from collections.abc import Collection
from importlib.resources import files
from typing import Any

import onnx

from ..gate import jobs
from ..spec import DECOMPOSITION, OpSpec
from ..targets.target import EXPANSION, Package, Parts
from .table import NoDraft

NODES: dict[str, str | list[str]] = tomllib.loads(files(__package__).joinpath("aten.toml").read_text())
TYPE_CODE = {"scalar_tensor": 1}  # the argument that only names the result's type


def recipe(spec: OpSpec, **fields: bool | Collection[str]) -> dict[str, str]:
    """The workspace's pytorch/rules.py says what the fields mean."""
    given = {key: value if value is True else sorted(value) for key, value in fields.items() if value}
    return {EXPANSION: json.dumps({"op": spec.name, "framework": spec.framework, **given}, indent=2) + "\n"}


def is_plain_decomposition(parts: Parts) -> bool:
    return EXPANSION in parts and DECOMPOSITION not in parts and "as_traced" not in json.loads(parts[EXPANSION])


def definition(spec: OpSpec, package: Package, trusted: bool = False) -> str:
    """A pointwise op as an ONNX function. `package` holds the op's definition.py, if it has one."""
    from ..frameworks.pytorch.schemas import primary

    task = {"name": spec.name, "overload": primary(spec.op)._overloadname, "model": b"pytorch\n"}
    printable = [f"aten::{name}" for name in NODES]
    (result,) = jobs.run("decomposed", [task | {"printable": printable}], package, trusted=trusted)
    if result.error:
        raise NoDraft(f"it has no decomposition for any shape: {result.error}")
    like = spec.inputs[0].name
    lines = [line for each in spec.attributes for line in _constant(each.name, f": float = @{each.name}", like)]
    for number, step in enumerate(result.facts["steps"], 1):
        lines += _nodes(f"t{number}", step, like)
    inputs, output = ", ".join(port.name for port in spec.inputs), spec.outputs[0].name
    declared = ", ".join(each.name for each in spec.attributes)
    return "\n".join(
        [
            f'<domain: "{spec.domain}", opset_import: ["" : {onnx.defs.onnx_opset_version()}]>',
            f"{spec.name} {f'<{declared}> ' if declared else ''}({inputs}) => ({output}) {{",
            *(f"  {line}" for line in [*lines, f"{output} = Identity({result.facts['result']})"]),
            "}\n",
        ]
    )


def _constant(name: str, value: str, like: str) -> list[str]:
    return [f"{name}_f32 = Constant <value_float{value}> ()", f"{name} = CastLike({name}_f32, {like})"]


def _nodes(name: str, step: dict[str, Any], like: str) -> list[str]:
    kind = step["kind"].removeprefix("aten::")
    if kind == "to" and not step["mask"]:
        return [f"{name} = CastLike({step['operands'][0]['value']}, {like})"]
    if kind not in NODES:
        raise NoDraft(f"its decomposition uses {step['kind']}, which is no plain arithmetic")
    templates = [template] if isinstance(template := NODES[kind], str) else template
    lines, operands = [], []
    for index, operand in enumerate(step["operands"]):
        operands.append(operand["value"] if isinstance(operand, dict) else f"{name}_{index}")
        if f"{{{index}}}" not in "".join(templates):
            if operand not in (None, step["defaults"][index]) and TYPE_CODE.get(kind) != index:
                raise NoDraft(f"its decomposition gives {step['kind']} the argument {operand}")
        elif not isinstance(operand, dict):
            lines += _constant(operands[-1], f" = {float(operand)!r}", like)
    last = ""
    for index, template in enumerate(templates, 1):
        result = name if index == len(templates) else f"{name}_step{index}"
        lines.append(f"{result} = {template.format(*operands, last=last)}")
        last = result
    return lines
