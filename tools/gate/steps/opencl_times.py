"""Time some versions of a layer side by side, by OpenCL's events."""

import importlib
import statistics
import time
from pathlib import Path
from typing import Any

import numpy as np

ROUNDS, MOST_RUNS, ROUND_SECONDS = 3, 40, 0.01
step: Any = importlib.import_module("opencl")


def run(task: dict[str, Any], _: Path) -> dict[str, Any]:
    """`layers` are XML texts, each with a variant or None. One after the first that the device refuses has no times."""
    step.runtime.context()
    inputs, outputs, attributes = step.arguments(task, sized(task), None)
    launches: list[Any] = []
    for text, variant in task["layers"]:
        try:
            layer = step.layer(task | {"variant": variant}, text)
            launch = step.runtime.Launch(step.ROOT, layer, inputs, outputs, attributes)
            launch.run()
        except Exception:
            if not launches:
                raise
            launch = None
        launches.append(launch)
    rounds = [[launch and median(launch) for launch in launches] for _ in range(ROUNDS)]
    return {
        "seconds": [list(times) if times[0] is not None else None for times in zip(*rounds, strict=True)],
        "bytes": sum(tensor.nbytes for tensor in (*inputs, *outputs)),
    }


def sized(task: dict[str, Any]) -> list[Any]:
    """The case's own values, repeated to fill the shapes."""
    return [np.resize(value, shape) for value, shape in zip(task["feeds"][0], task["shapes"], strict=True)]


def median(launch: Any) -> float:
    times, deadline = [launch.run()], time.perf_counter() + ROUND_SECONDS
    while len(times) < MOST_RUNS and time.perf_counter() < deadline:
        times.append(launch.run())
    return float(statistics.median(times))
