"""Inner ops of decompositions that OpenVINO lacks or gets wrong. They are written like an op's definition.py."""

import math
from typing import Any, TypeAlias

import torch
from torch import Tensor

Operand: TypeAlias = Tensor | float
aten = torch.ops.aten


def alias(x: Tensor) -> Tensor:
    return x


detach = lift_fresh = resolve_conj = resolve_neg = _conj = prims_view_of = alias


def contiguous(x: Tensor, memory_format: Any) -> Tensor:
    return x


def view(x: Tensor, shape: list[int]) -> Tensor:
    return x.reshape(shape)


_unsafe_view = view


def _to_copy(x: Tensor, dtype: torch.dtype, **_: Any) -> Tensor:
    return x.to(dtype) if dtype not in (None, x.dtype) else x.clone()


def to_dtype_layout(x: Tensor, dtype: torch.dtype, copy: bool, **_: Any) -> Tensor:
    return x.to(dtype or x.dtype, copy=copy)


def to_device(x: Tensor, device: Any, dtype: torch.dtype, non_blocking: bool, copy: bool, memory_format: Any) -> Tensor:
    return x.to(dtype, copy=copy)


def to_other(x: Tensor, other: Tensor, non_blocking: bool, copy: bool, memory_format: Any) -> Tensor:
    return x.to(other.dtype, copy=copy)


def to_dtype(x: Tensor, dtype: torch.dtype, non_blocking: bool, copy: bool, memory_format: Any) -> Tensor:
    return x if dtype == x.dtype and not copy else NotImplemented


def prims_convert_element_type(x: Tensor, dtype: torch.dtype) -> Tensor:
    return x.to(dtype)


def type_as(x: Tensor, other: Tensor) -> Tensor:
    return x.to(other.dtype)


def copy(x: Tensor, source: Tensor, non_blocking: bool) -> Tensor:
    return source.to(x.dtype).expand(x.shape).clone()


def fill(x: Tensor, value: Operand) -> Tensor:
    return copy(x, value, False) if isinstance(value, Tensor) else torch.full_like(x, value)


def zero(x: Tensor) -> Tensor:
    return torch.zeros_like(x)


def empty_like(x: Tensor, dtype: torch.dtype, **_: Any) -> Tensor:
    return torch.zeros_like(x, dtype=dtype)


def new_empty(x: Tensor, shape: list[int], dtype: torch.dtype, **_: Any) -> Tensor:
    return x.new_zeros(shape, dtype=dtype)


def empty(shape: list[int], dtype: torch.dtype, **_: Any) -> Tensor:
    return torch.zeros(shape, dtype=dtype)


def abs(x: Tensor) -> Tensor:
    return NotImplemented if x.dtype.is_signed else x


def sign(x: Tensor) -> Tensor:
    """It is 0 for NaN."""
    return (x > 0).to(x.dtype) - (x < 0).to(x.dtype) if x.dtype.is_signed else (x != 0).to(x.dtype)


def masked_fill(x: Tensor, mask: Tensor, value: Operand) -> Tensor:
    return torch.where(mask, value if isinstance(value, Tensor) else x.new_full([], value), x).to(x.dtype)


def index(x: Tensor, indices: list[Any]) -> Tensor:
    """Without None among the indices, which an exported program cannot hold for OpenVINO."""
    axes = [axis for axis, each in enumerate(indices) if each is not None]
    if len(axes) == len(indices):
        return NotImplemented
    masks = [axis for axis in axes if indices[axis].dtype == torch.bool and indices[axis].ndim > 1]
    if masks:
        raise ValueError("a mask of several axes after a slice")
    result = aten.index(x.movedim(axes, list(range(len(axes)))), [indices[axis] for axis in axes])
    made = range(result.ndim - x.ndim + len(axes))
    together = axes[-1] - axes[0] == len(axes) - 1
    return result.movedim(list(made), [axes[0] + axis for axis in made]) if together else result


def _unsafe_index(x: Tensor, indices: list[Any]) -> Tensor:
    return aten.index(x, indices)


def repeat(x: Tensor, repeats: list[int]) -> Tensor:
    return NotImplemented if repeats else x


# PyTorch lets a scalar have the axis 0, and reads an empty list as every axis.
def sum_dim_IntList(x: Tensor, dims: list[int] | None, keepdim: bool, dtype: Any) -> Tensor:
    if x.ndim == 0:
        return x.sum(dtype=dtype)
    return NotImplemented if dims else x.sum(list(range(x.ndim)), keepdim, dtype=dtype)


def amax(x: Tensor, dims: list[int], keepdim: bool) -> Tensor:
    if x.ndim == 0:
        return x
    return NotImplemented if dims else x.amax(list(range(x.ndim)), keepdim)


def prims_sum(x: Tensor, dims: list[int], output_dtype: Any) -> Tensor:
    return x.sum(dims) if dims else x


def prims_prod(x: Tensor, dims: list[int], output_dtype: Any) -> Tensor:
    for dim in sorted(dims, reverse=True):
        x = x.prod(dim)
    return x


def prims_var(x: Tensor, dims: list[int], correction: float, output_dtype: Any) -> Tensor:
    gaps = x - x.mean(dims, keepdim=True) if dims else x - x
    return prims_sum(gaps * gaps, dims, None) / _tensor(math.prod(x.shape[dim] for dim in dims) - correction, x).relu()


def _unsafe_index_put(x: Tensor, indices: list[Any], values: Tensor, accumulate: bool) -> Tensor:
    return aten.index_put(x, indices, values, accumulate)


# Without AVX-512, the CPU plugin's IsNaN, IsInf and IsFinite overwrite their operand inside a fused kernel.
def isnan(x: Tensor) -> Tensor:
    return x != x


def isinf(x: Tensor) -> Tensor:
    return (x == x) & isnan(x - x)


def isfinite(x: Tensor) -> Tensor:
    return (x - x) == 0 if x.is_floating_point() else x == x


# Its Greater and GreaterEqual are true for NaN.
def gt(x: Tensor, y: Operand) -> Tensor:
    return _tensor(y, x) < x


def ge(x: Tensor, y: Operand) -> Tensor:
    return _tensor(y, x) <= x


# Its Maximum, Minimum, Clamp, Relu and Exp turn NaN into a number.
def maximum(x: Tensor, y: Tensor) -> Tensor:
    return torch.where((y < x) | (x != x), x, y)


def minimum(x: Tensor, y: Tensor) -> Tensor:
    return torch.where((x < y) | (x != x), x, y)


def clamp(x: Tensor, low: Operand | None, high: Operand | None) -> Tensor:
    x = x if low is None else maximum(x, _tensor(low, x))
    return x if high is None else minimum(x, _tensor(high, x))


def clamp_min(x: Tensor, low: Operand | None) -> Tensor:
    return clamp(x, low, None)


def clamp_max(x: Tensor, high: Operand | None) -> Tensor:
    return clamp(x, None, high)


def relu(x: Tensor) -> Tensor:
    return clamp(x, 0, None)


def exp(x: Tensor) -> Tensor:
    return torch.where(x != x, math.nan, aten.exp(x))


def _tensor(value: Operand, like: Tensor) -> Tensor:
    if isinstance(value, Tensor):
        return value
    return torch.scalar_tensor(
        value, dtype=torch.result_type(like, 1.0 if isinstance(value, float | torch.SymFloat) else 1)
    )
