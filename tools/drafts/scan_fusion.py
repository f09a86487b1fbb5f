"""Draft the fusion of a scan that OpenVINO lacks. Its portable form is one Loop, which says what it computes."""

from .graph import Graph, Lowered
from .source import literal, render
from .table import NoDraft


def scan_fusion(lowered: Lowered) -> dict[str, str] | None:
    """None for an op whose stock graph holds no such Loop."""
    if not any(node.entry.helper for graph in lowered.graphs for node in graph.folds):
        return None
    forms = [_form(lowered, graph) for graph in lowered.graphs]
    return render("fusion.cpp", "scan_fusion.cpp", spec=lowered.spec, forms=forms)


def _form(lowered: Lowered, graph: Graph) -> dict[str, list[str]]:
    (scan,) = graph.folds
    if [node.unconverted for node in graph.outputs] != [scan] or [scan.operands[0].unconverted] != graph.inputs:
        raise NoDraft(f"its definition holds other steps beside its {scan.type}")
    axis = int(scan.operands[1].value or 0)
    variable = lowered.variable(axis)
    tests = {"fold": scan.entry.fold, **{key: bool(scan.attributes[key]) for key in ("exclusive", "reverse")}}
    known = lowered.spec.defaults | graph.variant
    if unknown := [a.name for name, a in lowered.attributes.items() if name != variable and a.name not in known]:
        raise NoDraft(f"its graph does not show its attribute {unknown[0]}")
    return {
        "tests": [
            f"scan->{key} == {literal(value)}" for key, value in (tests | ({} if variable else {"axis": axis})).items()
        ],
        "arguments": [
            "scan->axis" if name == variable else literal(known[a.name]) for name, a in lowered.attributes.items()
        ],
    }
