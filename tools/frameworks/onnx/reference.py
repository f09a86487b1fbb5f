"""Expected outputs from ONNX's reference evaluator, with the error that honest arithmetic may have.

Values are computed in f64. Each input and intermediate value is then moved by one rounding step of the
case's type, and the effects on the output are added up. So the tolerance is a few steps where the op is
well conditioned, and wider only at elements where the definition itself cancels or jumps.
"""

import tomllib
import warnings
from collections.abc import Callable, Sequence
from importlib.resources import files
from typing import Any

import ml_dtypes
import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from ...cases import Array, Expected, is_float
from ...errors import Blocked
from ...spec import OpSpec
from . import python_reference
from .expand import expand
from .models import inferred, type_code, type_of

APPROXIMATIONS: dict[str, float] = tomllib.loads(files(__package__).joinpath("approximations.toml").read_text())
STEPS = {2: 2, 4: 16}  # rounding steps allowed, by the type's size: vector maths in f32 is a few steps off
NEAR_THE_LARGEST = 1e36
Values = dict[str, Any]

warnings.filterwarnings("ignore", category=RuntimeWarning, module=r"(onnx|numpy)\.")


class Invalid(Exception):
    """ONNX's checks or its reference refuse this use of the op."""


class Reference:
    def __init__(self, spec: OpSpec, model: onnx.ModelProto) -> None:
        """`model` calls the op once. Inputs are then given for all that its node has, constants too."""
        self._elementwise = spec.elementwise
        self._inputs = [name for name in model.graph.node[0].input if name]
        try:
            declared = spec.reference and spec.definition_source != "user"  # a model's definition counts for nothing
            self.model = _typed(spec, model) if declared else inferred(model if spec.standard else expand(spec, model))
            given = ReferenceEvaluator(model, new_ops=[python_reference.as_op(spec)]) if spec.reference else None
            self._whole = given or ReferenceEvaluator(self.model)
            in_steps = spec.standard and spec.elementwise and spec.definition_source == "schema"
            in_steps = in_steps or bool(given and not declared)
            self._steps = ReferenceEvaluator(expand(spec, model)) if in_steps else self._whole
            self.output_types = [type_of(value) for value in self.model.graph.output]
        except Exception as error:  # ONNX raises a dozen unrelated types for an invalid model
            raise Invalid(str(error)) from error

    def exact(self, inputs: Sequence[Array], width: str = "float64") -> list[Array]:
        values = self._evaluate(self._whole, self._named(inputs, width), width)
        return [values[name] for name in self._whole.output_names]

    def native(self, inputs: Sequence[Array]) -> list[Array]:
        """What the reference gives in the case's own types."""
        values = self._evaluate(self._whole, dict(zip(self._inputs, inputs, strict=True)), width=None)
        return [values[name] for name in self._whole.output_names]

    def check_shapes(self, outputs: Sequence[Array]) -> None:
        """The reference computes more than ONNX allows, such as a broadcast in the wrong direction."""
        for declared, output in zip(self.model.graph.output, outputs, strict=True):
            sizes = [d.dim_value if d.HasField("dim_value") else None for d in declared.type.tensor_type.shape.dim]
            fits = len(sizes) == output.ndim and all(d in (None, n) for d, n in zip(sizes, output.shape, strict=True))
            if declared.type.tensor_type.HasField("shape") and not fits:
                raise Invalid("shape inference and the reference disagree")

    def expected(self, inputs: Sequence[Array]) -> list[Expected]:
        inputs = [as_the_plugin_holds(value, value.dtype).astype(value.dtype) for value in inputs]
        floats = [t for t in [*(value.dtype for value in inputs), *self.output_types] if is_float(t)]
        coarsest = max([np.dtype("float32"), *floats], key=lambda dtype: float(ml_dtypes.finfo(dtype).eps))
        values = self._evaluate(self._steps, self._named(inputs, "float64"), "float64")
        with np.errstate(all="ignore"):
            errors = self._with_overflows(inputs, self._errors(values, coarsest))
        reals = [value for value in values.values() if _is_real(value)]
        nans = [np.isnan(value) for value in reals]
        huge = [np.abs(value) >= min(NEAR_THE_LARGEST, float(ml_dtypes.finfo(coarsest).max) / 2) for value in reals]
        steps, floor = STEPS[coarsest.itemsize], smallest(coarsest)
        results = zip(self.exact(inputs), self.exact(inputs, "float32"), errors, self.output_types, strict=True)
        return [
            Expected(
                as_the_plugin_holds(exact, dtype, rounded=False),
                dtype,
                allowed=steps * (error + floor) if is_float(dtype) else error,
                extreme=self._spread(nans + huge, exact.shape),
                only_nan=np.logical_not(self._spread(huge, exact.shape)),
                in_f32=as_the_plugin_holds(in_f32, dtype),
            )
            for exact, in_f32, error, dtype in results
        ]

    def _named(self, inputs: Sequence[Array], width: str) -> Values:
        return {name: _widen(value, width) for name, value in zip(self._inputs, inputs, strict=True)}

    def _evaluate(self, graph: ReferenceEvaluator, given: Values, width: str | None, moved: str = "") -> Values:
        """Run the graph node by node with floats held at `width`; with `moved`, only what depends on that value."""
        values = {name: _widen(value, width) for name, value in graph.rt_inits_.items()} | given | {"": None}
        stale = {moved}
        try:
            with np.errstate(all="ignore"):
                for node in graph.rt_nodes_:
                    if moved and stale.isdisjoint(node.input):
                        continue
                    context = {"context": values} if node.need_context() else {}
                    results = node.run(*(values[name] for name in node.input), **context)
                    values.update(
                        (name, _widen(value, width)) for name, value in zip(node.output, results, strict=False) if name
                    )
                    stale.update(node.output)
        except Blocked:
            raise
        except Exception as error:
            raise Invalid(str(error)) from error
        return values

    def _with_overflows(self, inputs: Sequence[Array], errors: list[Array]) -> list[Array]:
        """ONNX does not say what integer arithmetic gives beyond a type's range: runtimes wrap or saturate."""
        whole = [dtype for dtype in self.output_types if dtype.kind in "iu"]
        if len(whole) != len(self.output_types) or not (inputs and whole) or inputs[0].dtype != whole[0]:
            return errors
        try:
            unbounded = self.exact([value.astype(float) if value.dtype == whole[0] else value for value in inputs])
        except Invalid:
            return errors  # it works on bits or indices
        return [
            np.where((value < np.iinfo(dtype).min) | (value > np.iinfo(dtype).max), np.inf, error)
            if value.shape == error.shape and _is_real(value)
            else error
            for value, dtype, error in zip(unbounded, whole, errors, strict=True)
        ]

    def _errors(self, values: Values, dtype: np.dtype[Any]) -> list[Array]:
        outputs = self._steps.output_names
        errors = [np.zeros(values[name].shape) for name in outputs]
        makers = {name: node.op_type for node in self._steps.rt_nodes_ for name in node.output}
        for name, value in values.items():
            if not _is_real(value):
                continue
            slack = APPROXIMATIONS.get(makers.get(name, ""), 0.0) / 4
            inexact = (value.astype(dtype) != value) | (np.abs(value) < smallest(dtype))
            rounded = np.isfinite(value) & ((inexact & (value != 0)) | (slack > 0))
            step = np.where(np.isfinite(value), np.abs(value) * float(ml_dtypes.finfo(dtype).eps), 0)
            step += rounded * (slack + smallest(dtype))

            def effect(by: Array | float, name: str = name, step: Array = step) -> list[Array]:
                moved = np.asarray(values[name] + by * step)
                after = self._evaluate(self._steps, values | {name: moved}, "float64", moved=name)
                return [_distance(after[output], values[output]) for output in outputs]

            worst = self._pointwise(effect, rounded) if self._elementwise else self._scattered(effect, value.shape)
            errors = [error + more for error, more in zip(errors, worst, strict=True)]
        return errors

    @staticmethod
    def _pointwise(effect: Callable[[float], list[Array]], rounded: Array) -> list[Array]:
        """A value that needed no rounding lies on one known side of a jump, so for it a jump does not count."""

        def side(whole: Array, part: Array) -> Array:
            return np.where(rounded | (part < 0.9 * whole), np.maximum(whole, part), 0)

        moves = zip(effect(1), effect(0.37), effect(-1), effect(-0.37), strict=True)
        return [np.maximum(side(up, little_up), side(down, little_down)) for up, little_up, down, little_down in moves]

    @staticmethod
    def _scattered(effect: Callable[[Array], list[Array]], shape: tuple[int, ...]) -> list[Array]:
        rng = np.random.default_rng(0)
        patterns = [np.ones(shape), *(rng.uniform(-1, 1, shape) for _ in range(5))]
        return [np.max(moves, axis=0) for moves in zip(*map(effect, patterns), strict=True)]

    def _spread(self, masks: list[Array], shape: tuple[int, ...]) -> Array | bool:
        if not self._elementwise:
            return any(mask.any() for mask in masks)
        fitting = [np.broadcast_to(mask, shape) for mask in masks if np.broadcast_shapes(mask.shape, shape) == shape]
        return np.asarray(np.any(fitting, axis=0))


