"""A subgraph as plain steps, in TorchScript's form: no overloads, and every argument in its place."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch._ops import OpOverload
from torch.utils._pytree import tree_leaves, tree_map_only

# The codes of torch's ScalarType.
TYPES = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64, torch.half, torch.float, torch.double]
TYPE_CODES = {dtype: code for code, dtype in enumerate(TYPES)} | {torch.bool: 11, torch.bfloat16: 15}


class CannotExpand(Exception):
    pass


@dataclass(eq=False)
class Value:
    """Something that is known only at run time."""

    example: Any  # a tensor without data, or a number


@dataclass
class Step:
    kind: str  # aten::add
    arguments: list[Any]  # constants, values, and lists of them
    results: list[Value]
    schema: torch.FunctionSchema | None = None  # none for arithmetic on sizes
    # A loop's arguments are its count, its state, and what the body reads from outside.
    body: "Subgraph | None" = None


@dataclass
class Subgraph:
    steps: list[Step] = field(default_factory=list)
    inputs: list[Value] = field(default_factory=list)  # for a loop's body: the index, then as the loop's arguments
    result: Any = None  # a value, or a tuple or list of them

    def emit(self, known: dict[Value, Any], add: Callable[[Step, list[Any]], Sequence[Any]]) -> Any:
        """Call `add` for each step. `known` has a graph's own handle for each input, and so has what is returned."""
        for step in self.steps:
            made = add(step, tree_map_only(Value, known.__getitem__, step.arguments))
            known.update(zip(step.results, made, strict=True))
        return tree_map_only(Value, known.__getitem__, self.result)

    def prune(self) -> list[Value]:
        """Drop the steps that the result does not need. Returns the values that it needs from outside."""
        needed, kept = dict.fromkeys(values_in(self.result)), []
        for step in reversed(self.steps):
            if any(result in needed for result in step.results):
                kept.append(step)
                needed |= dict.fromkeys(values_in(step.arguments))
        self.steps = kept[::-1]
        own = {*self.inputs, *(result for step in kept for result in step.results)}
        return [value for value in needed if value not in own]


def values_in(structure: Any) -> list[Value]:
    return [each for each in tree_leaves(structure) if isinstance(each, Value)]


def bound(op: OpOverload, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Every argument by its name, in the schema's order."""
    given = dict(zip((each.name for each in op._schema.arguments), args, strict=False)) | dict(kwargs)
    return {each.name: given.get(each.name, each.default_value) for each in op._schema.arguments}


def called(function: Callable[..., Any], op: OpOverload, arguments: Mapping[str, Any]) -> Any:
    named = {each.name: arguments[each.name] for each in op._schema.arguments if each.kwarg_only}
    return function(*(value for name, value in arguments.items() if name not in named), **named)


def functional(op: OpOverload) -> OpOverload:
    """The overload that returns what an in-place or `out=` form writes."""
    if not op._schema.is_mutable:
        return op
    wanted = [(each.name, each.type) for each in op._schema.arguments if not each.is_out]
    packet = getattr(
        torch.ops.aten, re.sub(r"^__i(\w+__)$|([^_])_$", lambda found: found[2] or f"__{found[1]}", op._opname), None
    )
    for other in (getattr(packet, name) for name in (packet.overloads() if packet else ())):
        if not other._schema.is_mutable and [(each.name, each.type) for each in other._schema.arguments] == wanted:
            return other
    raise CannotExpand(f"{op} has no form that leaves its inputs alone")


def written(op: OpOverload) -> list[str]:
    return [each.name for each in op._schema.arguments if each.alias_info and each.alias_info.is_write]


def is_view(schema: torch.FunctionSchema | None) -> bool:
    return bool(schema and not schema.is_mutable and schema.arguments and schema.arguments[0].alias_info)
