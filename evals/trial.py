"""One trial: a fresh agent meets one task in one arm, and the gate grades it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast, get_args

from .. import orchestrator
from ..agents import stage
from ..agents.bench import ask_model
from ..agents.job import Job
from ..agents.loop import Outcome
from ..agents.session import Session
from ..agents.stage import Attempt
from ..agents.transcript import Entry, entries
from ..tools.drafts.graph import NeedsOps
from ..tools.drafts.table import NoDraft
from ..tools.errors import Blocked, RequestError
from ..tools.gate import opencl
from ..tools.options import Budget, Options
from ..tools.report import Stage
from ..tools.targets import open_target
from ..tools.targets.target import Parts
from ..tools.workspace.build import BuildError
from ..tools.workspace.cache import digest, write_if_changed
from .arms import Arm, Pages
from .checkouts import CheckoutExercise
from .exercise import AGENTS, Ending, Exercise, Grade, spec_of
from .results import Key, Trial
from .task import EvalTask

SERVER_FAULT, NOT_RUN = "the model's server failed", "could not run"


@dataclass(frozen=True)
class Plan:
    """All that a worker needs, on this machine or another."""

    task: EvalTask
    arm: Arm
    number: int
    model: str | None
    pages: Pages
    budget: Budget

    @property
    def key(self) -> Key:
        task = self.task.model_dump_json(exclude={"about", "level", "held_out"})
        pages = [text for page in sorted(self.pages.items()) for text in page]
        setting = [self.model, self.budget.model_dump_json(), *pages] if self.model else []
        return Key(self.task.name, self.arm, self.number, digest([task, self.task.definition or "", *setting])[:12])


def run_trial(plan: Plan) -> Trial:
    with TemporaryDirectory(prefix="opwright-") as name:
        folder = Path(name)
        session = Session(plan.model, plan.budget, folder / "transcript.md", lambda _: None)
        try:
            grade = _attempt(plan, session, folder)
        except (Blocked, BuildError, NoDraft, RequestError) as error:
            grade = Grade(NOT_RUN, str(error))
        transcript = session.transcript.read()
    record = entries(transcript)
    calls, endings = [entry for entry in record if entry.tokens is not None], _endings(record)
    return Trial(
        **plan.key._asdict(),
        model=plan.model,
        result="not_run" if grade.cause in (NOT_RUN, SERVER_FAULT) else "failed" if grade.cause else "passed",
        **grade._asdict(),
        outcome=endings[-1].title if endings else None,
        rejected_finishes=sum(e.title.startswith("tool") and e.text.startswith("<- finish\n") for e in record),
        calls=Counter(call.who.rpartition(" ")[2] for call in calls),
        tokens=sum(call.tokens or 0 for call in calls),
        tokens_estimated=any("estimated" in call.title for call in calls),
        seconds=session.usage.seconds,
        transcript=transcript,
    )


def _attempt(plan: Plan, session: Session, folder: Path) -> Grade:
    task = plan.task
    if "gpu" in task.stages and not task.checkout:
        opencl.device()  # before a model is paid for work that cannot be graded
    for path, text in plan.pages.items():
        write_if_changed(folder / "skills" / path, text.encode())
    options = Options(
        into=folder / "workspace",
        stages=task.stages,
        drafts=not plan.model,
        catalog=False,  # it holds some tasks' answers
        model=plan.model,
        skills=folder / "skills",
        budget=plan.budget,
    )
    if task.checkout:
        grade = CheckoutExercise(task, options, session, folder).attempt()
    else:
        grade = _in_a_workspace(
            task, Job(spec_of(task), open_target(options.into), options, session, folder / "scratch")
        )
    if grade.cause and (fault := _server_fault(entries(session.transcript.read()))):
        return Grade(SERVER_FAULT, fault)
    session.transcript.add(
        "gate", "failed" if grade.cause else "passed", f"{grade.cause or ''}\n{grade.detail}".strip()
    )
    return grade


def _in_a_workspace(task: EvalTask, job: Job) -> Grade:
    exercise = Exercise(task, job)
    start = exercise.start()
    if task.stage == "pipeline":
        return exercise.grade(start, _pipeline(job))
    return exercise.grade(start, (_by_model if job.session.model else _by_drafts)(exercise, task.stage, start))


def _by_model(exercise: Exercise, name: Stage, start: Parts) -> Ending:
    """As in a real run, except that the model is also asked when the stage passes already."""
    task = exercise.at(start)
    present = {file: start[file] for file in task.gate.files(name) if file in start}
    best = Attempt("existing", present, task.gate.check(name, start)) if present or name == "frontend" else None
    attempt = ask_model(AGENTS[name], task, best)
    last = _endings(entries(task.job.session.transcript.read()))[-1]
    return Ending(cast(Outcome, last.title), {**start, **attempt.files}, last.text)


def _by_drafts(exercise: Exercise, name: Stage, start: Parts) -> Ending:
    try:
        outcome = stage.run(AGENTS[name], exercise.at(start), None)
    except NeedsOps as cause:  # only a pipeline can enable another op first
        return Ending("stopped", start, str(cause))
    if outcome.report.result != "passed":
        return Ending("stopped", start, outcome.report.reason or "")
    kept = {file: text for file, text in start.items() if file not in exercise.at(start).gate.files(name)}
    return Ending("no_change" if outcome.report.author == "existing" else "done", kept | dict(outcome.files or {}))


def _pipeline(job: Job) -> Ending:
    report = orchestrator.enable([job.spec], job.options, job.session.progress)
    write_if_changed(job.session.transcript.path, Path(report.transcript or "").read_bytes())
    (op,), parts = report.ops, job.target.read(job.spec)
    if op.state == "blocked":
        raise Blocked(op.reason)
    if op.ok:
        return Ending("done", parts)
    if gave_up := [each for each in _endings(entries(job.session.transcript.read())) if each.title == "impossible"]:
        return Ending("impossible", parts, f"{gave_up[0].who}: {gave_up[0].text}")
    reasons = (f"{name}: {each.reason}" for name, each in op.stages.items() if each.result == "failed")
    return Ending("stopped", parts, next(reasons, op.reason or ""))


def _endings(record: Sequence[Entry]) -> list[Entry]:
    return [entry for entry in record if entry.title in get_args(Outcome)]


def _server_fault(record: Sequence[Entry]) -> str | None:
    """A fault that stopped an agent and says nothing about it. Filling the context is the agent's own doing."""
    faults = {entry.text for entry in record if entry.title.startswith("model fault")}
    return next((entry.text for entry in record if entry.title == "stopped" and entry.text in faults), None)
