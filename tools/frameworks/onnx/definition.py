"""An op spec from a definition: one ONNX function, in ONNX's text syntax."""

import itertools
import re
from collections.abc import Sequence
from typing import Any, Literal

import onnx
import pydantic

from ...errors import RequestError
from ...spec import FLOATS, Attribute, OpSpec, Port
from . import schemas
from .expand import expand
from .models import attribute_value, inferred, op_model, type_of
from .probe import with_shape_rules

MAX_NODES = 200
MAX_INPUTS = 8


def spec_from_definition(text: str, *, types: Sequence[str] = (), doc: str = "", revises: bool = False) -> OpSpec:
    """The user's op. For an op that ONNX knows, the definition feeds the drafts and ONNX stays the reference.

    With `revises` it is that op's next version instead: its signature is its own, and it keeps the op's types.
    """
    function = parse(text)
    domain = "" if function.domain == "ai.onnx" else function.domain
    op = f"{domain}.{function.name}".lstrip(".")
    if op in schemas.names():
        known = schemas.spec(op)
        if not revises:
            return with_definition(known, text, "user")
        types = types or known.types[known.main_type]
    try:
        spec = OpSpec(
            name=function.name,
            domain=domain,
            inputs=tuple(Port(name=name) for name in function.input),
            outputs=tuple(Port(name=name) for name in function.output),
            attributes=tuple(_attributes(function)),
            types={},
            doc=doc or function.doc_string,
            standard=False,
            definition=text,
            definition_source="user",
        )
    except pydantic.ValidationError as error:
        raise bad_name(error) from error
    if not domain:
        spec = spec.model_copy(update={"version": _opsets(function).get("", 1)})
    return with_shape_rules(_with_types(spec, function, types))


def with_definition(spec: OpSpec, text: str, source: Literal["decomposition", "user", "catalog", "model"]) -> OpSpec:
    """The spec with a definition that must have the op's own signature."""
    function = parse(text)
    wanted = (spec.name, len(spec.inputs), len(spec.outputs))
    if (function.name, len(function.input), len(function.output)) != wanted:
        raise RequestError("The definition must be named {} and have {} input(s) and {} output(s).".format(*wanted))
    if unknown := _declared(function) - {attribute.name for attribute in spec.attributes}:
        raise RequestError(f"{spec.op} has no attribute named {', '.join(sorted(unknown))}.")
    return spec.model_copy(update={"definition": text, "definition_source": source})


def parse(text: str) -> onnx.FunctionProto:
    try:
        function = onnx.parser.parse_function(text)
    except (onnx.parser.ParseError, ValueError, IndexError) as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        raise RequestError(f"This is not an ONNX function in text syntax: {cause}") from error
    if len(function.node) > MAX_NODES or not 0 < len(function.input) <= MAX_INPUTS or not function.output:
        raise RequestError(f"A definition has 1 to {MAX_INPUTS} inputs, an output, and at most {MAX_NODES} nodes.")
    opsets = _opsets(function)
    known = {"", *function.input}
    for node in function.node:
        if node.domain not in opsets:
            raise RequestError(
                f"The definition uses {node.op_type} but imports no opset for it. Start it with a header such as "
                f'<domain: "com.example", opset_import: ["{node.domain}" : {onnx.defs.onnx_opset_version()}]>.'
            )
        if not onnx.defs.has(node.op_type, opsets[node.domain], node.domain):
            later = schemas.latest().get(node.op_type)
            hint = f" Import opset {later.since_version}." if later else ""
            raise RequestError(f"ONNX opset {opsets[node.domain]} has no op named {node.op_type}.{hint}")
        if missing := [name for name in node.input if name not in known]:
            raise RequestError(f"The definition's {node.op_type} reads {missing[0]}, which nothing before it sets.")
        if repeated := [name for name in node.output if name and name in known]:
            raise RequestError(f"The definition sets {repeated[0]} twice; give each value a name of its own.")
        if undeclared := {a.ref_attr_name for a in node.attribute} - _declared(function) - {""}:
            raise RequestError(f"The definition uses @{undeclared.pop()} but does not declare that attribute.")
        known.update(node.output)
    if unset := [name for name in function.output if name not in known - set(function.input)]:
        raise RequestError(f"The definition never sets its output {unset[0]}.")
    return function


def bad_name(error: pydantic.ValidationError) -> RequestError:
    return RequestError(f"{error.errors()[0]['input']!r} cannot be a name here: use letters, digits and _.")


