"""Count a framework's own tests that pass on the stock wheel, and through a workspace."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from ..tools.cases import Case, Feed, is_float
from ..tools.frameworks import framework
from ..tools.gate.stock import run_tests
from ..tools.gate.verdict import Verdict
from ..tools.targets.extension.layout import Manifest
from ..tools.targets.extension.workspace import Extension


class Score(BaseModel):
    passed: list[str]
    wrong: list[str]  # they run, and give other values, shapes or types
    stopped: list[str]  # with an error or a crash

    @classmethod
    def of(cls, verdicts: dict[str, Verdict]) -> "Score":
        return cls(
            passed=sorted(name for each in verdicts.values() for name in each.passed),
            wrong=sorted(name for each in verdicts.values() for name in each.wrong),
            stopped=sorted(name for each in verdicts.values() for name in set(each.failures) - each.wrong),
        )


class Conformance(BaseModel):
    tests: int
    scores: dict[str, Score]
    gained: dict[str, int]  # by route and author
    regressions: list[str]
    newly_wrong: list[str]


def count(folder: Path, atol: float = 0) -> Conformance:
    """`atol` is added to each test's own tolerance for floats."""
    onnx, workspace = framework("onnx"), Extension(folder)
    workspace.load()
    suites = [(spec, _strict(onnx.tests(spec), atol)) for spec in map(onnx.spec, onnx.names())]
    before, after = run_tests(suites), run_tests(suites, workspace.as_built())
    stock, enabled = Score.of(before), Score.of(after)
    defined = {spec.op for spec in workspace.specs() if spec.definition_source == "catalog"}
    gained: Counter[str] = Counter()
    for op, entry in Manifest.read(workspace.root).ops.items():
        if op in after:
            author = "catalog" if op in defined else entry.authors.get("frontend")
            gained[f"{entry.route} by {author}"] += len(after[op].passed - before[op].passed)
    return Conformance(
        tests=sum(len(cases) for _, cases in suites),
        scores={"stock": stock, "workspace": enabled, "onnxruntime": Score.of(run_tests(suites, mode="onnxruntime"))},
        gained=dict(gained.most_common()),
        regressions=sorted(set(stock.passed) - set(enabled.passed)),
        newly_wrong=sorted(set(enabled.wrong) - set(stock.wrong)),
    )


def _strict(cases: list[Case], atol: float) -> list[Case]:
    """Those in NumPy's own types, judged by ONNX's comparison alone: with no allowance for f64 computed as f32."""

    def judged(feed: Feed) -> Feed:
        outputs = [replace(out, allowed=out.allowed + atol * is_float(out.type)) for out in feed.outputs]
        return Feed(feed.inputs, outputs)

    return [replace(case, feeds=list(map(judged, case.feeds))) for case in cases if "bfloat16" not in case.types]
