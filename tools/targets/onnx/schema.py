"""The schema and its registration. For a new version, the previous schema moves to old.cc unchanged."""

import re
from contextlib import suppress
from typing import Any

import onnx
from onnx.defs import OpSchema

from ...drafts.table import NoDraft
from ...spec import FLOATS
from ..checkout.project import PLACEHOLDER
from ..checkout.tree import Edits, Tree
from . import cpp
from .change import ONNX_TYPES, Change
from .parts import SETS, Schema, helpers_in
from .render import render

DOCS = "onnx/defs/doc_strings"
SAME_AS_INPUT = "propagateShapeAndTypeFromFirstInput"
LICENCE = "// Copyright (c) ONNX Project Contributors\n//\n// SPDX-License-Identifier: Apache-2.0\n\n"


def faults(change: Change, tree: Tree) -> list[str]:
    op, name, version = change.op(tree), change.name, change.version
    schemas, schema = op.schemas(), change.schema(tree)
    versions = [each.version for each in schemas]
    found = [] if schema else [f"There is no ONNX_OPERATOR_SET_SCHEMA({name}, {version}, ...) in onnx/defs/*/defs.cc."]
    for each in sorted({*versions, version}):
        if versions.count(each) > 1:
            found.append(f"{name}-{each} is defined {versions.count(each)} times.")
        if (counts := [listed.count(each) for listed in op.registrations()]) != [1, 1]:
            found.append(
                f"{SETS} must declare {name}-{each} once and list it once in OpSet_Onnx_ver{each}; "
                f"it declares it {counts[0]} and lists it {counts[1]} times."
            )
    for before in change.op(change.base).schemas() if change.previous else ():
        after = next((each for each in schemas if each.version == before.version), None)
        if not after or after.text.split() != before.text.split() or not after.path.endswith("/old.cc"):
            found.append(f"{name}-{before.version} is released: it belongs in old.cc, unchanged.")
    return found + (_flaws(change, schema) if schema else [])


def _flaws(change: Change, schema: Schema) -> list[str]:
    spec, code, label = change.spec, schema.text + schema.helpers, f"{change.name}-{change.version}"
    found = []
    if not schema.has_inference and (change.writes_schema or spec.elementwise or not schema.has_body):
        found.append(f"{label} has no TypeAndShapeInferenceFunction.")
    if PLACEHOLDER in code:
        found.append(f"The inference of {label} is a placeholder.")
    if not change.writes_schema:
        return found
    if re.search(r"(InferenceFunction|BodyBuilder)\s*\(\s*\[", schema.text):
        found.append(f"{label} is given a lambda. Use a named function.")
    if spec.definition_source == "user" and not schema.has_body:
        found.append(f"{label} has a definition, so it needs a function body.")
    names = [each.name for each in spec.attributes]
    return found + [f'{label} has no .Attr("{n}", ...).' for n in names if not re.search(rf'Attr\(\s*"{n}"', code)]


def draft(change: Change, tree: Tree, placeholder: bool = False) -> Edits:
    start, schema = tree, change.schema(tree)
    if schema and PLACEHOLDER in schema.helpers and not placeholder:
        text = tree.read(schema.path)
        own = [item for item in cpp.used_by([schema.item], helpers_in(text)) if item.name.startswith(change.name)]
        tree, schema = tree.with_edits({schema.path: cpp.without(text, [schema.item, *own])}), None
    if not schema:
        tree = _with_schema(change, retired(change, tree), placeholder)
    elif not schema.has_inference and _inference(change) == SAME_AS_INPUT:
        text = tree.read(schema.path)
        end = cpp.masked(text).rindex(")", 0, schema.item.end)
        call = f"\n        .TypeAndShapeInferenceFunction({SAME_AS_INPUT})"
        tree = tree.with_edits({schema.path: text[:end].rstrip() + call + text[end:]})
    for version in {change.version, *(each.version for each in change.op(tree).schemas())}:
        tree = _registered(change, tree, version)
    return {path: text for path, text in tree.edits.items() if text != start.read(path)}


