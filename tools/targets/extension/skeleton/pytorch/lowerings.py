"""Inner ops of decompositions that OpenVINO lacks or gets wrong. They are written like an op's definition.py."""

import math

import torch

aten = torch.ops.aten


def alias(x):
    return x


detach = lift_fresh = resolve_conj = resolve_neg = _conj = prims_view_of = alias


def contiguous(x, memory_format):
    return x


def view(x, shape):
    return x.reshape(shape)


_unsafe_view = view


def _to_copy(x, dtype, **_):
    return x.to(dtype) if dtype not in (None, x.dtype) else x.clone()


def to_dtype_layout(x, dtype, copy, **_):
    return x.to(dtype or x.dtype, copy=copy)


def to_device(x, device, dtype, non_blocking, copy, memory_format):
    return x.to(dtype, copy=copy)


def to_other(x, other, non_blocking, copy, memory_format):
    return x.to(other.dtype, copy=copy)


def to_dtype(x, dtype, non_blocking, copy, memory_format):
    return x if dtype == x.dtype and not copy else NotImplemented


def prims_convert_element_type(x, dtype):
    return x.to(dtype)


def type_as(x, other):
    return x.to(other.dtype)


def copy(x, source, non_blocking):
    return source.to(x.dtype).expand(x.shape).clone()


def fill(x, value):
    return copy(x, value, False) if isinstance(value, torch.Tensor) else torch.full_like(x, value)


def zero(x):
    return torch.zeros_like(x)


def empty_like(x, dtype, **_):
    return torch.zeros_like(x, dtype=dtype)


def new_empty(x, shape, dtype, **_):
    return x.new_zeros(shape, dtype=dtype)


def empty(shape, dtype, **_):
    return torch.zeros(shape, dtype=dtype)


def abs(x):
    return NotImplemented if x.dtype.is_signed else x


def masked_fill(x, mask, value):
    return torch.where(mask, value if isinstance(value, torch.Tensor) else x.new_full([], value), x).to(x.dtype)


def index(x, indices):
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


def _unsafe_index(x, indices):
    return aten.index(x, indices)


def repeat(x, repeats):
    return NotImplemented if repeats else x


def prims_sum(x, dims, output_dtype):
    return x.sum(dims) if dims else x


def prims_prod(x, dims, output_dtype):
    for dim in sorted(dims, reverse=True):
        x = x.prod(dim)
    return x


def prims_var(x, dims, correction, output_dtype):
    gaps = x - x.mean(dims, keepdim=True) if dims else x - x
    return prims_sum(gaps * gaps, dims, None) / _tensor(math.prod(x.shape[dim] for dim in dims) - correction, x).relu()


def _unsafe_index_put(x, indices, values, accumulate):
    return aten.index_put(x, indices, values, accumulate)


# Without AVX-512, the CPU plugin's IsNaN, IsInf and IsFinite overwrite their operand inside a fused kernel.
def isnan(x):
    return x != x


def isinf(x):
    return (x == x) & isnan(x - x)


def isfinite(x):
    return (x - x) == 0 if x.is_floating_point() else x == x


# Its Greater and GreaterEqual are true for NaN.
def gt(x, y):
    return _tensor(y, x) < x


def ge(x, y):
    return _tensor(y, x) <= x


# Its Maximum, Minimum, Clamp, Relu and Exp turn NaN into a number.
def maximum(x, y):
    return torch.where((y < x) | (x != x), x, y)


def minimum(x, y):
    return torch.where((x < y) | (x != x), x, y)


def clamp(x, low, high):
    x = x if low is None else maximum(x, _tensor(low, x))
    return x if high is None else minimum(x, _tensor(high, x))


def clamp_min(x, low):
    return clamp(x, low, None)


def clamp_max(x, high):
    return clamp(x, None, high)


def relu(x):
    return clamp(x, 0, None)


def exp(x):
    return torch.where(x != x, math.nan, aten.exp(x))


def _tensor(value, like):
    if isinstance(value, torch.Tensor):
        return value
    return torch.scalar_tensor(
        value, dtype=torch.result_type(like, 1.0 if isinstance(value, float | torch.SymFloat) else 1)
    )
