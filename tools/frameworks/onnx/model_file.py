"""A user's ONNX model: its nodes, inputs for it, and single nodes cut out of it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.inliner
from google.protobuf.message import DecodeError
from onnx import numpy_helper
from onnx.external_data_helper import ExternalDataInfo, uses_external_data

from ...cases import Array, is_float, read_inputs
from ...errors import RequestError
from ...spec import OpSpec
from .models import make_model, type_of

FREE_SIZE = 8  # for a dimension that the model leaves open; the first, usually a batch, gets 2


class ModelFile:
    def __init__(self, path: Path, defined: Sequence[OpSpec] = ()) -> None:
        """`defined` are custom ops whose definitions let a reference run the model."""
        self.path = path.expanduser().resolve()
        try:
            self.proto = onnx.load(self.path, "protobuf", load_external_data=False)
        except OSError as error:
            raise RequestError(f"{path} cannot be read: {error.strerror}.") from error
        except DecodeError as error:
            raise RequestError(f"{path} is cut short, or is no ONNX model.") from error
        if not self.proto.graph.output or not self.proto.opset_import:
            raise RequestError(f"{path} is empty, cut short, or is no ONNX model.")
        for data in self.data_files:
            if not data.is_file() or not data.resolve().is_relative_to(self.path.parent):
                raise RequestError(f"{path} keeps its weights in {data.name}, which is not in its folder.")
        for opset in self.proto.opset_import:
            opset.domain = "" if opset.domain == "ai.onnx" else opset.domain
        self.has_functions = bool(self.proto.functions)
        self.proto = onnx.inliner.inline_local_functions(self.proto, True) if self.proto.functions else self.proto
        self.opsets = {opset.domain: opset.version for opset in self.proto.opset_import}
        self.nodes = list(self.proto.graph.node)
        self.outputs = [value.name for value in self.proto.graph.output]
        self._defined = [s for s in defined if not s.standard and s.definition_source == "user" and s.op in self.ops]

    @cached_property
    def ops(self) -> set[str]:
        """Those in subgraphs too."""
        return {op_of(node) for graph in _graphs(self.proto.graph) for node in graph.node}

    @cached_property
    def data_files(self) -> set[Path]:
        graphs = list(_graphs(self.proto.graph))
        tensors = [t for graph in graphs for t in graph.initializer]
        tensors += [a.t for graph in graphs for node in graph.node for a in node.attribute]
        return {self.path.parent / ExternalDataInfo(t).location for t in tensors if uses_external_data(t)}

    @cached_property
    def constants(self) -> dict[str, onnx.TensorProto]:
        made = (n for n in self.nodes if not n.input and [a.name for a in n.attribute] == ["value"])
        return {t.name: t for t in self.proto.graph.initializer} | {n.output[0]: n.attribute[0].t for n in made}

    def inputs(self, given: Path | None) -> dict[str, Array]:
        ports = [port for port in self.proto.graph.input if port.name not in self.constants]
        if odd := [port.name for port in ports if not port.type.HasField("tensor_type")]:
            raise RequestError(f"The model's input {odd[0]} is no tensor, and OpenVINO takes only tensors.")
        if given is None:
            rng = np.random.default_rng(0)
            return {port.name: _generated(rng, port) for port in ports}
        arrays = read_inputs(given)
        if list(arrays) == [f"arr_{index}" for index in range(len(ports))]:
            arrays = {port.name: value for port, value in zip(ports, arrays.values(), strict=True)}
        if absent := [port.name for port in ports if port.name not in arrays]:
            raise RequestError(f"{given} lacks the input {absent[0]}. It holds: {', '.join(arrays) or 'nothing'}.")
        return {port.name: _fitted(arrays[port.name], port) for port in ports}

    def exposing(self, names: Sequence[str], for_reference: bool) -> bytes:
        """The model, with these tensors among its outputs."""
        model = onnx.ModelProto.FromString(self.proto.SerializeToString())
        inner = set(names) - set(self.outputs)
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names if name in inner)
        if for_reference and self._defined:
            model.functions.extend(onnx.parser.parse_function(spec.definition or "") for spec in self._defined)
            defaults = {f"{f.domain}.{f.name}".lstrip("."): f.attribute_proto for f in model.functions}
            for node in (node for graph in _graphs(model.graph) for node in graph.node):
                given = {attribute.name for attribute in node.attribute}
                node.attribute.extend(a for a in defaults.get(op_of(node), ()) if a.name not in given)
            model = onnx.inliner.inline_local_functions(model, convert_version=True)
        return bytes(model.SerializeToString())

    def cut(self, node: onnx.NodeProto, values: Mapping[str, Array]) -> tuple[onnx.ModelProto, list[Array]]:
        """The node as a model of its own, and a value for each of its inputs. Open dimensions stay open."""
        used = [name for name in node.input if name]
        inputs = [
            numpy_helper.to_array(self.constants[name], str(self.path.parent))
            if name in self.constants
            else values[name]
            for name in used
        ]
        alone = onnx.NodeProto.FromString(node.SerializeToString())
        alone.input[:] = [name and f"input{index}" for index, name in enumerate(node.input)]  # one may come twice
        signature = [(value.dtype.name, self._shape(name, value)) for name, value in zip(used, inputs, strict=True)]
        constants = {index: inputs[index] for index, name in enumerate(used) if name in self.constants}
        return make_model(alone, signature, self.opsets, constants), inputs

    def _shape(self, name: str, value: Array) -> list[int | str]:
        sizes = self._declared.get(name, [])
        open_axes = {axis for axis, size in enumerate(sizes) if size is None and len(sizes) == value.ndim}
        return [f"{name}_{axis}" if axis in open_axes else size for axis, size in enumerate(value.shape)]

    @cached_property
    def _declared(self) -> dict[str, list[int | None]]:
        graph = onnx.shape_inference.infer_shapes(self.proto).graph
        return {value.name: _sizes(value) for value in [*graph.input, *graph.value_info]}


def op_of(node: onnx.NodeProto) -> str:
    return str(node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}")


def has_subgraph(node: onnx.NodeProto) -> bool:
    return any(attribute.HasField("g") or attribute.graphs for attribute in node.attribute)


def _graphs(graph: Any) -> Iterator[Any]:
    yield graph
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        for inner in [attribute.g] if attribute.HasField("g") else attribute.graphs:
            yield from _graphs(inner)


def _sizes(port: onnx.ValueInfoProto) -> list[int | None]:
    return [size.dim_value if size.dim_value > 0 else None for size in port.type.tensor_type.shape.dim]


def _generated(rng: np.random.Generator, port: onnx.ValueInfoProto) -> Array:
    """Ones are a valid id, length, index or mask in most models."""
    named = {size.dim_param for size in port.type.tensor_type.shape.dim[:1]}
    dims = port.type.tensor_type.shape.dim
    shape = [size or (2 if dim.dim_param in named else FREE_SIZE) for size, dim in zip(_sizes(port), dims, strict=True)]
    dtype = type_of(port)
    values = rng.standard_normal(shape) if is_float(dtype) else np.full(shape, "a" if dtype.kind == "O" else 1)
    return np.asarray(values).astype(dtype)


def _fitted(value: Array, port: onnx.ValueInfoProto) -> Array:
    """NumPy's default of f64 for an f32 input is what people save; a fraction for an integer is a mistake."""
    dtype, sizes = type_of(port), _sizes(port)
    fits = len(sizes) == value.ndim and all(size in (None, got) for size, got in zip(sizes, value.shape, strict=True))
    if port.type.tensor_type.HasField("shape") and not fits:
        wanted = ", ".join(str(size or "any") for size in sizes)
        raise RequestError(f"The input {port.name} has shape {list(value.shape)}, but the model takes [{wanted}].")
    if (value.dtype.kind == "U") != (dtype.kind == "O") or (
        not is_float(dtype) and (value.astype(dtype) != value).any()
    ):
        raise RequestError(f"The input {port.name} holds {value.dtype} values, but the model takes {dtype}.")
    return value.astype(dtype)
