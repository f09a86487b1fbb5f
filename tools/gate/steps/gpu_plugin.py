"""Run an op through OpenVINO's GPU plugin, with its custom-layer XML."""

import importlib
import os
from functools import cache
from pathlib import Path
from typing import Any

import openvino as ov
import openvino.opset13 as ops
import worker  # type: ignore[import-not-found]

plugin: Any = importlib.import_module("testing.gpu_plugin")
step: Any = importlib.import_module("opencl")


@cache
def core() -> Any:
    config = step.ROOT / f"gpu_config-{os.getpid()}.xml"  # sources are found from its folder
    config.write_bytes(next(step.ROOT.glob("ops/*/gpu.xml")).read_bytes())
    return plugin.new_core(worker.library(), config)


def run(task: dict[str, Any], _: Path) -> dict[str, Any]:
    if not core():
        return {"unable": "OpenVINO finds no GPU"}
    facts = {"device": core().get_property("GPU", "FULL_DEVICE_NAME")}
    feeds = [step.aligned(task, inputs) for inputs in task["feeds"]]
    try:
        outputs = plugin.run(core(), worker.library(), task["type_name"], feeds, task["attributes"], task["dynamic"])
    except RuntimeError:
        if fault := fault_with_stock_ops(feeds[0], task["dynamic"]):
            return facts | {"unable": f"it fails on a stock op with the same inputs: {fault}"}
        raise
    return facts | {"outputs": [each[: task["output_count"]] for each in outputs]}


def fault_with_stock_ops(inputs: list[Any], dynamic: bool) -> str | None:
    """On a GPU that the plugin was not written for, its own kernels may not build."""
    ports = [ops.parameter([-1] * value.ndim if dynamic else value.shape, value.dtype) for value in inputs]
    try:
        model = ov.Model([ops.abs(ops.convert(port, "f32")) for port in ports], ports)
        plugin.models.infer(plugin.compiled(core(), model).create_infer_request(), inputs)
    except RuntimeError as error:
        return str(error).strip().splitlines()[-1]
    return None
