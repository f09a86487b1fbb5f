"""The final check: every part that an op has, in the library that will ship. An op's state comes from here alone."""

from concurrent.futures import ThreadPoolExecutor
from functools import reduce

from ..errors import Blocked
from ..report import STAGES, Cases, OpReport, Route, Stage, StageReport, State
from ..targets.target import EXPANSION, Parts
from .gate import Gate
from .verdict import Verdict, shortened

PLACEHOLDER = "is only a placeholder"
PLUGIN_LIMITS = {
    "float64": "the CPU plugin computes f64 as f32, and turns its infinities into f32's largest values",
    "int64": "the CPU plugin computes i64 as i32",
}
SHOWN_FAILURES = 20


def stage_report(stage: Stage, verdict: Verdict, earlier: StageReport) -> StageReport:
    more = {"device": verdict.device, "plugin_ran": False, **verdict.more} if stage == "gpu" else {}
    result, reason = ("passed", None) if verdict.ok else ("failed", verdict.summary)
    return earlier.model_copy(update={"result": result, "reason": reason, "cases": len(verdict.passed), **more})


def is_partial_repair(verdict: Verdict, before: Verdict) -> bool:
    """More cases pass, none that passed fails, and the rest are refused rather than answered wrongly."""
    return verdict.is_sound and verdict.passed > before.passed


def assess(gate: Gate, parts: Parts, stages: dict[Stage, StageReport], seed: int) -> tuple[OpReport, int]:
    """`stages` gives the authors, and the reasons for stages that have no files. Also returns the graph's size."""
    spec, stock, stages = gate.spec, gate.stock, dict(stages)

    def check(stage: Stage) -> Verdict | None:
        try:
            verdict = gate.check_as_shipped(stage, parts)
        except Blocked as cause:
            if stage != "gpu":
                raise
            stages[stage] = stages[stage].model_copy(
                update={"result": "blocked", "reason": str(cause), "plugin_ran": False}
            )
            return None
        if gate.has(parts, stage) or stages[stage].result == "passed":
            stages[stage] = stage_report(stage, verdict, stages[stage])
        return verdict

    present = [stage for stage in STAGES if stage == "frontend" or gate.has(parts, stage)]
    with ThreadPoolExecutor(2) as pool:
        verdicts = {stage: verdict for stage, verdict in zip(present, pool.map(check, present), strict=True) if verdict}
    frontend = verdicts["frontend"]
    total = reduce(Verdict.merge, verdicts.values())
    broken = [stage for stage, verdict in verdicts.items() if not verdict.ok]
    has_code = any(gate.has(parts, stage) for stage in STAGES)

    state: State = "failed"
    reason = f"{broken[0]}: {stages[broken[0]].reason or verdicts[broken[0]].summary}" if broken else None
    if not broken:
        state = "fully_enabled" if has_code else "already_supported"
    elif frontend.failures and all(PLACEHOLDER in text for text in frontend.failures.values()) and not frontend.passed:
        state, reason = (
            "scaffolded",
            "no real mapping was found: a placeholder stops the conversion with a clear message",
        )
    elif broken in (["frontend"], ["core", "frontend"]) and total.is_sound and is_partial_repair(frontend, stock):
        state = "partially_repaired"

    works = state in ("already_supported", "fully_enabled", "partially_repaired")
    route: Route = "expansion" if EXPANSION in parts else "translator" if has_code else "stock"
    route = "kernel" if "core" in verdicts or (spec.shares and frontend.emits_op) else route
    types = {case.type for case in gate.cases}
    limits = [text for name, text in PLUGIN_LIMITS.items() if name in types and works]
    limits += ["the converted IR holds the custom op, so it loads only with the library"] if frontend.emits_op else []
    passed = 0 if frontend.error else len(total.passed)
    report = OpReport(
        op=spec.op,
        framework=spec.framework,
        state=state,
        route=route if works else None,
        reason=reason,
        cases=Cases(
            passed=passed,
            failed=len({case.name for case in gate.cases} | total.inherited) - passed,
            passed_before=len(stock.passed),
            framework_tests=sum(case.official for case in gate.cases),
            coverage=gate.suite.coverage(),
            failures=[shortened(text) for text in list(total.failures.values())[:SHOWN_FAILURES]],
        ),
        works_with=[] if not works else ["python"] if EXPANSION in parts else ["python", "library"],
        limits=[*limits, *gate.suite.limits, *total.limits.values()],
        stages=stages,
        seed=seed,
    )
    return report, frontend.graph_nodes
