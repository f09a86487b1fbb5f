"""The op's reference implementation, and its entries in the list of them."""

import keyword
import re
import tomllib
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx

from ...drafts.table import NoDraft
from ...errors import Blocked
from ...spec import FLOATS
from ..checkout.formatting import ruff_findings, ruff_format
from ..checkout.project import PLACEHOLDER
from ..checkout.tree import Edits, Tree
from .change import Change
from .python import HEADER, with_imports
from .render import TAKEN, py_array, py_names, render

NUMPY: dict[str, dict[str, str]] = tomllib.loads(Path(__file__).with_name("numpy.toml").read_text())
GIVEN_BY_THE_DEFINITION = r"A002|ARG002|E741|F841|N803|PLR09\d\d|PLR0124"
CONSTANTS = {"value_float": "float32", "value_floats": "float32", "value_int": "int64", "value_ints": "int64"}


def faults(change: Change, tree: Tree) -> list[str]:
    op = change.op(tree)
    if not (path := op.reference()):
        is_function = not change.writes_schema and (schema := change.schema(tree)) and schema.has_body
        if is_function and not op.listed()[0] and not change.spec.definition:
            return []  # ONNX evaluates the body
        return [f"There is no class {op.name} in onnx/reference/ops/op_{op.stem}.py."]
    code, (imported, exported) = tree.code(path), op.listed()
    found = [f"The reference in {path} is a placeholder."] * (PLACEHOLDER in code)
    for name in re.findall(rf"(?m)^class ({op.classes})", code):
        is_needed = change.writes_schema or not imported or name in imported
        if is_needed and imported.count(name) != 1:
            found.append(f"{op.reference_list} must import {name} once, and does so {imported.count(name)} times.")
        if (
            is_needed
            and change.writes_schema
            and "__all__" in tree.code(op.reference_list)
            and exported.count(name) != 1
        ):
            found.append(f"__all__ in {op.reference_list} must hold {name} once.")
    unread = [each.name for each in change.new_attributes if not re.search(rf"\b{each.name}\b", code)]
    return found + [f"{path} does not take the new attribute {name}." for name in unread]


def draft(change: Change, tree: Tree, placeholder: bool = False) -> Edits:
    op, name, version = change.op(tree), change.name, change.version
    path = op.reference() or f"onnx/reference/ops/op_{op.stem}.py"
    if PLACEHOLDER in tree.code(path):
        tree = tree.with_edits({path: change.base.read(path)})
        op = change.op(tree)
    if op.reference() and change.previous and f"class {name}_{version}(" not in tree.code(path):
        text = _versioned(change, tree.read(path), _class(change, f"{name}_{version}", placeholder))
    elif op.reference():
        text = tree.read(path)
    else:
        code = _class(change, name, placeholder)
        text = with_imports(f"{tree.read(path) or HEADER}\n\n{code}", code)
    listing = _listed(tree.read(op.reference_list), path, re.findall(rf"(?m)^class ({op.classes})", text))
    return {path: _excused(tree, path, ruff_format(tree, path, text)), op.reference_list: listing}


def _excused(tree: Tree, path: str, text: str) -> str:
    """The definition fixes an attribute's name and the body's length, whatever ONNX's linter thinks of them."""
    lines, codes = text.split("\n"), defaultdict(set)
    with suppress(Blocked):
        for each in ruff_findings(tree, path, text):
            if re.fullmatch(GIVEN_BY_THE_DEFINITION, each["code"] or ""):
                codes[each["noqa_row"] - 1].add(each["code"])
    for row, found in codes.items():
        lines[row] += f"  # noqa: {', '.join(sorted(found))}"
    return "\n".join(lines)


def _versioned(change: Change, text: str, code: str) -> str:
    """ONNX picks among classes by their suffix, and takes the one with none for the newest."""
    assert change.previous
    name = change.name
    if plain := re.search(rf'(?m)^class {name}(\(.*\):\n(?: +"""(?s:.*?)"""\n\n?)?)', text):
        numbered = [int(each) for each in re.findall(rf"(?m)^class {name}_(\d+)\(", text)]
        if (
            len(re.findall(rf"(?<![\"'\w]){name}\b(?![\"'])", re.sub("#.*", "", text))) > 1
            or change.previous.version in numbered
        ):
            raise NoDraft(f"the class {name} is not simply the previous version's")
        since = change.previous.version if numbered else 1
        # A suffix also picks the schema that gives the class its attributes.
        pin = f'    op_schema = onnx.defs.get_schema("{name}", {change.previous.version})\n\n'
        pin = pin if since != change.previous.version else ""
        text = f"{text[: plain.start()]}class {name}_{since}{plain[1]}{pin}{text[plain.end() :]}"
        code = f"{code}\n\nclass {name}({name}_{change.version}):\n    pass\n"
        text = with_imports(text, pin)
    return with_imports(f"{text.rstrip()}\n\n\n{code}", code)


