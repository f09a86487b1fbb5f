"""Op specs from PyTorch's schemas."""

import re
from functools import cache
from typing import Any

import torch
from torch._ops import OpOverload

from ...errors import RequestError
from ...spec import FLOATS, Attribute, OpSpec, Port
from . import op_infos
from .calls import name_of

KINDS = {"number": "float", "float": "float", "int": "int", "bool": "int", "str": "string", "List[int]": "ints"}
KINDS |= {"List[float]": "floats", "List[bool]": "ints"}


@cache
def names() -> list[str]:
    """An in-place form belongs to its op, where that exists."""
    every = {name.partition(".")[0] for name in torch._C._dispatch_get_all_op_names() if name.startswith("aten::")}
    every = {name for name in every if overloads(name)}
    return sorted(name for name in every if not (name.endswith("_") and name[:-1] in every))


def overloads(op: str) -> list[OpOverload]:
    packet = getattr(torch.ops.aten, op.removeprefix("aten::"), None)
    found = [getattr(packet, name) for name in packet.overloads()] if packet else []
    return [each for each in found if torch._C._dispatch_has_kernel(each.name()) and "Dimname" not in str(each._schema)]


def primary(op: str) -> OpOverload:
    """The overload that the spec describes: the one with the most tensors, and then the fewest other arguments."""

    def rank(each: OpOverload) -> tuple[bool, int, int]:
        return each._schema.is_mutable, -len(_tensors(each._schema.arguments)), len(each._schema.arguments)

    return min(overloads(op), key=rank)


def spec(op: str) -> OpSpec:
    if op not in names():
        raise RequestError(f"{op} is not a PyTorch op.")
    main = primary(op)
    schema = main._schema
    others = [each for each in schema.arguments if not _tensors([each])]
    types = next((tuple(source.types) for source in op_infos.sources(op)), FLOATS[:1])
    results = _pointwise_results(main, types) if _is_pointwise(main) else {}
    kinds = ["T" if results.get("float32") != "bool" else "bool"] * len(schema.returns)
    # Integers that give a float are converted before the op.
    types = tuple(name for name, result in results.items() if name in FLOATS or result == name != "bool") or types
    return OpSpec(
        name=op.removeprefix("aten::"),
        domain="aten",
        framework="pytorch",
        inputs=tuple(_port(each.name, each, "T") for each in _tensors(schema.arguments)),
        outputs=tuple(_port(each.name or f"result{i or ''}", each, kinds[i]) for i, each in enumerate(schema.returns)),
        attributes=tuple(_attribute(each) for each in others if _required(each.type) in KINDS),
        types={"T": types} | ({"bool": ("bool",)} if "bool" in kinds else {}),
        registration=_registration(main, results),
        doc=_doc(op),
        elementwise="float32" in results,
        broadcasts="float32" in results and len(_tensors(schema.arguments)) > 1,
    )


def _tensors(arguments: list[torch.Argument]) -> list[torch.Argument]:
    return [each for each in arguments if "Tensor" in str(each.type)]


def _required(kind: torch.Type) -> str:
    return re.sub(r"^Optional\[(.*)\]$", r"\1", str(kind))


def _port(name: str, argument: torch.Argument, kind: str) -> Port:
    declared = str(argument.type)
    return Port(name=name, type=kind, optional=declared.startswith("Optional"), variadic="List" in declared)


def _attribute(argument: torch.Argument) -> Attribute:
    kind = _required(argument.type)
    return Attribute(
        name=argument.name,
        type=KINDS[kind],
        default=as_attribute(argument.default_value, KINDS[kind]),
        required=not argument.has_default_value() and kind == str(argument.type),
        choices=(0, 1) if kind == "bool" else (),
    )


def as_attribute(value: Any, kind: str) -> Any:
    convert = {"float": float, "int": int}.get(kind)
    return convert(value) if convert and isinstance(value, int | float) else value


def _is_pointwise(op: OpOverload) -> bool:
    """With nothing but tensors and plain numbers, in every overload alike."""
    plain = all(str(each.type) in ("Tensor", "number", "float") for each in op._schema.arguments)
    pure = [each for each in overloads(op._schema.name) if not each._schema.is_mutable]
    alike = all(len(each._schema.arguments) == len(op._schema.arguments) for each in pure)
    return (
        plain
        and alike
        and len(_tensors(op._schema.returns)) == len(op._schema.returns) == 1
        and torch.Tag.pointwise in op.tags
    )


def _pointwise_results(op: OpOverload, types: tuple[str, ...]) -> dict[str, str]:
    results = {}
    for name in types:
        ones = torch.ones(2, dtype=getattr(torch, name))
        try:
            results[name] = name_of(
                op(**{each.name: ones if _tensors([each]) else 1 for each in op._schema.arguments}).dtype
            )
        except RuntimeError:
            continue
    return results


def _registration(op: OpOverload, results: dict[str, str]) -> tuple[str, ...]:
    arguments = re.search(r"\((.*)\) ->", str(op._schema))
    signature = re.sub(r"\([^)]*\)|=(\[[^]]*\]|[^,]*)", "", arguments[1] if arguments else "")
    operands = "as_given" if not results else "real" if results.get("int64") in FLOATS else "promoted"
    pure = [f'"{each._overloadname}"' for each in overloads(op._schema.name) if not each._schema.is_mutable]
    return f'"{op._opname}"', f'"{signature}"', operands, "translate", *pure


def _doc(op: str) -> str:
    name = op.removeprefix("aten::")
    prefix, _, rest = name.partition("_")
    homes = [(torch, name), (getattr(torch, prefix, None), rest), (torch.nn.functional, name), (torch.Tensor, name)]
    prose = next((doc for home, key in homes if (doc := getattr(getattr(home, key, None), "__doc__", None))), "")
    signatures = "\n".join(str(each._schema) for each in [*overloads(op), *overloads(f"{op}_")])
    return f"{prose.partition('Example')[0].strip()}\n\nOverloads:\n{signatures}".strip()
