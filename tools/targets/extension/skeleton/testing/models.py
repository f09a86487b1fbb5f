"""Build, save and run small OpenVINO models."""

import ctypes
import io
import re
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import openvino as ov
from numpy.typing import NDArray
from openvino.utils.node_factory import NodeFactory

Array = NDArray[Any]
POISON = 0x5A
BFLOAT16 = np.dtype([("bfloat16", "u2")])  # just the bits: importing ml_dtypes would triple the start-up time


def convert(workspace: Any, model: bytes) -> ov.Model:
    """A model is ONNX, unless its first line names the module here that reads the rest."""
    if name := format_of(model):
        return import_module(f".{name}", __package__).convert(workspace or ov, model.partition(b"\n")[2])
    return (workspace or ov).convert_model(io.BytesIO(model))


def format_of(model: bytes) -> str | None:
    found = re.match(rb"([a-z_]+)\n", model)
    return found[1].decode() if found else None


def prepare(models: Iterable[bytes]) -> None:
    """Import what these models need, once and before any fork."""
    formats = {name for name in map(format_of, models) if name}
    for name in formats:
        getattr(import_module(f".{name}", __package__), "warm_up", list)()
    if "torch" not in sys.modules:
        # Given any extension, convert_model tries to import PyTorch, which takes a second where it is installed.
        sys.modules["openvino.frontend.pytorch"] = None  # type: ignore[assignment]


def custom_op(
    library: str,
    type_name: str,
    inputs: Sequence[Array],
    attributes: Mapping[str, Any],
    constants: Collection[int] = (),
    dynamic: bool = False,
) -> ov.Model:
    """A model of the custom op alone."""
    factory = NodeFactory()
    factory.add_extension(library)
    operands = [
        ov.op.Constant(_tensor(value))
        if index in constants
        else ov.op.Parameter(
            _tensor(value).element_type, ov.PartialShape([-1] * value.ndim if dynamic else value.shape)
        )
        for index, value in enumerate(inputs)
    ]
    node = factory.create(type_name, operands, dict(attributes))
    return ov.Model(node.outputs(), [operand for index, operand in enumerate(operands) if index not in constants])


def save(model: ov.Model, path: Path) -> Path:
    ov.save_model(model, path, compress_to_fp16=False)
    return path


def new_core(library: str | None = None) -> ov.Core:
    core = ov.Core()
    core.set_property("CPU", {"INFERENCE_PRECISION_HINT": "f32"})  # the default is bf16 on CPUs that have it
    if library:
        core.add_extension(library)
    return core


def infer(request: ov.InferRequest, inputs: Sequence[Array]) -> list[Array]:
    # So that an element that is never written shows. It comes first, since an output may share an input's memory.
    for tensor in request.output_tensors:
        if tensor.size and tensor.element_type != ov.Type.string:
            tensor.data.reshape(-1).view(np.uint8)[:] = POISON
    for port, value in zip(request.model_inputs, inputs, strict=True):
        request.set_tensor(port, _tensor(value))
    request.infer()
    return [_array(tensor) for tensor in request.output_tensors]


def op_types(model: ov.Model) -> list[str]:
    return [node.get_type_name() for node in model.get_ordered_ops()]


def inner_values(model: ov.Model) -> list[ov.Output]:
    """The values that are computed from the inputs on the way to the outputs, conversions aside."""
    fed = set(model.get_parameters())
    inner = []
    for node in model.get_ordered_ops():
        if node.get_type_name() != "Result" and any(value.get_node() in fed for value in node.input_values()):
            fed.add(node)
            if node.get_type_name() != "Convert" and not _is_output(node.output(0)):
                inner.append(node.output(0))
    return inner


def makes_all_of(model: ov.Model, type_name: str) -> bool:
    """Whether an op of this type turns the model's own inputs into its first output."""

    def source(value: ov.Output) -> ov.Node:
        node = value.get_node()
        return source(node.input_value(0)) if node.get_type_name() in ("Convert", "Unsqueeze") else node

    last = source(model.get_results()[0].input_value(0))
    return last.get_type_name() == type_name and all(
        source(v).get_type_name() == "Parameter" for v in last.input_values()
    )


def runtime_nodes(compiled: ov.CompiledModel) -> list[tuple[str, str]]:
    """The type and the implementation of each node that the plugin runs."""
    infos = (node.rt_info for node in compiled.get_runtime_model().get_ordered_ops())
    return [(info["layerType"].astype(str), info["primitiveType"].astype(str)) for info in infos]


def kernel_calls(library: str) -> int:
    count = ctypes.CDLL(library).opwright_kernel_calls
    count.restype = ctypes.c_size_t
    return int(count())


def _is_output(value: ov.Output) -> bool:
    readers = [target.get_node() for target in value.get_target_inputs()]
    return any(
        n.get_type_name() == "Result" or (n.get_type_name() == "Convert" and _is_output(n.output(0))) for n in readers
    )


def _tensor(value: Array) -> ov.Tensor:
    if value.dtype == object:
        return ov.Tensor(value.astype(str))
    tensor = ov.Tensor(ov.Type.bf16 if value.dtype == BFLOAT16 else ov.Type(value.dtype), ov.Shape(value.shape))
    if value.size:
        tensor.data.view(value.dtype)[...] = value
    return tensor


def _array(tensor: ov.Tensor) -> Array:
    if tensor.element_type == ov.Type.string:
        return np.array(tensor.str_data, str).reshape(tuple(tensor.shape))
    return np.array(tensor.data.view(BFLOAT16) if tensor.element_type == ov.Type.bf16 else tensor.data)
