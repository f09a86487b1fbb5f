"""The graph's state for one op. It is plain data, since it is checkpointed after every step."""

from collections.abc import Collection
from typing import Annotated, Any, TypedDict

from ..tools.report import STAGES, Stage, StageReport
from ..tools.spec import OpSpec
from .job import Job
from .stage import Task


def merged(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """None removes an entry."""
    return {key: value for key, value in (old | new).items() if value is not None}


class State(TypedDict, total=False):
    spec: dict[str, Any]
    seed: int  # of the cases that the agents see
    base: dict[str, str]  # the op's files when the run began
    parts: Annotated[dict[str, str], merged]
    stages: Annotated[dict[str, dict[str, Any]], merged]
    kernel: list[Stage]  # which of core, cpu, gpu and fusion to run
    escalation: str | None
    rounds: int
    report: dict[str, Any]
    graph_nodes: int


def task_of(state: State, job: Job) -> Task:
    return Task(job, OpSpec.model_validate(state["spec"]), state["parts"], state["seed"], state.get("escalation"))


def kernel_stages(stages: Collection[Stage]) -> list[Stage]:
    """Those among `stages` that need the custom op, with the core stage that makes it."""
    wanted = set(stages) - {"frontend"}
    return [each for each in STAGES if each in wanted or (each == "core" and wanted)]


def skipped(reason: str) -> StageReport:
    return StageReport(result="skipped", reason=reason)


def report_of(state: State, stage: Stage) -> StageReport:
    return StageReport.model_validate(state["stages"][stage]) if stage in state["stages"] else skipped("it has not run")


def closing_report(state: State, stage: Stage, asked: Collection[Stage]) -> StageReport:
    """The stage's own report, or why it did not run."""
    failed = [each for each in STAGES if report_of(state, each).result == "failed"]
    if stage in state["stages"]:
        report = report_of(state, stage)
    elif not state["stages"]:
        report = skipped("the stock wheel already passes every case")
    elif holder := state["spec"].get("shares"):
        report = skipped(f"it shares the translation and the kernels of {holder}")
    elif failed:
        result = "blocked" if stage in state["kernel"] else "skipped"
        report = skipped(f"the {failed[0]} stage failed").model_copy(update={"result": result})
    elif asked:
        report = skipped("it was not asked for")
    else:
        report = skipped("stock ops express the op and none runs as scalar code, so no kernel is needed")
    return report.model_copy(update={"asked": stage in asked})
