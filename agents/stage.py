"""The one way in which a stage runs: the cheapest attempt that the gate passes wins."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ..tools.drafts.graph import Lowered, NeedsOps
from ..tools.drafts.table import NoDraft
from ..tools.errors import Blocked
from ..tools.gate.final import is_partial_repair, stage_report
from ..tools.gate.gate import Gate
from ..tools.gate.verdict import Verdict
from ..tools.report import Author, Stage, StageReport
from ..tools.spec import DECOMPOSITION, OpSpec
from ..tools.targets.target import EXPANSION, Parts
from ..tools.workspace.build import BuildError
from .job import Job

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

NEEDS_A_MODEL = "needs a model (set --model or OPWRIGHT_MODEL)"
FRONTEND_ONLY = "Only the frontend agent can escalate. If another stage's code is at fault, finish with `impossible`."
SOURCES = {"catalog": "the catalog's entry", "draft": "the draft"}


@dataclass(frozen=True)
class Agent:
    stage: Stage
    skills: tuple[str, ...]
    draft: Callable[["Task"], Parts]  # raises NoDraft
    fallbacks: Callable[["Task"], Iterable[Parts]] = lambda _: ()  # other drafts, each for when the last one fails
    drafts_from: tuple[str, ...] = ()  # files that its model may write in place of the stage's own
    # Adapts a catalog entry's or a draft's files to this machine, before the gate sees them.
    tune: Callable[["Task", Parts], Parts] = lambda _, files: files
    # More tools for its model, from the files as they are now and a way to write one of them.
    tools: Callable[["Task", Callable[[], Parts], Callable[[str, str], None]], Sequence["BaseTool"]] = lambda *_: ()
    improve: Callable[["Task", "Attempt"], "Attempt"] = lambda _, best: best  # one that passes, under --tune
    assemble: Callable[["Task", Parts], Parts] = lambda _, parts: parts  # makes those into the stage's own
    reads: tuple[str, ...] = ()  # other stages' files that its model is shown
    briefing: Callable[["Task"], str] = lambda _: ""  # what else its model is shown
    # Why the agent may not hand the op back to core-spec; None where it may.
    refuse_escalation: Callable[["Task"], str | None] = lambda _: FRONTEND_ONLY


@dataclass(frozen=True)
class Task:
    """An op as it stands when a stage begins."""

    job: Job
    spec: OpSpec
    parts: Parts
    seed: int
    escalation: str | None = None  # why the frontend agent called for a custom op

    @property
    def gate(self) -> Gate:
        return self.job.gate(self.seed)

    @property
    def lowered(self) -> Lowered:
        wants_kernel = set(self.job.options.stages) - {"frontend"} or self.gate.has(self.parts, "core")
        if self.spec.definition_source == "schema" and not self.spec.elementwise and not wants_kernel:
            raise NoDraft("it is not element-wise")  # an expansion gives ONNX's own graph, and needs no build
        return self.job.lowered(self.spec, self.has_built_in_graph and self.spec.definition_source != "user")

    @property
    def has_built_in_graph(self) -> bool:
        """What OpenVINO makes of an ONNX op that works can serve as its definition."""
        return self.gate.stock.ok and self.gate.cases[0].is_onnx


@dataclass(frozen=True)
class Attempt:
    author: Author
    files: Parts  # the stage's own
    verdict: Verdict
    escalation: str | None = None
    gave_up: str | None = None


@dataclass(frozen=True)
class Outcome:
    report: StageReport
    files: Parts | None = None  # None leaves the stage as the target has it
    escalation: str | None = None


def run(agent: Agent, task: Task, author: Author | None) -> Outcome:
    """`author` wrote the stage's present files, if that was in this run."""
    try:
        outcome = _cheapest(agent, task, author or "existing")
    except Blocked as cause:
        if agent.stage != "gpu":
            raise
        outcome = Outcome(StageReport(result="blocked", reason=str(cause), plugin_ran=False))
    report = outcome.report
    done = f"{report.cases} cases, by {report.author}" + (f", on {report.device}" if report.device else "")
    task.job.tell(agent.stage, "running" if outcome.escalation else report.result, report.reason or done)
    return outcome


