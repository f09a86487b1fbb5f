"""A call of an op: as text that a worker can capture, and as something that eager mode can run."""

import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import torch
from torch._ops import OpOverload
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from ...cases import Array
from ...targets.extension.skeleton.testing.pytorch import Call as Module

Capture = Literal["traced", "exported"]
CAPTURES: tuple[Capture, ...] = ("traced", "exported")
TYPES = ("float32", "float16", "bfloat16", "float64", "int64", "int32", "int16", "int8", "uint8", "bool")


class Text(str):
    def __repr__(self) -> str:
        return self


@dataclass(frozen=True)
class Call:
    function: str  # aten.round.decimals
    arguments: tuple[str, ...]  # "x[0]", "decimals=3"
    tensors: list[torch.Tensor]
    settings: dict[str, Any] = field(default_factory=dict)  # the other arguments, by their names
    around: str = "{}"  # an expression that holds the call

    @classmethod
    def of(cls, function: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> "Call":
        tensors: list[torch.Tensor] = []

        def shown(argument: Any) -> Any:
            if isinstance(argument, torch.Tensor):
                tensors.append(
                    argument.detach().clone(memory_format=torch.contiguous_format) if is_plain(argument) else argument
                )
                return Text(f"x[{len(tensors) - 1}]")
            return Text("torch.device('cpu')") if isinstance(argument, torch.device) else argument

        words = [repr(tree_map(shown, argument)) for argument in args]
        words += [f"{name}={tree_map(shown, argument)!r}" for name, argument in kwargs.items()]
        return cls(function, tuple(words), tensors)

    @classmethod
    def of_op(cls, op: OpOverload, args: Sequence[Any], kwargs: Mapping[str, Any]) -> "Call":
        named = dict(zip((each.name for each in op._schema.arguments), args, strict=False)) | dict(kwargs)
        settings = {name: value for name, value in named.items() if not any(map(torch.is_tensor, tree_leaves(value)))}
        return replace(cls.of(str(op), args, kwargs), settings=settings)

    @property
    def text(self) -> str:
        return self.around.format(f"{self.function}({', '.join(self.arguments)})")

    def run(self, tensors: Sequence[torch.Tensor]) -> tuple[torch.Tensor, ...]:
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            return tuple(Module(self.text)(*(tensor.clone() for tensor in tensors)))

    def model(self, capture: Capture, feeds: Sequence[Sequence[torch.Tensor]], values: bool) -> bytes:
        """`feeds` are the example, and at most one of other sizes."""
        stored = [
            [
                {"type": name_of(each.dtype), "shape": each.shape}
                | ({"values": each.flatten().tolist()} if values else {})
                for each in feed
            ]
            for feed in feeds
        ]
        return b"pytorch\n" + json.dumps({"call": self.text, "capture": capture, "feeds": stored}).encode()


class Recorder(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, keep: Callable[[OpOverload, Sequence[Any], Mapping[str, Any]], None]) -> None:
        super().__init__()
        self._keep = keep

    def __torch_dispatch__(self, op: OpOverload, _: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        self._keep(op, args, kwargs or {})
        return op(*args, **(kwargs or {}))


def is_plain(tensor: Any) -> bool:
    """What OpenVINO can take and give: not complex, sparse or quantised."""
    return isinstance(tensor, torch.Tensor) and tensor.layout == torch.strided and name_of(tensor.dtype) in TYPES


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def as_array(tensor: torch.Tensor) -> Array:
    wide = tensor.float() if tensor.dtype == torch.bfloat16 else tensor
    return np.array(wide.numpy(force=True), name_of(tensor.dtype), order="C")


def as_tensor(array: Array) -> torch.Tensor:
    bits = np.array(array).view("int16" if array.dtype == "bfloat16" else array.dtype)
    return torch.from_numpy(bits).view(getattr(torch, array.dtype.name))
