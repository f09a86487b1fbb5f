"""Other inputs for a call, and other forms of it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from numpy.random import Generator

from . import schemas
from .calls import Call


def other_values(call: Call, rng: Generator) -> list[torch.Tensor]:
    """A little smaller, which keeps nearly every op's domain, order and ties."""
    factor = rng.integers(48, 63) / 64
    return [each * factor if each.is_floating_point() else each for each in call.tensors]


def other_sizes(call: Call, rng: Generator) -> Iterator[list[torch.Tensor]]:
    """Sizes that are equal stay equal. First all of them change, and then one at a time."""
    sizes = rng.permutation(sorted({size for each in call.tensors for size in each.shape if size > 1})).tolist()
    indexed = {size for each in call.tensors[1:] if each.dtype in (torch.int32, torch.int64) for size in each.shape}
    for changed in [sizes, *([size] for size in sizes)] if sizes else ():
        # More indices would repeat, and which of two writes to one place wins is not defined.
        for more in [-1] if indexed.intersection(changed) else rng.permutation([3, -1]).tolist():
            yield [_resized(each, {size: max(size + more, 2) for size in changed}, rng) for each in call.tensors]


def _resized(tensor: torch.Tensor, sizes: dict[int, int], rng: Generator) -> torch.Tensor:
    before = tensor.numel()
    for dim, size in enumerate(tensor.shape):
        tensor = tensor.index_select(dim, torch.arange(sizes.get(size, size)) % max(size, 1))
    if tensor.is_floating_point() and tensor.numel() > before:  # repeated rows would make a matrix singular
        return (tensor * torch.from_numpy(np.asarray(rng.uniform(0.3, 1, tensor.shape)))).to(tensor.dtype)
    return tensor


def forms(call: Call) -> Iterator[tuple[str, Call]]:
    """In place, with `out=`, and with mixed types. Eager mode refuses those that do not exist."""
    _, name, overload = call.function.split(".")
    if call.around != "{}" or name.endswith("_"):
        return
    if call.arguments[0] == "x[0]":
        arguments = ("y := x[0].clone()", *call.arguments[1:])
        yield "in_place", replace(call, function=f"aten.{name}_.{overload}", arguments=arguments, around="[{}, y][1]")
    (result, *more) = call.run(call.tensors)
    for each in schemas.overloads(f"aten::{name}"):
        outs = [argument.name for argument in each._schema.arguments if argument.is_out]
        if outs == ["out"] and not more and torch.Tag.generated not in each.tags:
            out = f"out=(y := x[0].new_zeros({list(result.shape)}, dtype={result.dtype}))"
            yield "out", replace(call, function=str(each), arguments=(*call.arguments, out), around="[{}, y][1]")
    if len(call.tensors) > 1 and call.tensors[1].dtype == torch.float32:
        for dtype in (torch.int32, torch.float16):
            yield (
                f"mixed{dtype.itemsize}",
                replace(call, tensors=[call.tensors[0], call.tensors[1].to(dtype), *call.tensors[2:]]),
            )