def as_the_plugin_holds(values: Array, dtype: np.dtype[Any], rounded: bool = True) -> Array:
    """The CPU plugin narrows f64 to f32 on the way in, and turns infinity into f32's largest value both ways."""
    if dtype != np.float64:
        return values
    clipped = np.asarray(np.clip(values, np.finfo(np.float32).min, np.finfo(np.float32).max))
    return clipped.astype(np.float32) if rounded else clipped


def _typed(spec: OpSpec, model: onnx.ModelProto) -> onnx.ModelProto:
    """With the output types that the spec declares. Its inputs are all of the main type."""
    typed: onnx.ModelProto = onnx.ModelProto.FromString(model.SerializeToString())
    main = [*(v.type.tensor_type.elem_type for v in model.graph.input), *(t.data_type for t in model.graph.initializer)]
    for value, port in zip(typed.graph.output, spec.outputs, strict=True):
        value.type.tensor_type.elem_type = main[0] if port.type == "T" else type_code(port.type)
    return typed


def _is_real(value: Any) -> bool:
    return isinstance(value, np.ndarray) and is_float(value.dtype)


def _widen(value: Any, width: str | None) -> Any:
    value = np.asarray(value) if isinstance(value, np.generic) else value
    return value.astype(width) if width and _is_real(value) else value


def smallest(dtype: np.dtype[Any]) -> float:
    """The smallest value that survives: hardware flushes f32's subnormals, while f16's are normal in f32."""
    return max(float(ml_dtypes.finfo(dtype).smallest_subnormal), float(np.finfo(np.float32).smallest_normal))


def _distance(moved: Array, base: Array) -> Array:
    if moved.shape != base.shape or base.dtype == object:
        return np.zeros(base.shape)
    moved, base = moved.astype(float), base.astype(float)
    same = (moved == base) | (np.isnan(moved) & np.isnan(base))
    return np.where(same, 0, np.nan_to_num(np.abs(moved - base), nan=np.inf, posinf=np.inf))
