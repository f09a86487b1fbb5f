"""How an ONNX model fares as a whole, and which of its ops are to blame."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..errors import Blocked, RequestError
from ..frameworks import framework
from ..frameworks.onnx import cuts
from ..frameworks.onnx.model_file import op_of
from ..report import ModelReport
from ..spec import OpSpec
from ..targets.target import Package
from . import amplified
from .model_check import Cut, ModelCheck, Stops
from .stock import run_tests
from .verdict import missing_ops

Blamed = dict[str, list[Path]]  # ops, each with its nodes that were cut out


class Examined(NamedTuple):
    blamed: Blamed
    stop: Stops | None
    errors: dict[str, str]  # of the ops that stop when they run alone


def examine(check: ModelCheck, package: Package | None, found: ModelReport) -> Examined:
    """Record in `found` how the model fares."""
    blamed: Blamed = {}
    stopping: list[tuple[Cut, str]] = []
    stop, found.judged_by = None, "outputs"
    try:
        found.reason = check.failure(package)
        found.result = "failed" if found.reason else "passed"
        with suppress(Stops, Blocked):
            blamed = wrong_alone(check.diverging_nodes(package), package) if found.reason else {}
            if found.reason and not blamed and (words := amplified.judgement(check, package)):
                found.result, found.reason, found.judged_by = "passed", words, "subgraphs"
    except Blocked as cause:
        found.result, found.reason = "blocked", str(cause)
    except Stops as cause:
        stop, found.result, found.reason = cause, "failed", " ".join(str(cause).split())[:600]
        blamed = {op: [] for op in missing_ops([cause.log]) & check.model.ops}
        with suppress(Blocked):
            stopping = check.stopping_nodes(package)
    found.reference = check.reference
    for (node, model, inputs), _ in stopping:
        blamed.setdefault(op_of(node), []).append(cuts.save(op_of(node), model, inputs))
    return Examined(blamed, stop, {op_of(node): error for (node, _, _), error in stopping})


def failing_own_tests(check: ModelCheck, package: Package | None) -> Blamed:
    """Nodes in subgraphs and very large ones cannot be cut out, so their ops' own tests have to tell."""
    specs = [spec for op in sorted(check.model.ops) if (spec := known_spec(op))]
    verdicts = run_tests([(spec, framework("onnx").tests(spec)) for spec in specs], package)
    return {op: [] for op, verdict in verdicts.items() if verdict.failures}


def wrong_alone(suspects: list[Cut], package: Package | None) -> Blamed:
    """The nodes that are wrong on the reference's inputs too, and so do not just pass an error on."""
    folders = [cuts.save(op_of(node), model, inputs) for node, model, inputs in suspects]
    specs = [spec for op in {op_of(node) for node, _, _ in suspects} if (spec := known_spec(op))]
    verdicts = run_tests([(spec, list(cuts.cut_cases(spec, folders))) for spec in specs], package)
    return {
        op: [folder for folder in folders if cuts.case_name(folder) in verdict.failures]
        for op, verdict in verdicts.items()
        if verdict.failures
    }


def known_spec(op: str, source: str = "onnx") -> OpSpec | None:
    with suppress(RequestError):
        return framework(source).spec(op)
    return None
