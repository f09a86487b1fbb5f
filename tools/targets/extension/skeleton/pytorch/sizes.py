"""Sizes as symbols, so that a subgraph computes them at run time and can tell when its assumptions fail."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from typing import Any

import sympy
import torch
from torch._dynamo.source import ConstantSource
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv

from .steps import Step, Value

# By the names of sympy's and torch's classes.
ARITHMETIC = {
    "Add": "aten::add",
    "Mul": "aten::mul",
    "Max": "prim::max",
    "Min": "prim::min",
    "FloorDiv": "aten::floordiv",
    "CleanDiv": "aten::floordiv",
    "Mod": "aten::remainder",
    "PythonMod": "aten::remainder",
    "IntTrueDiv": "aten::div",
    "FloatTrueDiv": "aten::div",
}


class Sizes:
    def __init__(self, steps: list[Step], fixed: bool) -> None:
        """With `fixed`, sizes are plain numbers, for code that takes no symbols."""
        self._steps, self._fixed = steps, fixed
        self._symbols = ShapeEnv(duck_shape=False, specialize_zero_one=False)
        self._readers: dict[sympy.Expr, Callable[[], Any]] = {}
        self._examples: dict[sympy.Expr, int] = {}
        self._computed: dict[sympy.Expr, Any] = {}
        self._pinned: set[sympy.Expr] = set()

    def of(self, value: Value, dim: int | None = None) -> Any:
        """A tensor's size, or else the whole number that `value` is."""
        example = value.example if dim is None else value.example.shape[dim]
        source = ConstantSource(f"size{len(self._readers)}")
        symbol = self._symbols.create_symbol(
            example, source, DimDynamic.DYNAMIC, positive=None if dim is None else True, do_not_specialize_zero_one=True
        )
        self._readers[symbol] = lambda: value if dim is None else self._step("aten::size", value, dim)
        self._examples[symbol] = example
        if self._fixed:
            self._pinned.add(symbol)
            return example
        return self._symbols.create_symintnode(symbol, hint=example)

    def value(self, number: torch.SymInt | torch.SymFloat | torch.SymBool) -> Any:
        return self._compute(number.node.expr)

    @contextmanager
    def scope(self) -> Iterator[None]:
        """What a loop's body computes is gone after it."""
        outside = dict(self._computed)
        yield
        self._computed = outside

    def violation(self) -> Any:
        """A number that is 0 at the sizes for which the traced code would have taken the same branches."""
        assumed = [guard.expr for guard in self._symbols.guards if not _is_general(guard.expr)]
        measured = [self._distance(condition) for condition in assumed]
        measured += [_apart(symbol, self._examples[symbol]) for symbol in sorted(self._pinned, key=str)]
        return self._compute(sympy.Add(*measured))

    def _distance(self, condition: sympy.Expr) -> sympy.Expr:
        match condition:
            case sympy.And() | sympy.Or():
                return (sympy.Add if isinstance(condition, sympy.And) else _least)(*map(self._distance, condition.args))
            case sympy.Eq(lhs=left, rhs=right) if left.is_integer and right.is_integer:
                return _apart(left, right)
            case sympy.Ne(lhs=left, rhs=right) if left.is_integer and right.is_integer:
                return sympy.Max(1 - _apart(left, right), 0, evaluate=False)
            case sympy.Rel() if condition.lhs.is_integer and condition.rhs.is_integer:
                strict = condition.rel_op in ("<", ">")
                return sympy.Max(condition.lts - condition.gts + int(strict), 0, evaluate=False)
        self._pinned |= condition.free_symbols
        return sympy.Integer(0)

    def _compute(self, expression: sympy.Expr) -> Any:
        if expression not in self._computed:
            self._computed[expression] = self._computed_anew(expression)
        return self._computed[expression]

    def _computed_anew(self, expression: sympy.Expr) -> Any:
        name = type(expression).__name__
        if expression in self._readers:
            return self._readers[expression]()
        if name == "ToFloat":
            return self._step("aten::mul", self._compute(expression.args[0]), 1.0)
        if name == "Pow" and expression.exp.is_Integer and expression.exp > 0:
            return self._fold("aten::mul", [self._compute(expression.base)] * int(expression.exp))
        if name in ARITHMETIC and expression.free_symbols:
            return self._fold(ARITHMETIC[name], list(map(self._compute, expression.args)))
        self._pinned |= expression.free_symbols
        number = expression.subs(self._examples)
        return bool(number) if number.is_Boolean else int(number) if number.is_Integer else float(number)

    def _fold(self, kind: str, operands: list[Any]) -> Any:
        return reduce(lambda left, right: self._step(kind, left, right), operands)

    def _step(self, kind: str, *operands: Any) -> Value:
        real = kind == "aten::div" or any(isinstance(getattr(each, "example", each), float) for each in operands)
        self._steps.append(Step(kind, list(operands), [result := Value(1.0 if real else 1)]))
        return result


def _is_general(condition: sympy.Expr) -> bool:
    """That a size is not 0 or 1 only rules out a shortcut: the long way holds there too."""
    if not isinstance(condition, sympy.Ne | sympy.Gt | sympy.Lt):
        return False
    size, bound = (condition.lhs, condition.rhs) if isinstance(condition, sympy.Ne) else (condition.gts, condition.lts)
    return bound in (0, 1) and all(factor.is_Symbol for factor in sympy.Mul.make_args(size))


def _apart(left: sympy.Expr, right: sympy.Expr | int) -> sympy.Expr:
    return sympy.Max(left - right, right - left, evaluate=False)


def _least(*distances: sympy.Expr) -> sympy.Expr:
    return sympy.Min(*distances, evaluate=False)