def _registered(change: Change, tree: Tree, version: int) -> Tree:
    text, (declared, listed) = tree.read(SETS), change.op(tree).registrations()
    entry = f"ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME(Onnx, {version}, {change.name})"
    if not (opset := re.search(rf"(?m)^class OpSet_Onnx_ver{version}\b", tree.code(SETS))):
        raise NoDraft(f"{SETS} has no class for opset {version}")
    if version not in listed:
        end = cpp.closing(text, text.index("{", text.index("ForEachSchema", opset.start())))
        text = f"{text[:end].rstrip()}\n    fn(GetOpSchema<{entry}>());\n  {text[end:]}"
    if version not in declared:
        others = list(re.finditer(rf"(?m)^class \w+\(Onnx, {version}, \w+\);\n|^// Forward .* {version}\n", text))
        at = others[-1].end() if others else opset.start()
        text = f"{text[:at]}class {entry};\n{text[at:]}"
    return tree.with_edits({SETS: text})


def retired(change: Change, tree: Tree) -> Tree:
    """Helpers that only the old schema uses go with it. Those that stay in use go to utils.h, so none is copied."""
    previous = next(
        (s for s in change.op(tree).schemas() if change.previous and s.version == change.previous.version), None
    )
    if not previous or previous.path.endswith("/old.cc"):
        return tree
    folder, text = previous.path.rpartition("/")[0], tree.read(previous.path)
    old_path, header = f"{folder}/old.cc", f"{folder}/utils.h"
    in_reach = re.findall(r"(?m)^extern [^;]*?(\w+)\([^()]*\);", tree.code(old_path))
    helpers = [item for item in helpers_in(text) if item.name not in in_reach]
    used = cpp.used_by([previous.item], helpers)
    kept = [item for item in cpp.items(text) if item not in used and item != previous.item]
    inherited = [item for item in used if item.name == _inherited_inference(change)]
    shared = [item for item in used if item in [*inherited, *cpp.used_by(kept + inherited, helpers)]]
    if not tree.exists(old_path):
        raise NoDraft(f"{folder} has no old.cc yet")
    rivals = [old_path, *tree.glob(f"{folder}/utils.*"), *tree.find(re.escape(header), "onnx/**/*.cc")]
    for path in set(rivals) - {previous.path}:
        moving = {item.name for item in (used if path == old_path else shared)}
        if clash := moving & {item.name for item in helpers_in(tree.read(path))}:
            raise NoDraft(f"the previous schema's helper {min(clash)} has a namesake in {path}")

    def source(items: list[cpp.Item]) -> str:
        return "\n\n".join(text[item.start : item.end] for item in items)

    moved = source([*(item for item in used if item not in shared), previous.item])
    edits = {
        previous.path: cpp.without(text, [*used, previous.item]),
        old_path: cpp.in_namespace(tree.read(old_path), moved),
    }
    for include in _includes(tree, text, moved):
        edits[old_path] = cpp.with_include(edits[old_path], include)
    if shared:
        inline = "\n\n".join(_inline(text[item.start : item.end]) for item in shared)
        edits[header] = tree.read(header) or f'{LICENCE}#pragma once\n\n#include "onnx/defs/schema.h"\n'
        edits[header] += f"\nnamespace ONNX_NAMESPACE {{\n\n{inline}\n\n}} // namespace ONNX_NAMESPACE\n"
        for include in [each for each in _includes(tree, text, inline) if header not in each]:
            edits[header] = cpp.with_include(edits[header], include)
        for path in (previous.path, old_path):
            edits[path] = cpp.with_include(edits[path], f'"{header}"')
    return tree.with_edits(edits)


