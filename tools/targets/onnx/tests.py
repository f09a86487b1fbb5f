"""The op's node, shape-inference and converter tests. What they expect comes from the definition, not from the code."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import onnx

from ...drafts.table import NoDraft
from ...frameworks.onnx.expand import expand
from ...frameworks.onnx.models import inferred, type_of
from ..checkout.tree import Edits, Tree
from . import opset
from .change import ONNX_TYPES, Change
from .parts import NODE_TESTS
from .python import HEADER, with_imports, with_methods
from .render import py_literal, py_names, render
from .samples import Sample, model_of

INFERENCE, CONVERTER = "shape_inference_test.py", "version_converter/automatic_{}_test.py"
Shapes = Sequence[Sequence[int | str]]


class Text(NamedTuple):
    """The pieces of a one-node model in ONNX's text syntax."""

    ir_version: int
    inputs: str
    outputs: str
    call: str


def missing(change: Change, tree: Tree) -> dict[str, str]:
    """A fault for each kind of test that is missing. A new version needs more than the previous one had."""
    now, before, name = change.op(tree), change.op(change.base), change.name
    path, upgrades = now.node_tests(), now.tests(CONVERTER.format("upgrade"))
    is_excused = any(f'"{name}"' in tree.code(each) for each in upgrades)  # the converter cannot take sequences
    if change.previous:
        has = {
            "node": bool(path) and tree.read(path or "") != change.base.read(path or ""),
            "inference": now.inference_tests() > before.inference_tests(),
            "upgrade": now.converter_tests() > before.converter_tests(),
            "downgrade": now.converter_tests("downgrade") > before.converter_tests("downgrade"),
        }
    else:
        has = {
            "node": bool(path),
            "inference": bool(now.inference_tests()),
            "upgrade": is_excused,
            "downgrade": not change.writes_schema or bool(now.converter_tests("downgrade")),
        }
    places = {"node": f"{NODE_TESTS}/", "inference": INFERENCE} | {
        k: CONVERTER.format(k) for k in ("upgrade", "downgrade")
    }
    return {kind: f"{name}-{change.version} has no {kind} test in {places[kind]}." for kind in has if not has[kind]}


def faults(change: Change, tree: Tree) -> list[str]:
    return list(missing(change, tree).values())


def draft(change: Change, tree: Tree) -> Edits:
    op, edits = change.op(tree), {}
    for kind in missing(change, tree):
        if kind == "node":
            path = op.node_tests() or f"{NODE_TESTS}/{change.name.lower()}.py"
            edits[path] = _node_tests(change, tree.read(path))
            continue
        name = INFERENCE if kind == "inference" else CONVERTER.format(kind)
        if not (paths := op.tests(name)):
            raise NoDraft(f"the checkout has no {name}")
        text = tree.read(paths[0])
        methods = {"inference": _inference_tests, "upgrade": _upgrade_test, "downgrade": _downgrade_tests}[kind](change)
        if doubled := [each for each in re.findall(r"def (\w+)", methods) if f"def {each}(" in tree.code(paths[0])]:
            raise NoDraft(f"{paths[0]} has another test named {doubled[0]}")
        owner = "TestShapeInference" if kind == "inference" else f"TestAutomatic{kind.title()}"
        edits[paths[0]] = with_methods(text, owner, methods, before="test_ops_tested")
    return edits


def _stem(change: Change) -> str:
    return change.name.lower() + (f"_opset{change.version}" if change.previous else "")


def _node_tests(change: Change, text: str) -> str:
    # ONNX compares to three digits, which is finer than a 16-bit float's rounding over several steps.
    samples = [each for each in change.samples if not each.type.endswith("float16")] or change.samples[:1]
    inputs, outputs = _ports(change)
    names = list(py_names([*inputs, *outputs], set()).values())
    methods = render(
        "node_tests.py",
        op=change.name,
        samples=samples,
        names=[re.sub(r"\W", "_", f"{_stem(change)}_{each.label}".rstrip("_"), flags=re.ASCII) for each in samples],
        inputs=names[: len(inputs)],
        outputs=names[len(inputs) :],
    )
    if re.search(r"(?m)^class \w+\(Base\):", text):
        return with_methods(text, re.findall(rf"(?mi)^class ({change.name})\(|$", text)[0] or r"\w+", methods)
    stub = f"{text or HEADER}\n\nclass {change.name}(Base):\n    pass\n"
    return with_methods(with_imports(stub, stub), change.name, methods).replace("(Base):\n    pass\n\n", "(Base):\n")


