"""Run an op's decomposition on tensors without data, and write down the steps."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol, cast

import torch
from torch._ops import OpOverload
from torch.fx.experimental import _config
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes, _get_current_dispatch_mode
from torch.utils._pytree import tree_flatten, tree_leaves, tree_map, tree_map_only, tree_unflatten

from .sizes import Sizes
from .steps import (
    TYPE_CODES,
    CannotExpand,
    Step,
    Subgraph,
    Value,
    bound,
    called,
    functional,
    is_view,
    values_in,
    written,
)

SYMBOLS = (torch.SymInt, torch.SymFloat, torch.SymBool)
INDEX = torch.empty([], dtype=torch.int64, device="meta")


class Ways(Protocol):
    def ways(self, op: OpOverload, outermost: bool) -> Iterator[Callable[..., Any]]:
        """What may stand in for the op, the best first. With none, it stays."""


@dataclass
class Memory:
    """Shared by a tensor and its views."""

    writes: int = 0
    is_input: bool = False


class Traced(torch.Tensor):  # type: ignore[misc]
    value: Value
    memory: Memory
    writes_seen: int
    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, *_: Any, **__: Any) -> Any:
        return NotImplemented  # the tracer takes every call first


class Constant:
    """Where the inputs or the results have no elements, eager mode gives the results once and for all."""

    def ways(self, op: OpOverload, outermost: bool) -> Iterator[Callable[..., Any]]:
        def computed(*args: Any, **kwargs: Any) -> Any:
            with _disable_current_modes():
                given = tree_map_only(Traced, lambda each: torch.ones(each.shape, dtype=each.dtype), (args, kwargs))
                results = op(*given[0], **given[1])
            if all(any(map(torch.numel, filter(torch.is_tensor, tree_leaves(each)))) for each in (given, results)):
                raise CannotExpand("its results depend on its inputs")
            return tree_map_only(torch.Tensor, torch.clone, results)

        yield from [computed] if outermost else []


def decomposed(op: OpOverload, arguments: Mapping[str, Any], rules: Ways) -> Subgraph:
    """`arguments` hold a Value for each tensor, and for each size that is known only at run time."""
    causes = []
    # Much of PyTorch's C++ takes no symbolic sizes.
    for ways, fixed in ((rules, False), (rules, True), (Constant(), True)):
        try:
            with torch.inference_mode(), _config.patch(backed_size_oblivious=True):
                return Tracer(ways, fixed).trace(op, arguments)
        except Exception as error:  # a decomposition may raise anything
            causes.append(f"{type(error).__name__}: {error}")
    raise CannotExpand(causes[1].splitlines()[0][:300])


def loop(count: Any, body: Callable[..., Any], *state: Traced) -> Any:
    """For definitions: `state = body(index, *state)`, `count` times at run time. The index is a 0-D tensor."""
    return _get_current_dispatch_mode().loop(count, body, state)


class Tracer(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, rules: Ways, fixed: bool) -> None:
        super().__init__()
        self._rules, self._graph = rules, Subgraph()
        self._sizes, self._fixed = Sizes(self._graph.steps, fixed), fixed
        self._open: list[OpOverload] = []

    def trace(self, op: OpOverload, arguments: Mapping[str, Any]) -> Subgraph:
        given = tree_map_only(Value, lambda value: self._held(value, Memory(is_input=True), True), dict(arguments))
        pure = functional(op)
        operands = {each.name: given[each.name] for each in pure._schema.arguments}
        result = self._call(pure, operands)
        result = self._in_own_types(result, pure, operands)
        with self:
            if op is not pure:
                result = self._stored(result, [given[name] for name in written(op)])
            elif not is_view(op._schema):  # or a later write to the result would reach the input
                result = tree_map_only(Traced, lambda each: each.clone() if each.memory.is_input else each, result)
        result = tree_map(self._plain, result)
        if isinstance(violation := self._sizes.violation(), Value):
            result = tree_map_only(Value, lambda value: self._checked(value, violation), result)
        self._graph.result = result
        if set(self._graph.prune()) - set(values_in(dict(arguments))):
            raise CannotExpand("a loop's body branches on a size")
        return self._graph

    def __torch_dispatch__(self, op: OpOverload, _: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        arguments = bound(op, args, kwargs or {})
        if not op._schema.is_mutable:
            return self._call(op, arguments)
        pure, targets = functional(op), [arguments[name] for name in written(op)]
        results = tree_leaves(self._call(pure, {each.name: arguments[each.name] for each in pure._schema.arguments}))
        for target, result in zip(targets, results, strict=True):
            if target.memory.is_input or not _fits(result, target):
                raise CannotExpand(f"{op} changes an input, or a tensor's shape")
            with self:
                target.value = self._plain(result.to(target.dtype))
            target.memory.writes += 1
            target.writes_seen = target.memory.writes
        return targets[0] if len(targets) == 1 else tuple(targets)

    def loop(self, count: Any, body: Callable[..., Any], state: Sequence[Traced]) -> tuple[Traced, ...]:
        start, steps = list(map(self._plain, (count, *state))), self._graph.steps
        inner = Subgraph(inputs=[Value(INDEX), *(Value(each.value.example) for each in state)])
        with _disable_current_modes():
            given = [_wrapped(inner.inputs[0], [], Memory(is_input=True))]
            given += [
                _wrapped(v, each.shape, Memory(is_input=True)) for v, each in zip(inner.inputs[1:], state, strict=True)
            ]
        first = len(steps)
        with self._sizes.scope():
            inner.result = list(map(self._plain, tree_leaves(body(*given))))
        inner.steps, steps[first:] = steps[first:], []
        if [(v.example.shape, v.example.dtype) for v in inner.result] != [
            (v.example.shape, v.example.dtype) for v in start[1:]
        ]:
            raise CannotExpand("a loop's body must return its state, with the same shapes and types")
        inner.inputs += (outer := inner.prune())
        results = [Value(each.value.example) for each in state]
        steps.append(Step("prim::Loop", [*start, *outer], results, body=inner))
        with _disable_current_modes():
            return tuple(_wrapped(value, each.shape, Memory()) for value, each in zip(results, state, strict=True))

    def _call(self, op: OpOverload, arguments: dict[str, Any]) -> Any:
        arguments = {each.name: _as_python(arguments[each.name], each) for each in op._schema.arguments}
        for way in () if op in self._open else self._rules.ways(op, outermost=not self._open):
            self._open.append(op)
            try:
                with self:
                    result = called(way, op, arguments)
            finally:
                self._open.pop()
            if result is not NotImplemented:
                return result
        return self._record(op, arguments)

    def _record(self, op: OpOverload, arguments: dict[str, Any]) -> Any:
        if not op._schema.returns:
            return None  # a check of the inputs
        if any("Tensor" not in str(each.type) for each in op._schema.returns):
            raise CannotExpand(f"it needs the value of {op} while it converts")
        examples = _run(op, arguments)
        if arguments.get("dtype", ...) is None and isinstance(examples, torch.Tensor):
            arguments = arguments | {"dtype": examples.dtype}  # OpenVINO would have to guess
        values = tree_map_only(torch.Tensor, lambda example: Value(example.to("meta")), examples)
        plain = [tree_map(self._plain, argument) for argument in arguments.values()]
        self._graph.steps.append(Step(op._schema.name, plain, tree_leaves(values), op._schema))
        if isinstance(values, Value) and torch.Tag.pointwise in op.tags and _may_widen(arguments, examples):
            cast_to = [values, TYPE_CODES[examples.dtype], False, False, None]
            values = Value(values.example)
            self._graph.steps.append(Step("aten::to", cast_to, [values], torch.ops.aten.to.dtype._schema))
        first = next(iter(arguments.values()), None)
        shared = first.memory if is_view(op._schema) and isinstance(first, Traced) else None
        if isinstance(values, Value) and (torch.Tag.pointwise in op.tags or op._opname == "to") and not self._fixed:
            return _wrapped(values, self._broadcast(values, arguments), shared or Memory())
        return tree_map_only(Value, lambda value: self._held(value, shared or Memory()), values)

    def _broadcast(self, result: Value, arguments: dict[str, Any]) -> list[Any]:
        """A size that the operands agree on needs no new symbol, which is slow to make."""
        shapes = [each.shape for each in arguments.values() if isinstance(each, torch.Tensor)]
        sizes = []
        for dim in range(-result.example.ndim, 0):
            given = [shape[dim] for shape in shapes if len(shape) >= -dim]
            agree = len({each if isinstance(each, int) else each.node.expr for each in given}) == 1
            sizes.append(given[0] if agree else self._sizes.of(result, result.example.ndim + dim))
        return sizes

    def _held(self, value: Value, memory: Memory, is_input: bool = False) -> Any:
        """Each size is a new symbol that is read from the tensor itself, so no op's shape rule is baked in."""
        if not isinstance(value.example, torch.Tensor):
            if type(value.example) is not int:
                raise CannotExpand("one of its arguments is a number that is known only at run time")
            return self._sizes.of(value)
        shape = value.example.shape
        if is_input or not self._fixed:
            shape = [self._sizes.of(value, dim) for dim in range(len(shape))]
        return _wrapped(value, shape, memory)

    def _plain(self, argument: Any) -> Any:
        if isinstance(argument, Traced):
            if argument.writes_seen != argument.memory.writes:
                raise CannotExpand("it writes through a view")
            return argument.value
        if isinstance(argument, SYMBOLS):
            return self._sizes.value(argument)
        if isinstance(argument, torch.dtype):
            return TYPE_CODES[argument]
        return None if isinstance(argument, torch.device | torch.layout | torch.memory_format) else argument

    def _in_own_types(self, result: Any, op: OpOverload, arguments: dict[str, Any]) -> Any:
        """So a definition may compute in a wider type than the op's."""
        results, layout = tree_flatten(result)
        with suppress(Exception):  # not every op can tell its types without its data
            types = [each.dtype for each in tree_leaves(_run(op, arguments))]
            with self:
                result = tree_unflatten([each.to(kind) for each, kind in zip(results, types, strict=True)], layout)
        return result

    def _stored(self, result: Any, targets: list[Traced]) -> Any:
        """What an in-place or `out=` form leaves. An `out` of another shape is resized, and so is nobody's view."""
        stored = []
        for each, target in zip(tree_leaves(result), targets, strict=True):
            stored.append(each := each.to(target.dtype))
            if _fits(each, target):
                arguments = {"self": target, "src": each, "non_blocking": False}
                self._graph.steps.append(
                    Step(
                        "aten::copy_",
                        list(map(self._plain, arguments.values())),
                        [copied := Value(each.value.example)],
                        torch.ops.aten.copy_.default._schema,
                    )
                )
                stored[-1] = copied
        return stored[0] if len(stored) == 1 else tuple(stored)

    def _checked(self, value: Value, violation: Value) -> Value:
        """Inference stops at the first reshape, where the subgraph would be wrong for the sizes that it meets.

        OpenVINO would optimise away a reshape with one open size, and one that another follows directly.
        """

        def step(name: str, *arguments: Any, overload: str = "", example: Any = 1) -> Value:
            schema = getattr(getattr(torch.ops.aten, name), overload)._schema if overload else None
            self._graph.steps.append(Step(f"aten::{name}", list(arguments), [made := Value(example)], schema))
            return made

        one, flat = step("add", violation, 1), value.example.flatten()
        checked = step("reshape", value, [one, one, step("numel", value)], overload="default", example=flat[None, None])
        for example in (flat[None], flat):
            checked = step("select", checked, 0, 0, overload="int", example=example)
        sizes = [step("size", value, dim) for dim in range(value.example.ndim)]
        return step("reshape", checked, sizes, overload="default", example=value.example)