def _includes(tree: Tree, text: str, code: str) -> list[str]:
    """Those of the file `text` that `code` draws on. The rest of the standard library comes with schema.h."""
    words = set(re.findall(r"\w+", cpp.masked(code)))

    def offers(include: str) -> set[str]:
        header = tree.code(include.strip('"')) if include[0] == '"' else ""
        named = re.findall(r"(?m)^(?:class|struct|#define) (\w+)", header)
        return {include.strip("<>"), *named, *(item.name for item in helpers_in(header))}

    return [include for include in re.findall(r"(?m)^#include (\S+)", text) if offers(include) & words]


def _inline(declaration: str) -> str:
    start = re.match(r"\s*(?:template\s*<[^{;]*?>\s*)?((?:static\s+|inline\s+)*)", cpp.masked(declaration))
    assert start
    is_type = re.match(r"(struct|class|enum|using|typedef)\b", declaration[start.end() :])
    return declaration if is_type else f"{declaration[: start.start(1)]}inline {declaration[start.end(1) :]}"


def _inherited_inference(change: Change) -> str | None:
    """The previous version's named function, while the new one has the same inputs and outputs."""
    named = change.previous and re.search(r"TypeAndShapeInferenceFunction\(\s*([\w:]+)\s*\)", change.previous.text)
    return named[1] if named and change.spec.elementwise and not change.incompatibility else None


def _inference(change: Change) -> str:
    spec = change.spec
    if spec.elementwise and len(spec.inputs) == len(spec.outputs) == 1 and spec.inputs[0].type == spec.outputs[0].type:
        return _inherited_inference(change) or SAME_AS_INPUT
    return _inherited_inference(change) or f"{_prefix(change)}ShapeInference"


def _prefix(change: Change) -> str:
    return f"{change.name}Ver{change.version}" if change.previous else change.name


def _with_schema(change: Change, tree: Tree, placeholder: bool) -> Tree:
    spec, name = change.spec, change.name
    body = _body(change) if spec.definition and not placeholder else None
    by_rule = spec.elementwise and (spec.broadcasts or len(spec.inputs) == 1)
    if not (body or by_rule or placeholder):
        raise NoDraft(f"{name} has no definition to infer its shapes from")
    own = f"{_prefix(change)}ShapeInference"
    inference = own if placeholder else _inference(change)
    folder = (
        change.previous.path.rpartition("/")[0]
        if change.previous
        else f"onnx/defs/{'math' if spec.elementwise else 'nn'}"
    )
    path = f"{folder}/defs.cc"
    tree, doc, local_doc = _with_doc(change, tree)
    schema = render(
        "schema.cc",
        spec=spec,
        version=change.version,
        doc=doc,
        local_doc=local_doc,
        body=body,
        builder=f"Build{_prefix(change)}FunctionBody",
        inference=inference,
        own_inference=own,
        placeholder=placeholder and PLACEHOLDER,
        input_types=[port.type for port in spec.inputs],
        about=_descriptions(change),
        deterministic=body
        and "SetNodeDeterminism" in tree.code("onnx/defs/schema.h")
        and not re.search(r"Random|Bernoulli|Dropout|Multinomial", body),
        **_types(change),
    )
    text = cpp.in_namespace(tree.read(path), schema)
    needs = {
        "FunctionBuilder": "onnx/defs/function.h",
        "kDoc_": f"{DOCS}.h",
        "InferShapeFor": "onnx/shape_inference/implementation.h",
    }
    for header in [header for word, header in needs.items() if word in schema]:
        text = cpp.with_include(text, f'"{header}"')
    return tree.with_edits({path: text})


def _body(change: Change) -> str:
    """As its author wrote it, which keeps every digit and line break."""
    text, nodes = change.spec.definition or "", list(change.function.node)
    for opening in re.finditer(r"\{", text):
        lines = re.sub(r"(?m)^\s*#.*$", "", text[opening.end() : text.rindex("}")]).splitlines()
        body = "\n".join(line.strip() for line in lines if line.strip())
        with suppress(onnx.parser.ParseError, ValueError):
            if list(onnx.parser.parse_function(f"f () => () {{\n{body}\n}}").node) == nodes and ')ONNX"' not in body:
                return body
    raise NoDraft("the definition's text cannot stand in a C++ string")