def _inference_tests(change: Change) -> str:
    plain, spec = change.samples[0], change.spec
    by_label = {each.label: each for each in change.samples}
    wanted = {"shape": plain} | {key: by_label[key] for key in ("float16", "broadcast") if key in by_label}
    wanted |= {
        each.label: each for each in change.samples if each.attributes != plain.attributes and not spec.elementwise
    }
    cases = [(label, _text(change, each), _inferred(change, each)) for label, each in wanted.items()]
    if spec.elementwise:
        symbolic = [["N", *value.shape[1:]] for value in plain.inputs]
        expected = [(name, dtype, symbolic[0]) for name, dtype, _ in _inferred(change, plain)]
        cases.append(("symbolic_dimension", _text(change, plain, symbolic), expected))
    if spec.broadcasts:
        cases.append(("mismatched_shapes_fail", _text(change, plain, [[2 + i] for i in range(len(plain.inputs))]), []))
    return render("inference_tests.py", op=change.name, stem=_stem(change), version=change.version, cases=cases)


def _upgrade_test(change: Change) -> str:
    return render(
        "upgrade_test.py",
        op=change.name,
        suffix=f"_{change.version - 1}_to_{change.version}" if change.previous else "",
        since=change.version - 1 if change.previous else change.version,
        sample=change.samples[0],
    )


def _downgrade_tests(change: Change) -> str:
    plain, new = change.samples[0], {each.name: each.default for each in change.new_attributes}
    if change.previous and change.incompatibility:
        raise NoDraft(f"its converter tests depend on its adapters: {change.incompatibility}")
    cases = [("" if change.previous else "_fails", _text(change, plain), bool(change.previous))]
    if new:
        cases.append(("_explicit_default", _text(change, plain._replace(attributes=plain.attributes | new)), True))
    for each in change.samples:
        if new.keys() & each.attributes.keys() or ONNX_TYPES[each.type] in change.new_types:
            cases.append((re.sub(r"\W", "_", f"_{each.label}_fails"), _text(change, each), False))
    return render("downgrade_tests.py", op=change.name, version=change.version, cases=cases)


def _ports(change: Change) -> tuple[list[str], list[str]]:
    node = model_of(change.spec, change.samples[0]).graph.node[0]
    plain = [
        [name if re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) else f"v{side}{i}" for i, name in enumerate(names)]
        for side, names in enumerate((node.input, node.output))
    ]
    return plain[0], plain[1]


def _inferred(change: Change, sample: Sample) -> list[tuple[str, str, list[Any]]]:
    """What ONNX can know of the outputs from the shapes alone."""
    model = model_of(change.spec, sample)
    outputs = inferred(model if change.spec.standard else expand(change.spec, model)).graph.output
    shapes = [[d.dim_value if d.HasField("dim_value") else None for d in o.type.tensor_type.shape.dim] for o in outputs]
    known = [shape if o.type.tensor_type.HasField("shape") else None for o, shape in zip(outputs, shapes, strict=True)]
    if change.spec.elementwise:
        known = [list(value.shape) for value in sample.outputs]
    return list(zip(_ports(change)[1], [type_of(each).name for each in outputs], known, strict=True))  # type: ignore[arg-type]


def _text(change: Change, sample: Sample, shapes: Shapes = ()) -> Text:
    def typed(names: list[str], values: list[Any], sizes: Shapes = ()) -> str:
        sizes = sizes or [value.shape for value in values]
        kinds = [ONNX_TYPES[value.dtype.name][len("tensor(") : -1] for value in values]
        dims = [f"[{', '.join(map(str, size))}]" if size else "" for size in sizes]
        return ", ".join(f"{kind}{dim} {name}" for kind, dim, name in zip(kinds, dims, names, strict=True))

    inputs, outputs = _ports(change)
    attributes = ", ".join(f"{name} = {py_literal(value)}" for name, value in sample.attributes.items())
    if re.search(r'\\|"""', attributes):
        raise NoDraft("an attribute's value cannot stand in a test's text")
    call = f"{', '.join(outputs)} = {change.name} {f'<{attributes}> ' if attributes else ''}({', '.join(inputs)})"
    rows = opset.ROW.findall(change.base.code(opset.HELPER))
    ir_version = int(rows[-1][2]) if rows else onnx.IR_VERSION
    return Text(ir_version, typed(inputs, sample.inputs, shapes), typed(outputs, sample.outputs), call)
