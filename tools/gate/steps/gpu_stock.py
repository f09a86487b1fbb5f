"""Time an op's stock graph and its custom layer in OpenVINO's GPU plugin, which may give stock ops to oneDNN."""

import importlib
import statistics
from collections import defaultdict
from pathlib import Path
from typing import Any

import worker  # type: ignore[import-not-found]

RUNS = 30
on_gpu: Any = importlib.import_module("gpu_plugin")
plugin, models = on_gpu.plugin, on_gpu.plugin.models


def run(task: dict[str, Any], _: Path) -> dict[str, Any]:
    stock = models.convert(worker.workspace(), task["model"])
    facts: dict[str, Any] = {"ops": sorted(set(models.op_types(stock)))}
    if not task["timed"] or not on_gpu.core():
        return facts
    inputs = importlib.import_module("opencl_times").sized(task)
    operands = on_gpu.step.aligned(task, inputs)
    custom = models.custom_op(worker.library(), task["type_name"], operands, task["attributes"])
    facts["custom"] = kernels(custom, operands)
    if task["type_name"] not in facts["ops"]:
        fed = [value for index, value in enumerate(inputs) if index not in task["model_constants"]]
        try:
            stock.reshape({index: list(value.shape) for index, value in enumerate(fed)})
            facts["stock"] = kernels(stock, fed)
        except RuntimeError as error:
            facts["stock_error"] = str(error).strip().splitlines()[-1]
    return facts


def kernels(model: Any, inputs: list[Any]) -> list[tuple[str, str, float]]:
    """Each node that ran: its type, its implementation and its median device time in microseconds."""
    request = plugin.compiled(on_gpu.core(), model, PERF_COUNT=True).create_infer_request()
    times = defaultdict(list)
    for _ in range(RUNS):
        models.infer(request, inputs)
        for node in request.profiling_info:
            if node.status.name == "EXECUTED" and node.node_type not in ("Parameter", "Result"):
                times[node.node_name, node.node_type, node.exec_type].append(node.real_time.total_seconds() * 1e6)
    return [(kind, how, statistics.median(each)) for (_, kind, how), each in times.items()]
