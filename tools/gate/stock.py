"""How the released wheel fares on an op's cases: what there is to repair, and what must not get worse."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

from ..cases import Case
from ..spec import OpSpec
from ..targets.target import Package
from . import jobs
from .compare import judge
from .tasks import collect, task
from .verdict import Verdict, shortened

NOT_CAPTURED = "PyTorch cannot capture this call"  # as in the workspace's testing/pytorch.py


@dataclass(frozen=True)
class Baseline:
    verdict: Verdict
    # Generated cases that the wheel fails, though that is no reason to replace a built-in. New code may stop on
    # them too, but not answer wrongly.
    uncounted: list[Case]
    loose: set[str]  # cases that the wheel passes only by a built-in's wider tolerance


def run_tests(
    suites: Sequence[tuple[OpSpec, list[Case]]],
    package: Package | None = None,
    mode: str = "portable",
    trusted: bool = False,
) -> dict[str, Verdict]:
    """Many ops' cases in one job, by op."""
    tasks = [task(spec, case) for spec, cases in suites for case in cases]
    results = iter(jobs.run(mode, tasks, package, trusted=trusted))
    return {spec.op: _judged(cases, [*islice(results, len(cases))]) for spec, cases in suites}


def _judged(cases: Sequence[Case], results: Sequence[jobs.Result]) -> Verdict:
    """A call that PyTorch itself cannot trace or export is no case."""
    verdict = collect(cases, results, lambda *_: "built_in")
    for name in [name for name, text in verdict.failures.items() if NOT_CAPTURED in text]:
        verdict.limits.setdefault(NOT_CAPTURED, f"not counted: {shortened(verdict.failures[name], 240)}")
        del verdict.failures[name]
    return verdict


def measure(spec: OpSpec, cases: list[Case]) -> Baseline:
    results = jobs.run("portable", [task(spec, case) for case in cases])
    verdict = _judged(cases, results)
    verdict.note_graphs(spec, cases, results)
    ran = list(zip(cases, results, strict=True))
    loose = {c.name for c, result in ran if c.name in verdict.passed and judge(c, result.outputs, "kernel").failure}

    # One reference may be wrong about a generated case, so ask a second before blaming a built-in.
    doubted = [(c, result) for c, result in ran if c.name in verdict.failures and not c.official and verdict.passed]
    seconds = jobs.run("onnxruntime", [task(spec, case) for case, _ in doubted if case.is_onnx])
    uncounted = []
    for (case, result), second in zip_longest(doubted, seconds):
        if result.error and case.from_model:
            continue
        if result.error and not result.facts.get("refused"):
            cause = "the CPU plugin stops on it"
        elif not second:
            continue  # the framework's own eager mode needs no second opinion
        elif second.error:
            cause = "ONNX Runtime cannot run it to confirm the reference"
        elif judge(case, second.outputs, "built_in").failure:
            del verdict.failures[case.name]
            verdict.limits["disputed"] = f"not counted, as ONNX Runtime and the reference disagree: {case.describe()}"
            continue
        else:
            continue
        uncounted.append(case)
        example = shortened(verdict.failures.pop(case.name), 240)
        verdict.limits.setdefault(cause, f"stock OpenVINO fails a case that is not counted, as {cause}: {example}")
    return Baseline(verdict, uncounted, loose)