def type_names(wanted: Sequence[str]) -> list[str]:
    """NumPy's, for types as people spell them."""
    aliases = {re.sub(r"tensor\((\w+)\)", r"\1", text): name for text, name in schemas.TYPE_NAMES.items()}
    aliases |= {"f32": "float32", "f16": "float16", "bf16": "bfloat16", "f64": "float64", "half": "float16"}
    wanted = [aliases.get(name, name) for name in (re.sub(r"tensor\((\w+)\)", r"\1", text.lower()) for text in wanted)]
    if unknown := set(wanted) - set(schemas.TYPE_NAMES.values()):
        raise RequestError(f"{unknown.pop()} is not a type that opwright can check.")
    return wanted


def _opsets(function: onnx.FunctionProto) -> dict[str, int]:
    return {opset.domain: opset.version for opset in function.opset_import}


def _declared(function: onnx.FunctionProto) -> set[str]:
    return {*function.attribute, *(attribute.name for attribute in function.attribute_proto)}


def _attributes(function: onnx.FunctionProto) -> list[Attribute]:
    """A function gives only names and defaults; type and choices come from where each attribute is used."""
    defaults = {attribute.name: attribute for attribute in function.attribute_proto}
    uses = {a.ref_attr_name: (node, a) for node in function.node for a in node.attribute if a.ref_attr_name}
    found = []
    for name in [*function.attribute, *defaults]:
        if name not in uses:
            raise RequestError(f"The definition declares the attribute {name} but never uses it as @{name}.")
        node, use = uses[name]
        schema = onnx.defs.get_schema(node.op_type, _opsets(function)[node.domain], node.domain)
        if use.name not in schema.attributes:
            raise RequestError(f"{node.op_type} has no attribute named {use.name}.")
        inner = schemas.attribute(schema, use.name)
        default: Any = attribute_value(defaults[name]) if name in defaults else None
        if isinstance(default, onnx.TensorProto | onnx.GraphProto):
            raise RequestError(f"The attribute {name} must be a number, a string or a list of them.")
        if inner.type == "float" and isinstance(default, int):
            default = float(default)
        choices = inner.choices if node.input else ()
        if choices and default is not None and default not in choices:
            raise RequestError(f"The attribute {name} must be one of {', '.join(map(repr, choices))}.")
        found.append(Attribute(name=name, type=inner.type, default=default, required=default is None, choices=choices))
    return found


def _with_types(spec: OpSpec, function: onnx.FunctionProto, wanted: Sequence[str]) -> OpSpec:
    """A function has no types, so try them: each input is either of the main type, or a mask."""
    wanted = type_names(wanted)
    # A fraction in the definition would be cut off in an integer type, which its author cannot have meant.
    fractions = any(a.type == "float" for a in spec.attributes) or re.search(r"\d\.\d*[1-9]|e-\d", _constants(function))
    candidates = wanted or [*FLOATS, *(() if fractions else ("int32", "int64"))]
    needed = {a.name: a.stand_in for a in spec.numbers if a.required}
    causes = []
    for mains in (candidates, [] if wanted else ["bool"]):
        for masks in sorted(itertools.product([False, True], repeat=len(spec.inputs)), key=sum)[:-1]:
            outputs = {}
            for main in mains:
                model = op_model(spec, spec.variants()[0] | needed, [("bool" if m else main, None) for m in masks])
                try:
                    outputs[main] = [type_of(value).name for value in inferred(expand(spec, model)).graph.output]
                except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, KeyError) as error:
                    causes.append(f"{main}: {error}")
            if outputs and (not wanted or len(outputs) == len(set(wanted))):
                return _typed(spec, masks, outputs)
    raise RequestError(f"The definition is not valid ONNX for {causes[0].strip()}")


def _constants(function: onnx.FunctionProto) -> str:
    return " ".join(onnx.printer.to_text(node) for node in function.node if not node.input)


def _typed(spec: OpSpec, masks: Sequence[bool], outputs: dict[str, list[str]]) -> OpSpec:
    first = next(iter(outputs.values()))
    kinds = ["bool" if mask else "T" for mask in masks]
    kinds += ["T" if all(found[i] == main for main, found in outputs.items()) else t for i, t in enumerate(first)]
    ports = [Port(name=port.name, type=kind) for port, kind in zip(spec.inputs + spec.outputs, kinds, strict=True)]
    types = {kind: tuple(outputs) if kind == "T" else (kind,) for kind in kinds}
    split = len(spec.inputs)
    return spec.model_copy(update={"inputs": tuple(ports[:split]), "outputs": tuple(ports[split:]), "types": types})
