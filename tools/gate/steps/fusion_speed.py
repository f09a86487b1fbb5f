"""Time a model with an op's fusion and without it."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import worker  # type: ignore[import-not-found]

BURSTS, BURST_SECONDS, CLEARLY_FASTER = 4, 0.04, 1.3
IDLE = ("Input", "Output", "Const", "Reshape")  # the plugin's nodes that compute nothing


def run(task: dict[str, Any], _: Path) -> dict[str, Any]:
    stock = worker.models.convert(worker.workspace(), task["model"])
    both = (stock, worker.workspace().fuse(stock.clone(), [task["op"]]))
    compiled = [worker.core(worker.library()).compile_model(model, "CPU") for model in both]
    requests = [each.create_infer_request() for each in compiled]
    seconds = fastest(requests, task["feeds"][0])
    # A time counts only for work that is done, so both then compute other values at the same size.
    others = [np.flip(value) if value.dtype.kind == "f" else value for value in task["feeds"][0]]
    return {
        "seconds": seconds,
        "outputs": [worker.models.infer(request, others) for request in requests],
        "runtime": runtime(compiled[0]),
    }


def runtime(compiled: Any) -> list[tuple[str, str]]:
    return [node for node in worker.models.runtime_nodes(compiled) if node[0] not in IDLE]


def fastest(requests: Sequence[Any], inputs: Sequence[Any], bursts: int = BURSTS) -> list[float]:
    """Each request's best time. They take turns, in bursts, since one model's idle threads spin for a while."""
    best = [float("inf")] * len(requests)
    for request in requests:
        worker.models.infer(request, inputs)
    for turn in range(3 * bursts):
        if turn >= bursts and best[0] > CLEARLY_FASTER * best[-1]:  # a close result on a busy machine may be chance
            break
        for index, request in enumerate(requests):
            deadline = time.perf_counter() + BURST_SECONDS
            while (start := time.perf_counter()) < deadline:
                request.infer(share_outputs=True)
                best[index] = min(best[index], time.perf_counter() - start)
    return best
