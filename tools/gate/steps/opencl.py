"""Launch an op's OpenCL kernel as its custom-layer XML says. The other OpenCL steps build on this one."""

import importlib
import os
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import worker  # type: ignore[import-not-found]

ROOT = Path("workspace")
runtime: Any = importlib.import_module("testing.opencl")


def layer(task: dict[str, Any], text: str | None = None) -> ElementTree.Element:
    found = ElementTree.fromstring(text or next(ROOT.glob("ops/*/gpu.xml")).read_bytes())
    wanted = {"name": task["type_name"], "type": "SimpleGPU", "version": "1"}
    if found.tag != "CustomLayer" or found.attrib != wanted:
        raise ValueError(f"gpu.xml must be one CustomLayer element with the attributes {wanted}")
    if task.get("unoptimised"):
        ElementTree.SubElement(found, "CompilerOptions", options=" -cl-opt-disable")
    return runtime.variant(found, task["variant"]) if task.get("variant") else found


def aligned(task: dict[str, Any], inputs: list[Any]) -> list[Any]:
    return list(runtime.at_one_rank(inputs)) if task["elementwise"] else inputs


def real_op(task: dict[str, Any], inputs: list[Any]) -> Any:
    """The op's node, or None if the workspace has no class for it. Call it once OpenCL is loaded."""
    if not (ROOT / "build").exists() or f"core {task['type_name']}" not in worker.registered():
        return None
    plugin = importlib.import_module("testing.gpu_plugin")
    model = plugin.models.custom_op(worker.library(), task["type_name"], inputs, task["attributes"])
    return plugin.node_of(model, task["type_name"])


def arguments(task: dict[str, Any], inputs: list[Any], outputs: list[Any] | None) -> tuple[Any, ...]:
    """A kernel's inputs, outputs and attributes. `outputs` are shapes and types; without them the op infers its own."""
    inputs, attributes = aligned(task, inputs), task["attributes"]
    if (node := real_op(task, inputs)) is not None:
        inputs, shown = importlib.import_module("testing.gpu_plugin").operands(node, inputs)
        # The launcher would supply ranks that this op does not show, and the plugin would not.
        attributes = {"input_ranks": None, "highest_rank": None, **shown}
        outputs = outputs or [(tuple(port.shape), port.element_type.to_dtype()) for port in node.outputs()]
    if outputs is None:
        raise ValueError("the op has no class to give its outputs' shapes")
    return inputs, [np.empty(shape, dtype) for shape, dtype in outputs], attributes


def run(task: dict[str, Any], _: Path) -> dict[str, Any]:
    log = Path(os.environ.setdefault("OCLGRIND_LOG", f"oclgrind-{os.getpid()}.txt"))
    read = log.stat().st_size if log.exists() else 0
    try:
        facts = {"device": runtime.device_name(), "hardware": runtime.hardware(), "outputs": []}
    except runtime.NoDevice:
        return {"device": None}
    for inputs, outputs in zip(task["feeds"], task["output_types"], strict=True):
        launch = runtime.Launch(ROOT, layer(task), *arguments(task, inputs, outputs))
        launch.run()
        if log.exists() and (complaint := log.read_bytes()[read:].decode(errors="replace").strip()):
            return facts | {"complaint": complaint[:1500]}
        facts["outputs"].append(launch.outputs())
        facts["kernels"] = launch.kernels
    return facts
