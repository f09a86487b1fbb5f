"""Op specs from ONNX's schemas."""

import re
from collections import defaultdict
from functools import cache
from typing import Any

import onnx
from onnx.defs import OpSchema

from ...errors import RequestError
from ...spec import Attribute, OpSpec, Port
from . import node_tests, runtime
from .example_files import FOLDER
from .expand import schema_body
from .models import TYPES, attribute_value, input_types, type_code
from .probe import with_shape_rules

TYPE_NAMES = {f"tensor({onnx.TensorProto.DataType.Name(type_code(name)).lower()})": name for name in TYPES}
# OpenVINO has no maps, so a sequence of them stands as the matrix of their values.
TYPE_NAMES |= {"seq(map(int64, float))": "float32"}
OLDEST_OPSET = 7  # before it, ONNX did not broadcast as NumPy does


@cache
def history() -> dict[str, list[OpSchema]]:
    """Each op's schemas, oldest first. A deprecated op ends with its last usable one, which models still hold."""
    found = defaultdict(list)
    for schema in sorted(onnx.defs.get_all_schemas_with_history(), key=lambda schema: schema.since_version):
        if not schema.deprecated:
            found[f"{schema.domain}.{schema.name}".lstrip(".")].append(schema)
    return dict(found)


@cache
def latest() -> dict[str, OpSchema]:
    return {op: versions[-1] for op, versions in history().items()}


def names() -> list[str]:
    """Of ONNX Runtime's own ops, those with an example file: listing the rest would load it for every request."""
    return sorted({*latest(), *(path.stem for path in FOLDER.glob(f"{runtime.DOMAIN}.*.ini"))})


@cache
def spec(op: str) -> OpSpec:
    found = signature(_versions(op)[-1])
    if op not in latest() or not all(found.types.values()):
        return found
    body = schema_body(found, found.defaults, input_types(found, found.types[found.main_type][0]))
    if body:
        found = found.model_copy(update={"definition": onnx.printer.to_text(body), "definition_source": "schema"})
    return with_shape_rules(found)


@cache
def signatures(op: str) -> dict[int, OpSpec]:
    """The op's inputs, attributes and types, by the first opset that has them."""
    return {max(each.since_version, 1 if each.domain else OLDEST_OPSET): signature(each) for each in _versions(op)}


def _versions(op: str) -> list[OpSchema]:
    if op in history():
        return history()[op]
    domain, _, name = op.rpartition(".")
    if domain != runtime.DOMAIN:
        raise RequestError(f"ONNX has no op named {op}.")
    if schema := runtime.schema(name):
        return [schema]
    raise RequestError(f"ONNX Runtime has no CPU op named {op}.")


def signature(schema: OpSchema) -> OpSpec:
    allowed = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}
    return OpSpec(
        name=schema.name,
        domain=schema.domain,
        version=schema.since_version,
        inputs=tuple(map(_port, schema.inputs)),
        outputs=tuple(map(_port, schema.outputs)),
        attributes=tuple(attribute(schema, name) for name in sorted(schema.attributes)),
        types={
            port.type_str: tuple(
                name for text, name in TYPE_NAMES.items() if text in allowed.get(port.type_str, [port.type_str])
            )
            for port in [*schema.inputs, *schema.outputs]
        },
        doc=(schema.doc or "").strip(),
    )


def attribute(schema: OpSchema, name: str) -> Attribute:
    source = schema.attributes[name]
    kind = source.type.name.lower()  # type: ignore[attr-defined]
    has_default = source.default_value.type not in (onnx.AttributeProto.UNDEFINED, onnx.AttributeProto.TENSOR)
    default = attribute_value(source.default_value) if has_default else None
    return Attribute(
        name=name,
        type=kind,
        default=default,
        required=source.required,
        choices=_choices(schema, name, kind, default),
        doc=source.description,
    )


def _port(parameter: OpSchema.FormalParameter) -> Port:
    option = OpSchema.FormalParameterOption
    return Port(
        name=parameter.name,
        type=parameter.type_str,
        optional=parameter.option == option.Optional,
        variadic=parameter.option == option.Variadic,
    )


def _choices(schema: OpSchema, name: str, kind: str, default: Any) -> tuple[Any, ...]:
    """Schemas give an attribute's values only in prose, so read them from there and from ONNX's tests."""
    if kind not in ("string", "int") or (schema.domain == runtime.DOMAIN and kind == "int"):
        return ()
    nodes = (test.model.graph.node[0] for test in node_tests.collect(schema.name, schema.domain) if test.model)
    seen = {attribute_value(used) for node in nodes for used in node.attribute if used.name == name}
    if kind == "int":
        return (0, 1) if default in (0, 1) and seen <= {0, 1} and "axis" not in name else ()
    quoted = re.findall(r"""["'](\w+)["']""", schema.attributes[name].description)
    return tuple(sorted({*seen, *quoted, default} - {None}))
