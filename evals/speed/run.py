"""Enable the benchmark's ops with no model, then time them in the sandbox."""

import zlib
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from ... import orchestrator
from ...tools.errors import Blocked, RequestError
from ...tools.extras import require
from ...tools.gate import jobs
from ...tools.gate.speed import TIMING
from ...tools.options import Options
from ...tools.report import Event, Progress
from ...tools.targets.extension.workspace import Extension
from .results import Race, Results, Row
from .workloads import Workload, workloads

ROOM = jobs.Room(seconds=600, memory_mb=8192)


def benchmark(only: Sequence[str], into: Path, seed: int, threads: int, progress: Progress) -> Results:
    chosen = _named(only)
    require("bench", "The benchmark")
    specs = {each.op: each.spec() for each in chosen}
    options = Options(into=into, stages=("core", "frontend", "cpu", "fusion"))
    for op in orchestrator.enable(list(specs.values()), options, progress).ops:
        if failed := [stage.reason for stage in op.stages.values() if stage.result in ("failed", "blocked")]:
            raise Blocked(f"{op.op} could not be enabled, so there is nothing to time: {failed[0]}")
    package = Extension(into).as_built()

    def measured(tasks: list[dict[str, Any]], what: str) -> list[dict[str, Any]]:
        tasks = [task | {"threads": threads, "seconds": ROOM.seconds} for task in tasks]
        results = jobs.run("race", tasks, package, TIMING, ROOM)
        if error := next((result.error for result in results if result.error), None):
            raise Blocked(f"{what} could not be timed: {error}")
        return [result.facts for result in results]

    rows = []
    for each in chosen:
        progress(Event(each.name, "bench", "running", each.label or "timing"))
        rng, spec = np.random.default_rng([seed, zlib.crc32(f"{each.op} {each.label}".encode())]), specs[each.op]
        common = {"type_name": spec.type_name, "values": each.values, "torch": each.torch}
        tasks = [common | {"shape": shape, "models": each.models(spec, shape, rng)} for shape in each.shapes(rng)]
        small, *races = (Race(**facts) for facts in measured(tasks, each.name))
        rows.append(Row(op=each.name, label=each.label, small=small, races=races))
        progress(Event(each.name, "bench", "passed", " ".join(f"{speedup:.1f}x" for speedup in rows[-1].speedups)))
    versions = {name: version(name) for name in ("openvino", "onnxruntime", "torch")}
    return Results(seed=seed, threads=threads, versions=versions, rows=rows, **measured([{}], "The memory")[0])


def _named(only: Sequence[str]) -> list[Workload]:
    every, wanted = workloads(), {name.rpartition(".")[2].lower() for name in only}
    if unknown := wanted - {each.name.lower() for each in every}:
        names = ", ".join(dict.fromkeys(each.name for each in every))
        raise RequestError(f"The benchmark has no op named {unknown.pop()}. It has {names}.")
    return [each for each in every if not wanted or each.name.lower() in wanted]
