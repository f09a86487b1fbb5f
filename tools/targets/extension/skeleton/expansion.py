"""Before conversion, replace local functions and the ops that have an expansion.json by the nodes that define them."""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import onnx
import onnx.inliner
from onnx import TensorProto, helper
from onnx.external_data_helper import load_external_data_for_model, uses_external_data

Recipe = dict[str, Any]  # op and domain; the types to refuse; a definition and its first opset, or else ONNX's
MOST_DEPTH = 8  # of definitions that use one another


@contextmanager
def expanded(source: Any, recipes: Sequence[Recipe]) -> Iterator[Any]:
    """What to give OpenVINO in place of `source`. A model that uses none of the ops stays as it is."""
    in_file = isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".onnx"
    if in_file:
        model = onnx.load(source, "protobuf", load_external_data=False)
    elif isinstance(source, io.BytesIO):
        model = onnx.load_from_string(source.getvalue())
    if not (in_file or isinstance(source, io.BytesIO)) or not (model.functions or _used(model, recipes)):
        yield source
        return
    model = expand(model, recipes)
    if not in_file or not any(map(uses_external_data, _tensors(model))):
        yield io.BytesIO(model.SerializeToString())
        return
    load_external_data_for_model(model, str(Path(source).parent))
    with TemporaryDirectory() as folder:
        onnx.save(model, path := Path(folder, Path(source).name), save_as_external_data=True, convert_attribute=True)
        yield path


def expand(model: onnx.ModelProto, recipes: Sequence[Recipe]) -> onnx.ModelProto:
    model = onnx.inliner.inline_local_functions(model, convert_version=True) if model.functions else model
    for value in model.graph.output:
        if value.type.sequence_type.elem_type.HasField("map_type"):  # OpenVINO has no maps, and gives their values
            value.type.CopyFrom(helper.make_tensor_type_proto(TensorProto.FLOAT, [None, None]))
    declared = {value.name for graph in _graphs(model.graph) for value in graph.value_info}
    own_scans = {node.output[0] for node in _nodes(model.graph) if node.op_type == "Scan"}
    depth = 0
    while left := _used(model, recipes):
        if (depth := depth + 1) > MOST_DEPTH:
            cause = "ONNX cannot infer the types and shapes of its inputs"
            raise ValueError(f"{left[0]['op']} cannot be expanded: {cause}.")
        for recipe in left:
            model = _inline(onnx.shape_inference.infer_shapes(model, data_prop=True), recipe)
    for graph in list(_graphs(model.graph))[::-1]:
        _replace(graph.value_info, [value for value in graph.value_info if value.name in declared])
        _compute_empty_constants(graph)
        if any(node.op_type == "Scan" for node in graph.node):
            kept = own_scans.__contains__
            _replace(graph.node, [new for n in graph.node for new in ([n] if kept(n.output[0]) else _as_loop(n))])
    for value in [*model.graph.input, *model.graph.output]:
        for size in value.type.tensor_type.shape.dim:
            if size.HasField("dim_value") and size.dim_value == 0:
                size.Clear()  # OpenVINO's passes crash on tensors that are known to be empty
    return model


def _used(model: onnx.ModelProto, recipes: Sequence[Recipe]) -> list[Recipe]:
    present = {node.op_type for body in [model.graph, *model.functions] for node in _nodes(body)}
    return [recipe for recipe in recipes if recipe["op"] in present and _uses(model, recipe)]


def _uses(model: onnx.ModelProto, recipe: Recipe) -> list[onnx.NodeProto]:
    """The nodes to expand. In an opset from before the op had a definition, they are left to OpenVINO."""
    op, domain = recipe["op"], recipe["domain"]
    bodies = [model.graph, *model.functions]
    nodes = [n for body in bodies for n in _nodes(body) if n.op_type == op and _plain(n.domain) == domain]
    opsets = [opset.version for opset in model.opset_import if _plain(opset.domain) == domain]
    if not nodes or recipe.get("definition"):
        return nodes if all(version >= recipe.get("since", 0) for version in opsets) else []
    if not opsets or not onnx.defs.has(op, opsets[0], domain):
        return []
    schema: Any = onnx.defs.get_schema(op, opsets[0], domain)
    since = [*schema.function_opset_versions, *schema.context_dependent_function_opset_versions]
    return nodes if any(version <= opsets[0] for version in since) else []


