"""What a request means for a checkout of ONNX: a new op, a new version of one, or the parts that one lacks."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import onnx
from onnx.defs import OpSchema

from ... import catalog
from ...drafts.table import NoDraft
from ...errors import RequestError
from ...frameworks.onnx import schemas
from ...frameworks.onnx.definition import parse
from ...spec import Attribute, OpSpec
from ..checkout.tree import Tree
from . import opset
from .parts import DOMAINS, Op, Schema
from .samples import Sample, agree, evaluate, samples, stretched

ONNX_TYPES = {name: text for text, name in schemas.TYPE_NAMES.items() if text.startswith("tensor")}


@dataclass
class Change:
    spec: OpSpec  # its definition, if it has one, holds for every type and attribute
    base: Tree
    version: int
    writes_schema: bool
    previous: Schema | None = None  # the version that this one follows

    @classmethod
    def of(cls, spec: OpSpec, base: Tree) -> "Change":
        if spec.domain and spec.domain in DOMAINS:
            raise RequestError(f"opwright adds ops to ONNX's default domain, and {spec.op} is in another of its own.")
        if spec.framework != "onnx" or not re.fullmatch(r"[A-Z][A-Za-z0-9]*", spec.name):
            raise RequestError(f"{spec.op} cannot be an ONNX op. Give an .onnxtxt definition, named in CamelCase.")
        spec, op = _with_whole_definition(spec), Op(base, spec.name)
        existing, registered = op.schemas(), max(op.registrations()[0], default=0)
        if not existing:
            return cls(spec, base, registered or opset.for_new_schemas(base), writes_schema=True)
        latest = existing[-1]
        if spec.definition_source != "user" or _says_the_same(spec, latest):
            return cls(spec, base, latest.version, writes_schema=False)
        if latest.version > opset.released(base):
            raise RequestError(
                f"{spec.name}-{latest.version} in {latest.path} differs from this definition. Its opset is not "
                "released, so it takes no new version: edit it in place."
            )
        return cls(spec, base, opset.for_new_schemas(base), writes_schema=True, previous=latest)

    @property
    def name(self) -> str:
        return self.spec.name

    def op(self, tree: Tree) -> Op:
        return Op(tree, self.name)

    def schema(self, tree: Tree) -> Schema | None:
        return next((each for each in self.op(tree).schemas() if each.version == self.version), None)

    @cached_property
    def function(self) -> onnx.FunctionProto:
        """The definition, as the body of a schema: in the newest opset, where it must mean the same."""
        if not self.spec.definition:
            raise NoDraft(f"{self.name} has no definition")
        function = parse(self.spec.definition)
        if foreign := [
            node.op_type for node in function.node if node.domain or not Op(self.base, node.op_type).schemas()
        ]:
            raise NoDraft(f"its definition uses {foreign[0]}, which this checkout's default domain lacks")
        newest = min(self.version, onnx.defs.onnx_opset_version())
        if not all(agree(each.outputs, evaluate(self.spec, each, opset=newest)) for each in self.samples):
            raise NoDraft(f"its definition is not valid in opset {newest}, or means something else there")
        return function

    @property
    def in_default_domain(self) -> OpSpec | None:
        """A new op of the user's, as models will now hold it."""
        if self.previous or self.spec.definition_source != "user" or self.name in schemas.latest():
            return None
        text = re.sub(r'\bdomain\s*:\s*"[^"]*"', 'domain: ""', self.spec.definition or "", count=1)
        return self.spec.model_copy(update={"domain": "", "definition": text})

    @cached_property
    def samples(self) -> list[Sample]:
        if self.spec.definition_source != "user" and not self.writes_schema and self.spec.version != self.version:
            raise NoDraft(f"the installed ONNX has version {self.spec.version} of {self.name}, not {self.version}")
        return samples(self.spec)

    @cached_property
    def old(self) -> OpSchema | None:
        """The previous version, if the installed ONNX has it."""
        return _installed(self.name, self.previous.version) if self.previous else None

    @property
    def new_attributes(self) -> list[Attribute]:
        return [each for each in self.spec.attributes if self.old and each.name not in self.old.attributes]

    @property
    def old_types(self) -> list[str]:
        return _allowed(self.old) if self.old else []

    @property
    def new_types(self) -> list[str]:
        wanted = [ONNX_TYPES[name] for name in self.spec.types[self.spec.main_type]]
        return [text for text in wanted if self.old and text not in self.old_types]

    @cached_property
    def incompatibility(self) -> str | None:
        """Why a node of the previous version is not, as it stands, a node of this one that gives the same values."""
        if not self.old:
            return "the installed ONNX does not have its previous version to compare with"
        old = schemas.signature(self.old)
        if (len(old.inputs), len(old.outputs)) != (len(self.spec.inputs), len(self.spec.outputs)):
            return "the new version has other inputs or outputs"
        if not _attributes(old) <= _attributes(self.spec) or any(each.required for each in self.new_attributes):
            return "the new version removes, changes or requires an attribute"
        if not set(old.types[old.main_type]) <= set(self.spec.types[self.spec.main_type]):
            return "the new version drops a type"
        names = {each.name for each in self.new_attributes}
        shared = [s for s in self.samples if not names & set(s.attributes) and s.type in old.types[old.main_type]]
        if not shared or not all(
            agree(each.outputs, evaluate(old, each)) for each in shared + stretched(self.spec, shared)
        ):
            return "the new version gives other values"
        return None


def _with_whole_definition(spec: OpSpec) -> OpSpec:
    """A body that ONNX builds from a node's attributes and types is known here only for one of them."""
    if spec.definition_source == "user":
        return spec.model_copy(update={"standard": False})
    if (schema := _installed(spec.name, spec.version)) and schema.has_function:  # type: ignore[attr-defined]
        return spec
    text = catalog.entry(spec).get(catalog.DEFINITION)
    return spec.model_copy(update={"definition": text, "definition_source": "catalog" if text else None})


def _says_the_same(spec: OpSpec, schema: Schema) -> bool:
    wanted = list(parse(spec.definition or "").node)
    bodies = []
    for text in re.findall(r'(?s)R"ONNX\(\s*\{?(.*?)\}?\s*\)ONNX"', schema.text + schema.helpers):
        with suppress(onnx.parser.ParseError):
            bodies.append(list(onnx.parser.parse_function(f"f () => () {{ {text} }}").node))
    if not (installed := _installed(spec.name, schema.version)):
        return wanted in bodies
    bodies += [list(installed.function_body.node)] if installed.has_function else []  # type: ignore[attr-defined]
    types = {ONNX_TYPES[name] for name in spec.types[spec.main_type]}
    same_attributes = _attributes(spec) == _attributes(schemas.signature(installed))
    return wanted in bodies and same_attributes and types <= set(_allowed(installed))


def _attributes(spec: OpSpec) -> set[tuple[str, str, str]]:
    return {(each.name, each.type, repr(each.default)) for each in spec.attributes}


def _allowed(schema: OpSchema) -> list[str]:
    main = schemas.signature(schema).main_type
    return next(
        (list(each.allowed_type_strs) for each in schema.type_constraints if each.type_param_str == main), [main]
    )


def _installed(name: str, version: int) -> OpSchema | None:
    return next((each for each in schemas.history().get(name, []) if each.since_version == version), None)