def _with_doc(change: Change, tree: Tree) -> tuple[Tree, str, str | None]:
    """The name of the schema's doc text, and that text unless it went into the tree's shared file."""
    spec = change.spec
    kept = change.previous and re.search(r"SetDoc\(\s*(kDoc_\w+)\s*\)", change.previous.text)
    if kept and not spec.doc.strip() and not change.new_attributes and not change.incompatibility:
        return tree, kept[1], None
    prose = spec.doc.strip() or ((change.old.doc or "").strip() if change.old and not change.incompatibility else "")
    prose = prose or f"{spec.name} computes what its function body says."
    prose = re.sub(r"[\x00-\x09\x0b-\x1f]| +$", "", prose.replace("\t", " "), flags=re.M).replace(')DOC"', ') DOC"')
    literal, source, header = f'R"DOC(\n{prose}\n)DOC"', tree.read(f"{DOCS}.cc"), tree.read(f"{DOCS}.h")
    if not ("\n#else\n" in source and "\n#endif\n" in source):
        return tree, f"{spec.name}_ver{change.version}_doc", literal
    name = f"kDoc_{spec.name}_ver{change.version}"
    if not re.search(rf"\b{name}\b", tree.code(f"{DOCS}.h")):
        full, _, empty = source.rpartition("\n#else\n")
        empty, _, end = empty.rpartition("\n#endif\n")
        source = f'{full}\n\nconst char {name}[] = {literal};\n#else\n{empty}\nconst char {name}[] = "";\n#endif\n{end}'
        close = cpp.masked(header).rindex("}")
        header = f"{header[:close]}extern const char {name}[];\n{header[close:]}"
    return tree.with_edits({f"{DOCS}.cc": source, f"{DOCS}.h": header}), name, None


def _descriptions(change: Change) -> dict[Any, str]:
    """The previous version's words where there are any. A definition has none for its inputs and attributes."""
    spec, old = change.spec, change.old
    about: dict[Any, str] = {}
    for each in spec.attributes:
        before = old.attributes[each.name].description if old and each.name in old.attributes else ""
        about[each.name] = each.doc or before or f"The value of {each.name} in the operator's definition."
    for kind, ports, olds in (
        ("Input", spec.inputs, old and old.inputs),
        ("Output", spec.outputs, old and old.outputs),
    ):
        for index, port in enumerate(ports):
            previous = olds[index] if olds and index < len(olds) else None
            about[kind, index] = previous.description if previous else f"{kind} tensor"
            category = previous.differentiation_category if previous else OpSchema.DifferentiationCategory.Unknown
            is_real = set(spec.types[port.type]) & set(FLOATS)
            about[kind, index, "gradient"] = category.name if is_real else "NonDifferentiable"  # type: ignore[attr-defined]
    return about


def _types(change: Change) -> dict[str, Any]:
    """A type variable that allows one type is written as that type, as ONNX's schemas do."""
    spec, constraints, fixed = change.spec, {}, {}
    for variable, names in spec.types.items():
        allowed = [ONNX_TYPES[name] for name in names]
        if variable == spec.main_type:  # the types that opwright cannot feed, such as float8, stay
            allowed += [text for text in change.old_types if text not in ONNX_TYPES.values()]
        if len(allowed) == 1 and not variable[0].isupper():
            fixed[variable] = allowed[0]
        elif set(allowed) == {ONNX_TYPES[name] for name in FLOATS}:
            constraints[variable] = "OpSchema::all_float_types_ir4()", "float"
        else:
            listed = ", ".join(f'"{text}"' for text in allowed)
            constraints[variable] = f"{{{listed}}}", "float" if set(names) <= set(FLOATS) else "the listed"
    return {"constraints": constraints, "fixed": fixed}
