"""Expected outputs from eager mode, with the error that a graph of f32 ops may have."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import torch

from ...cases import Array, Expected, Feed, is_float
from ..onnx.reference import NEAR_THE_LARGEST, as_the_plugin_holds
from .calls import Call, as_array, as_tensor, is_plain

# Relative, and absolute at an output's scale. OpenVINO's own layer tests allow 1e-4 of each in f32.
TOLERANCES = {"bfloat16": (2e-2, 2e-2), "float16": (3e-3, 2e-3), "float32": (1e-4, 1e-5)}
STEPS = 8  # rounding steps of the inputs, which count where the op is badly conditioned


class Invalid(Exception):
    """Eager mode refuses the call, or gives something that OpenVINO has no tensor for."""


def feed(call: Call, tensors: Sequence[torch.Tensor], pointwise: bool = False) -> Feed:
    arrays = map(as_array, tensors)
    tensors = [as_tensor(as_the_plugin_holds(each, each.dtype).astype(each.dtype)) for each in arrays]
    try:
        eager = call.run(tensors)
    except Exception as error:  # eager mode raises a dozen unrelated types
        raise Invalid(str(error)) from error
    if not eager or not all(map(is_plain, eager)):
        raise Invalid("its result is no real tensor")
    inputs, outputs = list(map(as_array, tensors)), list(map(as_array, eager))
    coarsest = next((name for name in TOLERANCES if name in {each.dtype.name for each in inputs + outputs}), "float32")
    step = STEPS * torch.finfo(torch.float32).eps
    exact = _widened(call, tensors, 1, outputs)
    moved = [_widened(call, tensors, factor, exact) for factor in (1 + step, 1 - step)]
    expected = []
    with np.errstate(all="ignore"):
        for output, wide, *around in zip(outputs, exact, *moved, strict=True):
            if is_float(output.dtype):
                expected.append(_real(output, wide, around, TOLERANCES[coarsest], inputs if pointwise else None))
            else:  # a narrow integer that overflows wraps in PyTorch and saturates in OpenVINO
                narrow = output.dtype.kind in "iu" and all(not is_float(each.dtype) for each in inputs)
                expected.append(Expected(output, output.dtype, np.where(narrow & (output != wide), np.inf, 0)))
    return Feed(inputs, expected)


def _widened(call: Call, tensors: Sequence[torch.Tensor], factor: float, otherwise: list[Array]) -> list[Array]:
    def wide(tensor: torch.Tensor) -> torch.Tensor:
        if tensor.is_floating_point():
            return tensor.double() * factor
        return tensor if tensor.dtype == torch.bool else tensor.long()

    with suppress(Exception):
        results = list(map(as_array, call.run(list(map(wide, tensors)))))
        if [each.shape for each in results] == [each.shape for each in otherwise]:
            return results
    return otherwise


def _real(
    output: Array, exact: Array, around: list[Array], tolerance: tuple[float, float], pointwise: list[Array] | None
) -> Expected:
    def finite(values: Array) -> Array:
        return np.nan_to_num(np.abs(values), nan=0, posinf=0)

    values, exact = output.astype(float), exact.astype(float)
    rounding = finite(values - exact)
    rounding = np.where(rounding < 0.1 * np.maximum(finite(values), 1), rounding, 0)  # or f64 changes the op's meaning
    sensitivity = np.max([finite(each.astype(float) - exact) for each in around], axis=0)
    scale = 1.0 if pointwise else max(1.0, float(np.max(finite(values), initial=0)))
    allowed = tolerance[0] * finite(values) + tolerance[1] * scale + 4 * rounding + sensitivity
    values = as_the_plugin_holds(values, output.dtype, rounded=False)
    if not pointwise:
        return Expected(values, output.dtype, allowed)
    involved = np.abs(np.broadcast_arrays(values, *(each.astype(float) for each in pointwise)))
    huge = (involved >= min(NEAR_THE_LARGEST, torch.finfo(getattr(torch, output.dtype.name)).max / 2)).any(axis=0)
    return Expected(values, output.dtype, allowed, np.asarray(huge | np.isnan(involved).any(axis=0)), np.asarray(~huge))
