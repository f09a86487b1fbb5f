"""Runs inside the sandbox: time the custom op alone, on all threads and on one."""

from pathlib import Path
from typing import Any

import numpy as np
import stopwatch  # type: ignore[import-not-found]
import worker  # type: ignore[import-not-found]

RIVAL = Path("workspace/build/rival.so")


def run(task: dict[str, Any], _: Path) -> dict[str, Any]:
    fed = [np.array(value) for index, value in enumerate(task["inputs"]) if index not in task["constants"]]

    def call(library: str, threads: int) -> Any:
        operands = (task["inputs"], task["attributes"], task["constants"])
        model = worker.models.custom_op(library, task["type_name"], *operands)
        return stopwatch.inference(worker.core(library), model, fed, threads)

    calls = {"kernel": call(worker.library(), task["threads"])}
    if RIVAL.exists():
        calls["rival"] = call(str(RIVAL.resolve()), task["threads"])
    moved = sum(value.nbytes for value in [*fed, *calls["kernel"]().values()])
    source, target = np.ones((2, moved // 2), np.uint8)
    others = {"one_thread": call(worker.library(), 1), "copy": lambda: np.copyto(target, source)}
    seconds = stopwatch.race(calls | others)
    # A time counts only for work that is done, so both then compute other values at the same size.
    fed[0][...] = np.flip(fed[0]).copy()
    outputs = [[np.array(value) for value in each().values()] for each in calls.values()]
    return {"seconds": seconds, "bytes": moved, "outputs": outputs}