def _class(change: Change, name: str, placeholder: bool) -> str:
    spec = change.spec
    context = {"name": name, "spec": spec, "version": change.version, "placeholder": placeholder and PLACEHOLDER}
    if placeholder:
        return render("reference.py", **context)
    function, attributes = change.function, [each.name for each in spec.attributes]
    if awkward := [each for each in attributes if keyword.iskeyword(each) or each in ("np", "onnx", "self")]:
        raise NoDraft(f"Python cannot take an attribute named {awkward[0]} as an argument")
    values = [*function.input, *(output for node in function.node for output in node.output)]
    names = py_names(values, {*attributes, *TAKEN, "body", "inputs", "attributes", "attribute", "value", "evaluator"})
    parameters = [*(names[each] for each in function.input), *(f"{each}=None" for each in attributes)]
    table = NUMPY["any"] | (NUMPY["floats"] if set(spec.types[spec.main_type]) <= set(FLOATS) else {})
    lines = [_line(node, names, table) for node in function.node]
    lines.append(f"return ({', '.join(f'np.asarray({names[each]})' for each in function.output)},)")
    names |= {port.name: names[each] for port, each in zip(spec.inputs, function.input, strict=True)}
    return render("reference.py", parameters=parameters, names=names, lines=all(lines) and lines, **context)


def _line(node: onnx.NodeProto, names: dict[str, str], table: dict[str, str]) -> str | None:
    target, form = names[node.output[0]], table.get(node.op_type, "")
    if not node.input and len(node.attribute) == 1:
        (value,) = node.attribute
        if value.ref_attr_name:
            kind = CONSTANTS.get(value.name)
            return kind and f"{target} = np.array({value.ref_attr_name}, dtype=np.{kind})"
        held = onnx.helper.get_attribute_value(value)
        if value.name in CONSTANTS:
            return f"{target} = {py_array(np.array(held, CONSTANTS[value.name]))}"
        if value.name == "value" and (array := onnx.numpy_helper.to_array(held)).dtype.kind in "fiub":
            return f"{target} = {py_array(array)}"
    if node.attribute or not form or len(set(re.findall(r"\{\d\}", form))) != len(node.input):
        return None
    return f"{target} = {form.format(*(names[each] for each in node.input))}"


def _listed(text: str, path: str, classes: list[str]) -> str:
    module = path.removesuffix(".py").replace("/", ".")
    imports = list(re.finditer(r"(?m)^from (onnx\.reference\.ops\.op_\w+) import (\([^)]*\)|.*)\n", text))
    if not imports:
        raise NoDraft("the list of reference implementations imports none")
    own = next((each for each in imports if each[1] == module), None)
    stem = classes[0].partition("_")[0]
    others = [name for name in re.findall(r"\w+", own[2]) if name.partition("_")[0] != stem] if own else []
    start = own.start() if own else next((each.start() for each in imports if each[1] > module), imports[-1].end())
    line = f"from {module} import {', '.join(sorted({*others, *classes}, key=_natural))}\n"
    text = text[:start] + line + text[own.end() if own else start :]
    for name in classes:
        entries = list(re.finditer(r'(?m)^    "([A-Z]\w*)",\n', text[: text.find("\n]") + 1]))
        if entries and name not in [each[1] for each in entries]:
            earlier = [each for each in entries if _natural(each[1]) < _natural(name)]
            at = max(earlier, key=lambda each: _natural(each[1])).end() if earlier else entries[0].start()
            text = f'{text[:at]}    "{name}",\n{text[at:]}'
    return text


def _natural(name: str) -> tuple[str, int]:
    stem, _, version = name.partition("_")
    return stem, int(version) if version.isdecimal() else 0
