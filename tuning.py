"""Tune a workspace's GPU kernels on the device at hand, which may not be the one that they were written on."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from .agents.gpu import kernel_package
from .agents.job import Job
from .agents.run import Run
from .agents.stage import Task
from .tools.errors import Blocked, RequestError
from .tools.gate import gpu_speed, gpu_stock
from .tools.gate.final import stage_report
from .tools.gate.gpu_speed import Shapes
from .tools.options import Options
from .tools.report import OpReport, Progress, StageReport
from .tools.targets.target import Change, Conflict
from .tools.workspace.build import BuildError


class Tuned(BaseModel):
    op: str
    gpu: StageReport  # the gate's word on the kernel, with its times
    local_size: int | None = None
    microseconds: dict[int, float] = {}  # by local size
    in_plugin: gpu_stock.Comparison | None = None
    notes: list[str] = []


def tune(into: Path, ops: Sequence[str], shapes: Shapes | None, progress: Progress) -> list[Tuned]:
    """The named ops, or else all that have a GPU kernel."""
    with Run.open([], Options(into=into), progress) as run:
        specs = {spec.op: spec for spec in run.target.specs() if "gpu.xml" in run.target.read(spec)}
        absent = "".join(f" for {op}" for op in [op for op in ops if op not in specs][:1])
        if absent or not specs:
            held = f"It has them for {', '.join(specs)}." if specs else "`opwright enable OP --stages gpu` adds one."
            raise RequestError(f"{into} has no GPU kernel{absent}. {held}")
        chosen = [specs[op] for op in dict.fromkeys(ops or specs)]
        if shapes and (odd := [spec for spec in chosen if len(shapes) > len(spec.inputs)]):
            raise RequestError(f"{odd[0].op} has fewer inputs than the {len(shapes)} shapes that were given.")
        return [_tune(run.job(spec), shapes) for spec in chosen]


def _tune(job: Job, shapes: Shapes | None) -> Tuned:
    spec, base = job.spec, job.target.read(job.spec)
    task, parts = Task(job, spec, base, secrets.randbits(31)), dict(base)
    tuned = Tuned(op=spec.op, gpu=StageReport(result="blocked", plugin_ran=False))
    try:
        cases = task.gate.cases_for("gpu")
        job.tell("gpu", "running", "timing each local work size")
        found = gpu_speed.tune(spec, cases, kernel_package(task, base), shapes)
        job.tell("gpu", "running", f"checking the kernel with a local size of {found.size}")
        parts["gpu.xml"] = found.layer
        tuned.gpu = stage_report("gpu", task.gate.check("gpu", parts), tuned.gpu)
        if tuned.gpu.result == "passed":
            tuned.gpu.times, tuned.local_size, tuned.microseconds = found.times, found.size, found.microseconds
            with suppress(Blocked):  # the plugin's check says why
                tuned.in_plugin = gpu_stock.compare(spec, cases, job.target.package(spec, parts), shapes)
            report = OpReport(op=spec.op, state=job.target.status(spec.op)["state"], route="kernel", stages={})
            tuned.notes = job.target.commit(Change(spec, base, parts, report, 0, verb="Tune"), always=False)
    except Blocked as cause:
        tuned.gpu.reason = str(cause)
    except (BuildError, Conflict) as cause:
        tuned.gpu = StageReport(result="failed", reason=str(cause) or "its files were changed meanwhile")
    job.tell("gpu", tuned.gpu.result, tuned.gpu.reason or f"local size {tuned.local_size}")
    return tuned
