"""Expected outputs from `tf.raw_ops` in eager mode, with the error that honest arithmetic may have.

Values are computed in the widest float type that the op has a kernel for. The error is a few rounding steps of the
result, and of the effect that rounding each input would have on it.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import ml_dtypes
import numpy as np

from ...cases import Array, Expected, is_float
from ...spec import OpSpec
from ..onnx.examples import within
from ..onnx.reference import NEAR_THE_LARGEST, STEPS, Invalid, as_the_plugin_holds, smallest
from .runtime import eager

PATTERNS = 4  # of random moves, where an output depends on many elements


def expected(
    spec: OpSpec, inputs: Sequence[Array], attributes: Mapping[str, Any], tolerance: float | None = None
) -> list[Expected]:
    """`tolerance` takes the place of the measured error. Raises Invalid when TensorFlow refuses the inputs."""

    def run(values: Sequence[Array]) -> list[Array]:
        return eager(spec.name, values, attributes)

    def at(width: str) -> list[Array]:
        return [value.astype(width) if is_float(value.dtype) else value for value in inputs]

    inputs = [as_the_plugin_holds(value, value.dtype).astype(value.dtype) for value in inputs]
    native = run(inputs)
    if tolerance == 0 or not any(is_float(output.dtype) for output in native):
        return [within(output, output.dtype, 0, 0) for output in native]
    widths = [width for width in ("float64", "float32") if width in spec.types[spec.main_type]]
    wide, exact = _first_taken(run, [*map(at, widths), inputs])
    if tolerance:
        return [within(value, like.dtype, tolerance, 0) for value, like in zip(exact, native, strict=True)]

    floats = [value.dtype for value in [*inputs, *native] if is_float(value.dtype)]
    coarsest = max([np.dtype("float32"), *floats], key=_step)
    large = min(NEAR_THE_LARGEST, float(ml_dtypes.finfo(coarsest).max) / 2)
    in_f32 = _first_taken(run, [at("float32"), inputs])[1]
    found = []
    with np.errstate(all="ignore"):
        for like, value, effect, narrow in zip(native, exact, _effects(spec, run, wide, exact), in_f32, strict=True):
            if not is_float(like.dtype):
                found.append(Expected(like, like.dtype))
                continue
            value = value.astype(float)
            error = _step(coarsest) * (np.nan_to_num(np.abs(value), posinf=0) + effect) + smallest(coarsest)
            # Where TensorFlow's formula cancels, as Erfinv's does near zero, even its f64 result lacks digits.
            own_error = np.minimum(_distance(narrow, value), _step(value.dtype))
            reals = [each.astype(float) for each in [*wide, value] if is_float(each.dtype)]
            huge = _anywhere(spec, [np.abs(each) >= large for each in reals])
            found.append(
                Expected(
                    as_the_plugin_holds(value, like.dtype, rounded=False),
                    like.dtype,
                    allowed=STEPS[coarsest.itemsize] * error + own_error,
                    extreme=huge | _anywhere(spec, [np.isnan(each) for each in reals]),
                    only_nan=~huge,
                    in_f32=as_the_plugin_holds(narrow, like.dtype),
                )
            )
    return found


Run = Callable[[Sequence[Array]], list[Array]]


def _first_taken(run: Run, choices: Sequence[Sequence[Array]]) -> tuple[Sequence[Array], list[Array]]:
    """An op may fix the type of one input and not of another, so it cannot always be widened."""
    for inputs in choices[:-1]:
        try:
            return inputs, run(inputs)
        except Invalid:
            continue
    return choices[-1], run(choices[-1])


def _effects(spec: OpSpec, run: Run, inputs: Sequence[Array], outputs: Sequence[Array]) -> list[Array]:
    """How far each output moves for a relative move of 1 in the inputs. A jump on one side does not count."""
    rng = np.random.default_rng(0)
    totals = [np.zeros(output.shape) for output in outputs]
    for index, value in enumerate(inputs):
        if not is_float(value.dtype):
            continue
        step = _step(value.dtype) ** 0.6

        def moved(by: Array | float, index: int = index, value: Array = value) -> list[Array]:
            changed = np.asarray(value.astype(float) * (1 + by)).astype(value.dtype)
            try:
                after = run([*inputs[:index], changed, *inputs[index + 1 :]])
            except Invalid:
                after = list(outputs)
            return [_distance(*pair) for pair in zip(after, outputs, strict=True)]

        patterns = [1.0] if spec.elementwise else [rng.uniform(-1, 1, value.shape) for _ in range(PATTERNS)]
        moves = [list(map(np.minimum, moved(step * each), moved(-step * each))) for each in patterns]
        totals = [total + np.max(each, axis=0) / step for total, *each in zip(totals, *moves, strict=True)]
    return totals


def _distance(moved: Array, base: Array) -> Array:
    if moved.shape != base.shape:
        return np.zeros(base.shape)
    return np.asarray(np.nan_to_num(np.abs(moved.astype(float) - base.astype(float)), posinf=0))


def _step(dtype: np.dtype[Any]) -> float:
    return float(ml_dtypes.finfo(dtype).eps)


def _anywhere(spec: OpSpec, masks: Sequence[Array]) -> Array:
    """For each element of an element-wise op's output, and for the whole of any other's."""
    return np.asarray(np.any(np.broadcast_arrays(*masks), axis=0) if spec.elementwise else any(map(np.any, masks)))
