"""The graph that takes an op from its spec to a verified, committed result.

reproduce → (define) → core → frontend → cpu ∥ gpu → fusion → gate → commit
                         ↑________│ escalate                    │
                         └──────────────────────────────────────┘ fresh cases fail
"""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime

from .agents import core_spec, stage
from .agents.cpu import CPU
from .agents.frontend import FRONTEND
from .agents.fusion import FUSION
from .agents.gpu import GPU
from .agents.job import Job
from .agents.run import Run
from .agents.session import Guest
from .agents.state import State, closing_report, kernel_stages, merged, report_of, skipped, task_of
from .tools.drafts.graph import NeedsOps
from .tools.drafts.table import NoDraft
from .tools.drafts.translator import placeholder
from .tools.errors import Blocked, RequestError
from .tools.frameworks import framework, same_ops
from .tools.gate import fusion
from .tools.gate.final import assess
from .tools.options import Options
from .tools.report import STAGES, OpReport, Origin, Progress, Report, StageReport
from .tools.spec import DECOMPOSITION, OpSpec
from .tools.targets.target import Change, Conflict
from .tools.workspace import build

MOST_ROUNDS = 3  # times that the agents may meet the final check


def reproduce(state: State, runtime: Runtime[Job]) -> State:
    job = runtime.context
    base, seed = dict(job.target.read(job.spec)), secrets.randbits(31)
    job.tell("reproduce", "running", "running the op's cases on the stock wheel")
    checks = job.gate(seed)
    job.tell("reproduce", "passed", f"the stock wheel passes {len(checks.stock.passed)} of {len(checks.cases)} cases")
    # An entry's kernels are needed only where its translator emits the custom op. Otherwise they are for speed.
    entry = job.entry if not checks.stock.ok and job.spec.type_name in job.entry.get("translator.cpp", "") else {}
    kernel = kernel_stages(
        [each for each in STAGES if each in job.options.stages or checks.has({**entry, **base}, each)]
    )
    kernel = [] if job.spec.shares else kernel
    return State(spec=job.spec.model_dump(), seed=seed, base=base, parts=base, kernel=kernel, rounds=0)


def define(state: State, runtime: Runtime[Job]) -> State:
    return State(spec=core_spec.define(task_of(state, runtime.context)).model_dump())


def core(state: State, runtime: Runtime[Job]) -> State:
    """The op's class, once something calls for a kernel."""
    job, task = runtime.context, task_of(state, runtime.context)
    if job.options.drafts and state["kernel"] and not task.gate.has(task.parts, "core"):
        with suppress(NoDraft, build.BuildError):  # the stages say so themselves
            job.build_ahead({**core_spec.CORE.draft(task), **CPU.draft(task)}, also_sanitized=True)
    return run_stage(core_spec.CORE, state, runtime)


def frontend(state: State, runtime: Runtime[Job]) -> State:
    job, task = runtime.context, task_of(state, runtime.context)
    outcome = stage.run(FRONTEND, task, report_of(state, "frontend").author)
    if outcome.report.author == "draft" and DECOMPOSITION in job.entry:
        outcome = replace(outcome, report=outcome.report.model_copy(update={"author": "catalog"}))
    update = _recorded(FRONTEND, outcome, state, job)
    written = outcome.report.result == "passed" and outcome.files
    slow = (
        written
        and job.options.for_speed
        and not task.spec.shares
        and task.gate.check("frontend", merged(state["parts"], update["parts"])).scalar_nodes
    )
    if outcome.escalation or (slow and not job.options.stages and (task.spec.elementwise or job.session.model)):
        update["escalation"] = outcome.escalation
        update["kernel"] = kernel_stages([*state["kernel"], "core", *(job.options.stages or STAGES)])
    elif job.options.scaffold and not outcome.files and not state["base"] and task.gate.is_missing:
        update["parts"] = placeholder(task.spec)
    return update


def run_stage(agent: stage.Agent, state: State, runtime: Runtime[Job]) -> State:
    task = task_of(state, runtime.context)
    if agent.stage not in state["kernel"]:
        return State()
    if agent is FUSION and task.gate.check("frontend", task.parts).emits_op:
        return State(stages={"fusion": skipped("the translator emits the custom op itself").model_dump()})
    return _recorded(agent, stage.run(agent, task, report_of(state, agent.stage).author), state, task.job)


