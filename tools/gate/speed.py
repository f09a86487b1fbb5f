"""Time a CPU kernel on large inputs, and find out what holds it back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..cases import Array, Case
from ..errors import Blocked
from ..spec import OpSpec
from ..targets.extension.layout import LIBRARY
from ..targets.target import Package
from ..workspace.build import CORES
from . import jobs
from .compare import agree
from .tasks import task

# The gate's usual allocator overwrites what it frees. This one keeps it, so that no runtime pays for new pages.
TIMING = {"MALLOC_PERTURB_": "0", "MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(1 << 30)}
ELEMENTS, LAYOUTS = (1 << 17, 1 << 21), 3


@dataclass(frozen=True)
class Timing:
    case: str
    bytes: int
    seconds: dict[str, float]  # of kernel, one_thread and copy, and of rival where one was given
    agrees: bool  # with the rival

    def __str__(self) -> str:
        kernel, one_thread, copy = (self.seconds[name] for name in ("kernel", "one_thread", "copy"))
        return (
            f"{self.case}: {1000 * kernel:.3g} ms, {self.bytes / kernel / 1e9:.1f} GB/s. One thread takes "
            f"{one_thread / kernel:.1f}x as long as {CORES}, and {one_thread / copy:.1f}x as long as its copy."
        )


def timings(spec: OpSpec, cases: Sequence[Case], package: Package, rival: Package | None = None) -> list[Timing]:
    """The largest cases, each grown to two sizes. A `rival` build of the op takes turns with it in one process."""
    sized = [case for case in cases if case.type == cases[0].type and case.feeds[0].inputs[0].ndim]
    sized.sort(key=lambda case: (case.type == "float32", case.feeds[0].inputs[0].size), reverse=True)
    trials = [
        (case, _grown(spec, case, size)) for case in sized[: 1 if spec.elementwise else LAYOUTS] for size in ELEMENTS
    ]
    files = {**package, "build/rival.so": rival[LIBRARY]} if rival else package

    def run(trials: list[tuple[Case, list[Array]]]) -> tuple[list[Timing], str | None]:
        tasks = [
            task(spec, case) | {"inputs": list(map(jobs.packed, inputs)), "threads": CORES} for case, inputs in trials
        ]
        results = jobs.run("kernel_speed", tasks, files, TIMING)
        found = [_timing(*trial, result) for trial, result in zip(trials, results, strict=True) if not result.error]
        return found, next((result.error for result in results if result.error), None)

    found, error = run(trials)
    if not found:  # the op may not take a longer first axis
        found, error = run([(case, case.feeds[0].inputs) for case in sized[:LAYOUTS]])
    if not found:
        raise Blocked(f"The kernel could not be timed: {error or 'no case has a tensor'}")
    return found


def _grown(spec: OpSpec, case: Case, elements: int) -> list[Array]:
    inputs = case.feeds[0].inputs
    if spec.elementwise:  # within every function's domain, outside which vector maths takes a slow path
        rng = np.random.default_rng(0)
        return [rng.uniform(0.05, 0.95, (elements // 1024, 1024)).astype(value.dtype) for value in inputs]
    times = math.ceil(elements / max(inputs[0].size, 1))
    return [np.concatenate([value] * times) if value.shape == inputs[0].shape else value for value in inputs]


def _timing(case: Case, inputs: list[Array], result: jobs.Result) -> Timing:
    shapes = ", ".join(str(list(value.shape)) if value.ndim else str(value) for value in inputs)
    named: dict[str, Any] = {name: value for name, value in case.attributes.items() if not isinstance(value, list)}
    seconds = {name: float(value) for name, value in result.facts["seconds"].items()}
    agrees = all(map(agree, result.outputs[0], result.outputs[-1]))
    return Timing(f"{shapes}{f' {named}' if named else ''}", int(result.facts["bytes"]), seconds, agrees)
