"""Op specs from TensorFlow's registries of ops and kernels."""

import inspect
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import onnx

from ...errors import RequestError
from ...spec import Attribute, OpSpec, Port
from ..onnx import schemas
from ..onnx.models import TYPES
from ..onnx.probe import with_shape_rules
from .runtime import eager, op_def, tensorflow

DOMAIN = "tf"  # for the names that ONNX has too, so that each op has a folder of its own
FED = tuple(name for name in TYPES if name != "object")
FIELDS = {"int": "i", "float": "f", "bool": "b", "string": "s", "type": "type"}  # of an AttrValue, by kind
FOLDER = Path(__file__).parent
UNARY: dict[str, str] = tomllib.loads((FOLDER / "unary.toml").read_text())


@cache
def names() -> list[str]:
    known = {name: op_def(name) for name in dir(tensorflow().raw_ops)}
    return sorted(
        f"{DOMAIN}.{name}" if _domain(name) else name for name, found in known.items() if found and found.output_arg
    )


@cache
def spec(op: str) -> OpSpec:
    name = op.removeprefix(f"{DOMAIN}.")
    source = op_def(name) if name.isidentifier() and hasattr(tensorflow().raw_ops, name) else None
    if not source or not source.output_arg:
        raise RequestError(f"TensorFlow has no op named {name} that gives a tensor.")
    arguments = [*source.input_arg, *source.output_arg]
    implied = {key for each in source.input_arg for key in (each.type_attr, each.number_attr, each.type_list_attr)}
    found = OpSpec(
        name=name,
        domain=_domain(name),
        framework="tensorflow",
        inputs=tuple(map(_port, source.input_arg)),
        outputs=tuple(map(_port, source.output_arg)),
        attributes=tuple(_attribute(source, each) for each in source.attr if each.name not in implied),
        types={_port(each).type: _types(source, each) for each in arguments},
        doc=inspect.getdoc(getattr(tensorflow().raw_ops, name)) or "",
    )
    if name in UNARY:
        header = f'<domain: "", opset_import: ["" : {onnx.defs.onnx_opset_version()}]>'
        definition = f"{header}\n{name} (x) => (y) {{ y = {UNARY[name]} (x) }}\n"
        return found.model_copy(update={"elementwise": True, "definition": definition, "definition_source": "catalog"})
    if not is_plain(found) or not all(found.types.values()):
        return found
    return with_shape_rules(found, lambda inputs: eager(name, inputs, {}))


def is_plain(spec: OpSpec) -> bool:
    """Whether any tensors of one type make a use of the op worth trying, with nothing else known about it."""
    alike = len({port.type for port in spec.inputs}) == 1 and not any(port.variadic for port in spec.inputs)
    return alike and not op_def(spec.name).is_stateful and not any(each.required for each in spec.attributes)


def unfed(spec: OpSpec) -> list[str]:
    """The kinds of tensor that the op takes or gives on a CPU, and that no case holds."""
    source = op_def(spec.name)
    kinds = {name for each in [*source.input_arg, *source.output_arg] for name in _implemented(source, each)}
    return sorted(kinds - set(FED))


def _domain(name: str) -> str:
    return DOMAIN if name.lower() in _onnx_names() else ""


@cache
def _onnx_names() -> set[str]:
    return {op.lower() for op in schemas.names()}


def _port(argument: Any) -> Port:
    kind = argument.type_attr or argument.type_list_attr or _type_name(argument.type)
    return Port(name=argument.name, type=kind, variadic=bool(argument.number_attr or argument.type_list_attr))


def _type_name(code: int) -> str:
    return str(tensorflow().as_dtype(code).name)


def _types(source: Any, argument: Any) -> tuple[str, ...]:
    if argument.is_ref or argument.type_list_attr:
        return ()
    return tuple(name for name in FED if name in _implemented(source, argument))


def _implemented(source: Any, argument: Any) -> set[str]:
    if not argument.type_attr:
        return {_type_name(argument.type)} if argument.type else set()
    return _with_kernels(source, next(each for each in source.attr if each.name == argument.type_attr))


def _with_kernels(source: Any, variable: Any) -> set[str]:
    """The types that the registry allows and a CPU kernel takes."""
    allowed = set(map(_type_name, variable.allowed_values.list.type)) or set(FED)
    taken = [kernel.get(variable.name, allowed) for kernel in _kernels(source.name)]
    return set().union(*taken) & allowed if variable.allowed_values.list.type else set().union(*taken)


@cache
def _kernels(name: str) -> list[dict[str, set[str]]]:
    from tensorflow.python.framework import kernels

    return [
        {each.name: set(map(_type_name, each.allowed_values.list.type)) for each in kernel.constraint}
        for kernel in kernels.get_registered_kernels_for_op(name).kernel
        if kernel.device_type == "CPU"
    ]


def _attribute(source: Any, attribute: Any) -> Attribute:
    kind = attribute.type.removeprefix("list(").removesuffix(")")
    is_list, has_default = kind != attribute.type, attribute.HasField("default_value")

    def plain(value: Any) -> Any:
        return _type_name(value) if kind == "type" else value.decode() if kind == "string" else value

    default, choices = None, tuple[Any, ...]()
    if kind in FIELDS and has_default:
        stored = getattr(attribute.default_value.list if is_list else attribute.default_value, FIELDS[kind])
        default = list(map(plain, stored)) if is_list else plain(stored)
    if attribute.type == "type":
        choices = tuple(name for name in FED if name in _with_kernels(source, attribute))
    elif attribute.type in ("bool", "string"):
        choices = (False, True) if kind == "bool" else tuple(map(plain, attribute.allowed_values.list.s))
    return Attribute(
        name=attribute.name, type=kind + "s" * is_list, default=default, required=not has_default, choices=choices
    )
