"""The kinds of use that an expansion may refuse."""

from collections.abc import Sequence

import torch


def traits(overload: str, tensors: Sequence[torch.Tensor]) -> set[str]:
    """A 0-D operand's type does not count, since tracing makes one of every Python number."""
    found = {str(each.dtype).removeprefix("torch.") for index, each in enumerate(tensors) if each.ndim or not index}
    found |= {"empty tensors"} if any(not each.numel() for each in tensors) else set()
    found |= {"0-D tensors"} if tensors and not tensors[0].ndim else set()
    return found | {overload}
