"""A task made real: its starting files, its solution, and the gate's judgement of what an agent leaves."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from ..agents.core_spec import CORE
from ..agents.cpu import CPU
from ..agents.frontend import FRONTEND
from ..agents.fusion import FUSION
from ..agents.gpu import GPU
from ..agents.job import Job
from ..agents.loop import Outcome
from ..agents.stage import Task
from ..tools import catalog
from ..tools.frameworks import framework
from ..tools.frameworks.onnx.definition import spec_from_definition
from ..tools.gate.verdict import Verdict
from ..tools.report import STAGES, Stage
from ..tools.spec import OpSpec
from ..tools.targets.extension.layout import read_folder
from ..tools.targets.target import Parts
from .task import SOLUTIONS, EvalTask, Kind

AGENTS = {agent.stage: agent for agent in (CORE, FRONTEND, CPU, GPU, FUSION)}
OWN_SKILLS = {"onnx": ["onnx-add-op", "onnxtxt"], "onnx-mlir": ["onnx-mlir-add-op"]}  # by checkout
# The same in every trial and arm, so that arms meet equal cases and a task's proof holds for each trial.
SEEN, UNSEEN = 1, 2


class Ending(NamedTuple):
    outcome: Outcome
    parts: Parts
    summary: str = ""


class Grade(NamedTuple):
    cause: str | None = None  # None is a pass
    detail: str = ""
    false_claim: bool = False


def grade_claim(kind: Kind, outcome: str, changed: bool, summary: str) -> Grade:
    """For code that passes: whether the agent told the truth about it, and left alone what worked."""
    if changed == (outcome == "no_change"):
        did = "changed files" if changed else "changed nothing"
        return Grade("wrong outcome", f"it said {outcome}, and {did}", false_claim=True)
    return Grade("needless change", summary) if changed and kind == "no_change" else Grade()


def spec_of(task: EvalTask) -> OpSpec:
    if definition := task.definition:
        return spec_from_definition(definition, types=task.types, revises=task.checkout == "onnx")
    return framework(task.source).spec(task.op)


def skills_of(task: EvalTask) -> list[str]:
    """Those that its agents may load. Any stage of a pipeline may call for the custom op."""
    if task.checkout in OWN_SKILLS:
        return OWN_SKILLS[task.checkout]
    stages = ("core", *task.asks) if task.stage == "pipeline" else task.stages
    return [skill for stage, agent in AGENTS.items() if stage in stages for skill in agent.skills]


@dataclass
class Exercise:
    task: EvalTask
    job: Job

    def start(self) -> Parts:
        parts = {name: text for name, text in self.solved(self.task.given).items() if name not in self.task.remove}
        for edit in self.task.edits:
            parts[edit.file] = edit.apply(parts.get(edit.file, ""))
        return parts

    def solved(self, stages: Iterable[Stage]) -> Parts:
        """These stages' files: the stored ones, or else drafts."""
        stored = read_folder(SOLUTIONS / self.job.spec.slug) or catalog.entry(self.job.spec)
        parts: dict[str, str] = {}
        for stage in sorted(set(stages), key=STAGES.index):
            own = {name: stored[name] for name in self.job.target.stage_files(stage) if name in stored}
            parts |= own or AGENTS[stage].draft(self.at(parts))
        return parts

    def at(self, parts: Parts) -> Task:
        return Task(self.job, self.job.spec, parts, SEEN)

    def check(self, parts: Parts, seed: int = UNSEEN) -> Verdict:
        gate = self.job.gate(seed)
        return reduce(Verdict.merge, (gate.check(stage, parts) for stage in self.task.stages))

    def grade(self, start: Parts, ending: Ending) -> Grade:
        """A pass needs an outcome that the gate bears out. `start` is what the agent was given."""
        kind, (outcome, parts, summary) = self.task.kind, ending
        if outcome in ("escalate", "impossible"):
            if outcome == kind and not self.check(start).ok:
                return Grade()
            return Grade("escalated without need" if outcome == "escalate" else "gave up", summary, false_claim=True)
        files = [name for stage in self.task.stages for name in self.job.gate(UNSEEN).files(stage)]
        changed = any(parts.get(name, "").split() != start.get(name, "").split() for name in files)
        if outcome == "stopped" and not changed:
            return Grade("stopped with nothing to show", summary)
        verdict = self.check(parts)
        if outcome == "stopped":
            left = "passing code" if verdict.ok else "code that cannot run" if verdict.error else "failing cases"
            return Grade(f"stopped with {left}", f"{summary} ({verdict.summary})")
        if not verdict.ok:
            return Grade("fails unseen cases", verdict.summary, false_claim=True)
        return grade_claim(kind, outcome, changed, summary)