def gate(state: State, runtime: Runtime[Job]) -> State:
    """What a model wrote meets cases that it has not seen. If they fail, the agents get them and go round again."""
    job, parts = runtime.context, state["parts"]
    stages = {each: closing_report(state, each, job.options.stages) for each in STAGES}
    by_model = _by_model(state)
    seed = secrets.randbits(31) if by_model else state["seed"]
    job.tell("gate", "running", "checking everything together" + (", on fresh cases" if by_model else ""))
    report, graph_nodes = assess(job.gate(seed), parts, stages, seed)
    surprised = any(stages[each].result == "passed" != report.stages[each].result for each in STAGES)
    if surprised and by_model and state["rounds"] + 1 < MOST_ROUNDS:
        job.tell("gate", "running", f"fresh cases fail, so the agents go on: {report.reason}")
        return State(seed=seed, rounds=state["rounds"] + 1)
    if parts != state["base"] and report.state != "failed" and (harm := job.harm_to_users(parts, seed)):
        report = report.model_copy(update={"state": "failed", "route": None, "works_with": [], "reason": harm})
    if report.stages["fusion"].result == "passed":
        report.speed = fusion.measure(job.spec, job.gate(seed).cases, job.target.package(job.spec, parts, whole=True))
    _tell_result(job, report)
    return State(report=report.model_dump(), graph_nodes=graph_nodes)


def commit(state: State, runtime: Runtime[Job]) -> State:
    job, task, report = runtime.context, task_of(state, runtime.context), OpReport.model_validate(state["report"])
    if report.state in ("fully_enabled", "partially_repaired", "scaffolded"):
        passed = task.gate.check("frontend", task.parts).passed
        parts = job.target.with_tests(task.spec, task.parts, [case for case in task.gate.cases if case.name in passed])
        written = job.session.model and _by_model(state) and parts != state["base"]
        origin = Origin(model=job.session.model or "", run=job.run) if written else None
        change = Change(task.spec, state["base"], parts, report, state["graph_nodes"], origin)
        report.notes += job.target.commit(change, always=job.options.commit)
    return State(report=report.model_dump())


def after_reproduce(state: State, runtime: Runtime[Job]) -> str:
    job, task = runtime.context, task_of(state, runtime.context)
    if task.gate.stock.ok and not state["kernel"] and not state["base"] and not task.spec.shares:
        return "gate"
    build.compiler()
    job.build_ahead(task.parts)
    return "define" if core_spec.needs_definition(task, bool(state["kernel"])) else "core"


def after_core(state: State) -> str:
    made = report_of(state, "core")
    escalated_in_vain = report_of(state, "frontend").result == made.result == "failed" and not made.author
    return "gate" if escalated_in_vain else "frontend"


def after_frontend(state: State) -> str | list[str]:
    if state["kernel"] and "core" not in state["stages"]:
        return "core"
    ready = report_of(state, "core").result == report_of(state, "frontend").result == "passed"
    return ["cpu", "gpu"] if ready else "gate"


def build_graph() -> StateGraph[State, Job, State, State]:
    graph = StateGraph(State, context_schema=Job)
    for node in (reproduce, define, core, frontend, gate, commit):
        graph.add_node(node.__name__, node)
    for agent in (CPU, GPU, FUSION):
        graph.add_node(agent.stage, partial(run_stage, agent))
    graph.add_edge(START, "reproduce")
    graph.add_conditional_edges("reproduce", after_reproduce, ["define", "core", "gate"])
    graph.add_edge("define", "core")
    graph.add_conditional_edges("core", after_core, ["frontend", "gate"])
    graph.add_conditional_edges("frontend", after_frontend, ["core", "cpu", "gpu", "gate"])
    graph.add_edge(["cpu", "gpu"], "fusion")
    graph.add_edge("fusion", "gate")
    graph.add_conditional_edges("gate", lambda state: "commit" if "report" in state else "core", ["commit", "core"])
    graph.add_edge("commit", END)
    return graph


def enable(specs: Sequence[OpSpec], options: Options, progress: Progress, guest: Guest | None = None) -> Report:
    """Enable each op, after the missing ops that its definition uses. The same call finishes an interrupted run."""
    with Run.open(specs, options, progress) as run:
        if guest:
            run.session.guest, run.session.model = guest, guest.name
        needed: dict[str, OpReport] = {}
        asked = [_enable(run, spec, options, needed) for spec in specs]
        others = [report for op, report in needed.items() if op not in {spec.op for spec in specs}]
        if all(report.ok for report in asked):  # one that failed left nothing behind, and proved not to be needed
            others = [report for report in others if report.state != "failed"]
        return run.finish(asked + others)


def verify(into: Path, progress: Progress, *, full: bool = False, seed: int | None = None) -> Report:
    """Rebuild the target from its files as they are, and run the gate on every op."""
    with Run.open([], Options(into=into, full=full), progress) as run:
        if not (specs := run.target.specs()):
            raise RequestError(f"There are no ops to verify in {into}. `opwright enable` adds them.")
        seed = secrets.randbits(31) if seed is None else seed
        return run.finish([verify_op(run.job(spec), seed) for spec in specs])