def _without_a_model(agent: Agent, task: Task) -> Iterator[tuple[Author, Parts]]:
    entry = task.job.entry if task.spec.definition_source != "user" else {}
    files = {name: entry[name] for name in task.gate.files(agent.stage) if name in entry}
    if files.keys() - {DECOMPOSITION}:  # that alone is only what a draft starts from
        yield "catalog", files
    no_draft = None
    try:
        yield "draft", agent.draft(task)
    except NeedsOps as cause:
        if set(cause.ops) - task.job.tried:
            raise
        no_draft = NoDraft(f"its definition uses {', '.join(cause.ops)}, which could not be enabled")
    except NoDraft as cause:
        no_draft = cause
    for fallback in agent.fallbacks(task):
        yield "draft", fallback
    if no_draft:
        raise no_draft


def _rank(attempt: Attempt) -> tuple[bool, int, bool]:
    return attempt.verdict.ok, len(attempt.verdict.passed), bool(attempt.files)


def _cheapest(agent: Agent, task: Task, author: Author) -> Outcome:
    job, stage = task.job, agent.stage
    attempts: list[Attempt] = []

    present = {name: task.parts[name] for name in task.gate.files(stage) if name in task.parts}
    rest = {name: text for name, text in task.parts.items() if name not in present}

    def passes(author: Author, files: Parts) -> bool:
        if all(files != attempt.files for attempt in attempts):
            if files:
                job.tell(stage, "running", f"building and checking {SOURCES.get(author, 'the files that exist')}")
            attempts.append(Attempt(author, files, task.gate.check(stage, {**rest, **files})))
        return attempts[-1].verdict.ok

    done = (bool(present) or stage == "frontend") and passes(author, present)
    if done and EXPANSION in present and task.gate.has(task.parts, "core") and job.options.drafts:
        with suppress(NoDraft):  # a fusion is drafted for the translator's graph, so that comes first now
            passes("draft", agent.draft(task))
            attempts.reverse()
    done = done and (bool(present) or not task.spec.shares)  # a shared kernel is fused only from its holder's graph
    no_draft = "drafts are off"
    if not done and job.options.drafts:
        known = len(attempts)
        try:
            done = any(passes(who, agent.tune(task, files)) for who, files in _without_a_model(agent, task))
        except NeedsOps:
            raise
        except (NoDraft, BuildError) as cause:
            no_draft = f"there is no draft, since {cause}"
        if tried := max(attempts[known:], key=lambda each: len(each.verdict.passed), default=None):
            no_draft = f"{SOURCES[tried.author]} fails ({tried.verdict.summary})"

    best = max(attempts, key=_rank, default=None)
    reason = f"{task.spec.op} {NEEDS_A_MODEL}: {no_draft}"
    if not done and job.session.model:
        from .bench import ask_model  # the model's client and tools are slow to import

        code = [each for each in attempts if EXPANSION not in each.files]  # a model writes a translator in its place
        unexpanded = {name: text for name, text in task.parts.items() if name != EXPANSION or stage != "frontend"}
        attempts.append(ask_model(agent, replace(task, parts=unexpanded), max(code, key=_rank, default=None)))
        if attempts[-1].escalation:
            escalation = attempts[-1].escalation
            return Outcome(
                StageReport(result="failed", reason=f"escalated to core-spec: {escalation}"), None, escalation
            )
        best, reason = attempts[-1], f"{attempts[-1].gave_up} ({attempts[-1].verdict.summary})"

    if best and best.verdict.ok:
        best = agent.improve(task, best) if job.options.tune else best
        from_catalog = (best.author, stage, task.spec.definition_source) == ("draft", "core", "catalog")
        written = StageReport(result="passed", author="catalog" if from_catalog else best.author)
        return Outcome(stage_report(stage, best.verdict, written), best.files)
    failed = StageReport(result="failed", reason=reason, plugin_ran=False if stage == "gpu" else None)
    # A custom op that the translator has to emit is worth keeping even if it refuses some cases.
    if stage == "core" and best and best.verdict.is_sound and (task.escalation or best.author != "model"):
        return Outcome(failed.model_copy(update={"author": best.author}), best.files)
    if stage == "frontend":
        before = replace(attempts[0].verdict, passed=attempts[0].verdict.passed | task.gate.stock.passed)
        for attempt in sorted(attempts, key=lambda each: -len(each.verdict.passed)):
            if is_partial_repair(attempt.verdict, before):
                return Outcome(failed.model_copy(update={"author": attempt.author}), attempt.files)
        if present and is_partial_repair(attempts[0].verdict, task.gate.stock):
            return Outcome(failed.model_copy(update={"author": author}), present)
    return Outcome(failed)
