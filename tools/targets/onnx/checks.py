"""What can be checked in a checkout of ONNX with no build: the reference's values, and lint."""

import secrets
import shutil
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
from google.protobuf.message import DecodeError

from ...cases import Array
from ...drafts.table import NoDraft
from ...errors import Blocked
from ...logs import errors_in
from ...report import Check
from ...workspace import sandbox
from ..checkout.formatting import CPP, ruff_findings
from ..checkout.tree import Tree
from . import run_reference
from .change import Change
from .samples import SHAPES, Sample, agree, model_of, samples, stretched

VALUES = "values against the definition"


def reference_values(change: Change, tree: Tree) -> list[Check]:
    """On inputs that are drawn afresh each time, in the sandbox, which never sees what is expected."""
    path = change.op(tree).reference()
    if not path or not (change.writes_schema or tree.read(path) != change.base.read(path)):
        return []
    try:
        cases = change.samples + [each for each in stretched(change.spec, change.samples) if _is_modest(each)]
        for shapes in (SHAPES, SHAPES[::-1], [(5, 7, 7), *SHAPES], [(), *SHAPES]):
            cases += samples(change.spec, secrets.randbits(31), shapes)
        with TemporaryDirectory() as folder:
            return [_compare(change, tree.read(path), cases, Path(folder))]
    except (NoDraft, Blocked) as cause:
        return [Check(name=VALUES, result="blocked", detail=str(cause))]


def _is_modest(sample: Sample) -> bool:
    """At larger inputs, two right formulas may round too differently to compare."""
    return all(abs(value.astype(float)).max(initial=0) < 20 for value in sample.inputs)


def _compare(change: Change, source: str, cases: list[Sample], folder: Path) -> Check:
    shutil.copyfile(run_reference.__file__, folder / "run.py")
    (folder / "reference.py").write_text(source, encoding="utf-8", errors="surrogateescape")
    (folder / "definition").write_text(change.spec.definition or "", encoding="utf-8")
    for number, case in enumerate(cases):
        model = model_of(change.spec, case._replace(attributes=change.spec.defaults | case.attributes))
        model.graph.node[0].domain = "checked"
        model.opset_import.add(domain="checked", version=1)
        model.graph.initializer.extend(map(onnx.numpy_helper.from_array, case.inputs, model.graph.node[0].input))
        del model.graph.input[:]
        onnx.save(model, folder / f"{number}.onnx")
    outcome = sandbox.run([sys.executable, "run.py", change.name, str(change.version)], sandbox.Policy(folder))
    if outcome.returncode == run_reference.NEEDS_THE_TREE:
        raise Blocked(f"it imports what the installed ONNX lacks: {outcome.output.strip()[-200:]}")
    if not outcome.ok:
        return Check(name=VALUES, result="failed", detail=outcome.stopped or errors_in(outcome.output, 3000))
    for number, case in enumerate(cases):
        if not agree(case.outputs, actual := _outputs(folder / f"{number}.out")):
            detail = f"For {case.inputs} with {case.attributes} the definition gives {case.outputs}, not {actual}."
            return Check(name=VALUES, result="failed", detail=" ".join(detail.split())[:3000])
    return Check(name=VALUES, result="passed", detail="on fresh inputs, for each type and attribute")


def _outputs(path: Path) -> list[Array] | None:
    try:
        held = None if path.is_symlink() else onnx.GraphProto.FromString(path.read_bytes())
        return held and [onnx.numpy_helper.to_array(tensor) for tensor in held.initializer]
    except (OSError, DecodeError, ValueError, TypeError):
        return None


def lint(base: Tree, tree: Tree, patterns: tuple[str, ...]) -> list[Check]:
    """ruff with the tree's own rules, and its rule on the namespace. Only what the branch adds counts."""
    changed = [path for path in tree.glob(*patterns) if tree.read(path) != base.read(path)]
    found = []
    try:
        for path in changed:
            if new := _findings(tree, path):
                found += [f"{path}: {finding}" for finding in new - _findings(base, path)]
    except Blocked as cause:
        return [Check(name="lint", result="blocked", detail=str(cause))]
    return [Check(name="lint", result="failed" if found else "passed", detail="\n".join(found[:20]))] if changed else []


def _findings(tree: Tree, path: str) -> Counter[str]:
    if path.endswith(CPP):
        lines = tree.read(path).splitlines()
        return Counter(
            "write ONNX_NAMESPACE, not onnx" for line in lines if "namespace onnx" in line or "onnx::" in line
        )
    if not path.endswith(".py") or not tree.exists(path):
        return Counter()
    return Counter(f"{each['code']} {each['message']}" for each in ruff_findings(tree, path, tree.read(path)))