def _enable(run: Run, spec: OpSpec, options: Options, needed: dict[str, OpReport], *users: str) -> OpReport:
    """`users` are the ops that wait for this one."""
    spec = core_spec.with_known_definition(spec, run.target, options.drafts and options.catalog)
    graph, attempt = build_graph().compile(run.checkpoints), 0
    job = replace(run.job(spec, options), tried={*users, *needed})
    try:
        job.spec = spec.model_copy(update={"shares": _enable_holder(run, job, needed, *users)})
    except Blocked as cause:
        return _tell_blocked(job, cause)
    while True:
        try:
            if report := run.recall(job):
                return report
            return run.remember(job, OpReport.model_validate(run.complete(graph, job, attempt)["report"]))
        except Conflict:
            attempt += 1  # start again from the files as they are now
        except Blocked as cause:
            return _tell_blocked(job, cause)
        except NeedsOps as missing:
            job.tried.update(missing.ops)
            translator_only = options.model_copy(update={"stages": ("frontend",), "scaffold": False})
            for op in sorted(missing.ops):
                # Every framework's definitions are in ONNX's ops.
                source = next((f for f in map(framework, (spec.framework, "onnx")) if op in f.names()), None)
                if source and op not in needed:
                    job.tell("core", "running", f"its definition uses {op}, which is enabled first")
                    needed[op] = _enable(run, source.spec(op), translator_only, needed, spec.op, *users)


def _enable_holder(run: Run, job: Job, needed: dict[str, OpReport], *users: str) -> str | None:
    """The op whose translation and kernels this one shares, if any. The stages that were asked for are built there."""
    spec, options, held = job.spec, job.options, {each.op: each for each in run.target.specs()}
    if spec.op in held and same_ops.is_translated(spec, run.target):
        holder = held.get(held[spec.op].shares or "")
    else:
        holder = same_ops.holder(spec, run.target) if options.drafts else None
        if holder and not kernel_stages(options.stages) and replace(job, _gates={}).gate(0).stock.ok:
            return None
    if holder and holder.op not in {*needed, *users} and (options.stages or not same_ops.can_hold(holder, run.target)):
        job.tell("core", "running", f"it shares the translation of {holder.op}, which is enabled first")
        expands = holder.definition_source == "schema" and not holder.elementwise  # unless it is to have a kernel
        stages = (options.stages or ("frontend",) * expands) + ("core",) * expands
        first = options.model_copy(update={"stages": stages, "scaffold": False})
        needed[holder.op] = _enable(run, holder, first, needed, spec.op, *users)
    return holder.op if holder and same_ops.can_hold(holder, run.target) else None


def verify_op(job: Job, seed: int) -> OpReport:
    job.tell("gate", "running", "rebuilding and checking")
    try:
        parts, checks = job.target.read(job.spec), job.gate(seed)
        found, absent = StageReport(result="passed", author="existing", asked=True), skipped("the op has no such part")
        stages = {each: found if each == "frontend" or checks.has(parts, each) else absent for each in STAGES}
        report, _ = assess(checks, parts, stages, seed)
        if report.state != "failed":
            job.target.build()
    except Blocked as cause:
        return _tell_blocked(job, cause)
    _tell_result(job, report)
    return report


def _by_model(state: State) -> bool:
    defined = state["spec"]["definition_source"] == "model"
    return defined or any(report_of(state, each).author == "model" for each in STAGES)


def _recorded(agent: stage.Agent, outcome: stage.Outcome, state: State, job: Job) -> State:
    """A stage that did not pass goes back to the files that the target has."""
    files = state["base"] if outcome.files is None else outcome.files
    parts: dict[str, Any] = {name: files.get(name) for name in job.gate(state["seed"]).files(agent.stage)}
    return State(parts=parts | dict(outcome.files or {}), stages={agent.stage: outcome.report.model_dump()})


def _tell_result(job: Job, report: OpReport) -> None:
    total = report.cases.passed + report.cases.failed
    job.tell("gate", "failed" if report.reason else "passed", f"{report.cases.passed} of {total} cases pass")


def blocked(spec: OpSpec, options: Options, reason: str) -> OpReport:
    stages = {each: StageReport(result="blocked", reason=reason, asked=each in options.stages) for each in STAGES}
    return OpReport(op=spec.op, framework=spec.framework, state="blocked", reason=reason, stages=stages)


def _tell_blocked(job: Job, cause: Blocked) -> OpReport:
    job.tell("gate", "blocked", str(cause))
    return blocked(job.spec, job.options, str(cause))