def _run(op: OpOverload, arguments: dict[str, Any]) -> Any:
    """For the results' ranks, types and example sizes. Zeros stand in where those depend on the data."""

    def example(argument: Any, device: str) -> Any:
        if isinstance(argument, Traced):
            return torch.zeros_like(argument.value.example, device=device, memory_format=torch.contiguous_format)
        if isinstance(argument, torch.Tensor):
            return argument.to(device)
        if isinstance(argument, torch.device):
            return torch.device(device)
        return argument.node.hint if isinstance(argument, SYMBOLS) else argument

    try:
        return called(op, op, tree_map(lambda each: example(each, "meta"), arguments))
    except RuntimeError:
        return called(op, op, tree_map(lambda each: example(each, "cpu"), arguments))


def _may_widen(arguments: dict[str, Any], result: torch.Tensor) -> bool:
    """OpenVINO promotes types by rules of its own, and takes a Python number beside a 0-D tensor for an f64."""
    types = {each.dtype for each in arguments.values() if isinstance(each, torch.Tensor)}
    return result.dtype != torch.bool and (not result.ndim or types - {torch.bool} != {result.dtype})


def _as_python(argument: Any, declared: torch.Argument) -> Any:
    """A schema's default and a TorchScript constant give a type as its code, and so on."""
    kind = str(declared.real_type)
    if type(argument) is int and "ScalarType" in kind:
        return next(dtype for dtype, code in TYPE_CODES.items() if code == argument)
    if type(argument) is int and "MemoryFormat" in kind:
        return torch.contiguous_format
    return torch.strided if type(argument) is int and "Layout" in kind else argument


def _fits(result: Traced, target: Traced) -> bool:
    return bool(result.value.example.shape == target.value.example.shape)


def _wrapped(value: Value, shape: Sequence[Any], memory: Memory) -> Traced:
    strides = [1] * len(shape)
    for dim in reversed(range(len(shape) - 1)):
        strides[dim] = strides[dim + 1] * torch.sym_max(shape[dim + 1], 1)
    tensor = torch.Tensor._make_wrapper_subclass(Traced, shape, strides, dtype=value.example.dtype, device="cpu")
    tensor.value, tensor.memory, tensor.writes_seen = value, memory, memory.writes
    return cast(Traced, tensor)