def _inline(model: onnx.ModelProto, recipe: Recipe) -> onnx.ModelProto:
    op, domain = recipe["op"], recipe["domain"]
    graphs = list(_graphs(model.graph))
    for graph in graphs:  # the inliner looks for an input's type among the declared values alone
        graph.value_info.extend(helper.make_tensor_value_info(t.name, t.data_type, t.dims) for t in graph.initializer)
    codes = {v.name: v.type.tensor_type.elem_type for g in graphs for v in [*g.input, *g.value_info, *g.output]}
    for node in _uses(model, recipe):
        used = {helper.tensor_dtype_to_np_dtype(codes[n]).name for n in [*node.input, *node.output] if codes.get(n)}
        if refused := used.intersection(recipe.get("refuses", ())):
            raise ValueError(f"{op} is not enabled for {refused.pop()} tensors.")
    if not recipe.get("definition"):
        return onnx.inliner.inline_selected_functions(model, [(domain, op)], inline_schema_functions=True)
    function = onnx.parser.parse_function(recipe["definition"])
    function.domain = "opwright.expansion"
    for node in _uses(model, recipe):
        # The inliner wants a declared type for each value, and ONNX infers none for a classifier's scores.
        untyped = {*node.input, *node.output} - {"", *codes}
        model.graph.value_info.extend(helper.make_tensor_value_info(n, TensorProto.UNDEFINED, None) for n in untyped)
        node.domain = function.domain
        given = {attribute.name for attribute in node.attribute}
        node.attribute.extend(default for default in function.attribute_proto if default.name not in given)
    imported = {_plain(opset.domain) for opset in model.opset_import}
    model.opset_import.extend(opset for opset in function.opset_import if opset.domain not in imported)
    model.opset_import.append(helper.make_opsetid(function.domain, 1))
    model.functions.append(function)
    model = onnx.inliner.inline_local_functions(model, convert_version=True)
    _replace(model.opset_import, [opset for opset in model.opset_import if opset.domain != function.domain])
    return model


def _compute_empty_constants(graph: onnx.GraphProto) -> None:
    """OpenVINO forgets the other sizes of an empty initializer."""
    inputs = {value.name for value in graph.input}
    for tensor in [t for t in graph.initializer if len(t.dims) > 1 and 0 in t.dims and t.name not in inputs]:
        name, zero = tensor.name, helper.make_tensor("", tensor.data_type, [1], [0])
        graph.node.insert(0, helper.make_node("ConstantOfShape", [f"{name}/shape"], [name], value=zero))
        tensor.CopyFrom(helper.make_tensor(f"{name}/shape", TensorProto.INT64, [len(tensor.dims)], list(tensor.dims)))


def _as_loop(scan: onnx.NodeProto) -> list[onnx.NodeProto]:
    """OpenVINO's Scan miscounts values from the outer graph, and fails on an empty axis. Its Loop does neither."""
    settings = {attribute.name: helper.get_attribute_value(attribute) for attribute in scan.attribute}
    if scan.op_type != "Scan" or any(any(value) for value in settings.values() if isinstance(value, list)):
        return [scan]  # only a forward scan along axis 0 is rewritten
    body, states, name = settings["body"], len(scan.input) - settings["num_scan_inputs"], scan.output[0]
    step, going, still_going = (f"{name}/{word}" for word in ("step", "going", "still_going"))
    reads = zip(scan.input[states:], body.input[states:], strict=True)
    loop_body = helper.make_graph(
        [
            *(helper.make_node("Gather", [whole, step], [part.name]) for whole, part in reads),
            helper.make_node("Identity", [going], [still_going]),
            *body.node,
        ],
        body.name,
        [
            helper.make_tensor_value_info(step, TensorProto.INT64, []),
            helper.make_tensor_value_info(going, TensorProto.BOOL, []),
            *body.input[:states],
        ],
        [helper.make_tensor_value_info(still_going, TensorProto.BOOL, []), *body.output],
        body.initializer,
    )
    return [
        helper.make_node("Shape", [scan.input[states]], [f"{name}/length"], end=1),
        helper.make_node("Squeeze", [f"{name}/length"], [f"{name}/steps"]),
        helper.make_node("Loop", [f"{name}/steps", "", *scan.input[:states]], scan.output, body=loop_body),
    ]


def _plain(domain: str) -> str:
    return "" if domain == "ai.onnx" else domain


def _graphs(graph: Any) -> Iterator[Any]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            for inner in [attribute.g] if attribute.HasField("g") else attribute.graphs:
                yield from _graphs(inner)


def _nodes(graph: Any) -> Iterator[onnx.NodeProto]:
    return (node for each in _graphs(graph) for node in each.node)


def _tensors(model: onnx.ModelProto) -> Iterator[TensorProto]:
    yield from (tensor for graph in _graphs(model.graph) for tensor in graph.initializer)
    yield from (attribute.t for node in _nodes(model.graph) for attribute in node.attribute)


def _replace(field: Any, items: Sequence[Any]) -> None:
    copies = [type(item).FromString(item.SerializeToString()) for item in items]
    del field[:]
    field.extend(copies)
