"""Tuning a CPU kernel: each candidate meets the gate and then the best so far, and stays only if it beats both."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from statistics import geometric_mean
from typing import TYPE_CHECKING

from ..tools.errors import Blocked
from ..tools.gate import speed
from ..tools.targets.target import Package, Parts
from ..tools.workspace import build
from .stage import Attempt, Task

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

KERNEL, LOOP = "cpu.cpp", "#pragma omp simd\n"
WORTH = 1.05  # a smaller gain, or a smaller loss on one shape, may be noise


@dataclass
class Tuner:
    task: Task
    best: Attempt

    def offer(self, candidate: Attempt) -> str:
        """Returns what became of it."""
        if candidate.files == self.best.files:
            return "Nothing has changed since the best kernel."
        verdict = self.task.gate.check("cpu", {**self.task.parts, **candidate.files})
        if not verdict.ok:
            return self._tell("dropped, since it fails the gate", verdict.findings)
        packages = (_package(self.task, each.files) for each in (candidate, self.best))
        timings = speed.timings(self.task.spec, self.task.gate.cases_for("cpu"), *packages)
        if wrong := next((each for each in timings if not each.agrees), None):
            return self._tell(f"dropped, since it gives other values on {wrong.case}")
        gains = [each.seconds["rival"] / each.seconds["kernel"] for each in timings]
        details = "\n".join(f"{gain:.2f}x on {each}" for gain, each in zip(gains, timings, strict=True))
        gain = geometric_mean(gains)
        if gain < WORTH or min(gains) < 1 / WORTH:
            return self._tell(
                f"dropped at {gain:.2f}x the best kernel's speed, and {min(gains):.2f}x at worst", details
            )
        self.best = replace(candidate, verdict=verdict)
        return self._tell(f"kept at {gain:.2f}x the speed of the best kernel before it", details)

    def _tell(self, outcome: str, details: str = "") -> str:
        self.task.job.tell("cpu", "running", f"tuning: a candidate was {outcome}")
        return f"It was {outcome}.\n{details}".strip()


def tuned(task: Task, start: Attempt) -> Attempt:
    """The fastest kernel that is right. The drafts' candidates come first, and then a model's."""
    tuner = Tuner(task, start)
    try:
        for text in _unrolled(start.files[KERNEL]) if task.job.options.drafts else ():
            tuner.offer(replace(start, files={**start.files, KERNEL: text}))
        if task.job.session.model:
            _ask_model(tuner)
    except Blocked as cause:
        task.job.tell("cpu", "running", f"tuning stopped: {cause}")
    return tuner.best


def measuring_tools(task: Task, parts: Callable[[], Parts]) -> list["BaseTool"]:
    from ..tools.toolbox import speed_tools

    def benchmark() -> str:
        return "\n".join(map(str, speed.timings(task.spec, task.gate.cases_for("cpu"), _package(task, parts()))))

    def profile() -> str:
        from ..tools.targets.extension.layout import skeleton, under

        tree = {**skeleton(), **under("ops/op", task.gate.built_for("cpu", parts()))}
        return f"{benchmark()}\n\n{build.vector_report(tree, f'ops/op/{KERNEL}')}"

    return speed_tools(benchmark=benchmark, profile=profile)


def _unrolled(kernel: str) -> Iterator[str]:
    """Several vectors in each step hide a long chain's latency, until the registers run out."""
    return (kernel.replace(LOOP, f"{LOOP[:-1]} simdlen({lanes})\n") for lanes in (16, 32) if LOOP in kernel)


def _ask_model(tuner: Tuner) -> None:
    from ..tools.drafts.source import formatted
    from ..tools.toolbox import candidate_tool
    from .bench import Bench, prompts

    start = {**tuner.task.parts, **tuner.best.files}
    bench = Bench(replace(tuner.task, parts=start), "cpu", [KERNEL], start)

    def offer() -> str:
        files = {**tuner.best.files, KERNEL: formatted(bench.written().get(KERNEL, ""))}
        outcome = tuner.offer(replace(tuner.best, author="model", files=files))
        bench.files.write(f"{bench.folder}/{KERNEL}", tuner.best.files[KERNEL])
        return outcome

    tools = [*measuring_tools(tuner.task, lambda: {**start, **bench.written()}), candidate_tool(offer)]
    shown = {name: start[name] for name in ("op.hpp", "op.cpp", KERNEL)}
    findings = prompts.get_template("tune.md").render()
    bench.work(["add-cpu-op"], tools, lambda _: None, files=shown, findings=findings, briefing="")
    offer()  # what it left untried


def _package(task: Task, files: Parts) -> Package:
    return task.job.target.package(task.spec, task.gate.built_for("cpu", {**task.parts, **files}))
