"""Runs inside the sandbox: one op in each runtime, in turns, on the same input and the same number of threads."""

import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import stopwatch  # type: ignore[import-not-found]
import worker  # type: ignore[import-not-found]

UNCACHED_ELEMENTS = 1 << 27


def run(task: dict[str, Any], _: Path) -> dict[str, Any]:
    """A task with no shape asks about the machine."""
    import torch

    torch.set_num_threads(task["threads"])
    if "shape" not in task:
        source, target = torch.ones(UNCACHED_ELEMENTS), torch.ones(UNCACHED_ELEMENTS)
        seconds = stopwatch.race({"copy": lambda: target.copy_(source)})["copy"]
        return {
            "memory_gb_per_s": 2 * source.nbytes / seconds / 1e9,
            "processor": [*re.findall(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()), "a CPU"][0],
            "instruction_set": stopwatch.instruction_set(worker.library()),
        }

    low, high = task["values"]
    x = np.random.default_rng(0).uniform(low, high, task["shape"]).astype(np.float32)
    calls: dict[str, Callable[[], Any]] = {}
    holds_op = {}
    for name, fuse in (("opwright", True), ("stock", False)):
        model = worker.workspace().convert_model(io.BytesIO(task["models"][0]), fuse=fuse)
        holds_op[name] = task["type_name"] in worker.models.op_types(model)
        if fuse or not holds_op[name]:
            calls[name] = stopwatch.inference(worker.core(worker.library()), model, [x], task["threads"])
    if session := _session(task):
        calls["onnxruntime"] = _bound(session, x)
    if task["torch"]:
        formula, tensor = eval(f"lambda x: {task['torch']}"), torch.from_numpy(x)
        calls["pytorch"] = lambda: formula(tensor)

    ours = np.array(calls["opwright"]()[0])
    for name in calls.keys() - {"opwright"}:
        result = calls[name]()
        theirs = np.asarray(result if name == "pytorch" else result[0])
        if theirs.shape != ours.shape or not np.allclose(ours, theirs, rtol=1e-3, atol=1e-4 * np.abs(theirs).mean()):
            return {"error": f"its values on {task['shape']} differ from those of {name}"}
    source, target = (torch.ones((x.size + ours.size) // 2) for _ in range(2))
    times = stopwatch.race(calls | {"copy": lambda: target.copy_(source)})
    ms = {name: 1000 * seconds for name, seconds in times.items()}
    return {"shape": task["shape"], "ms": ms, "bytes": x.nbytes + ours.nbytes, "fused": holds_op["opwright"]}


def _session(task: dict[str, Any]) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = task["threads"], 4
    try:
        return onnxruntime.InferenceSession(task["models"][1], options, providers=["CPUExecutionProvider"])
    except Exception as error:
        if re.search("No Op registered|NOT_IMPLEMENTED", str(error)):
            return None
        raise


def _bound(session: Any, x: Any) -> Callable[[], Any]:
    """With its input and output bound, so that a call allocates and copies nothing."""
    (given,), (made,), binding = session.get_inputs(), session.get_outputs(), session.io_binding()
    output = np.zeros_like(session.run(None, {given.name: x})[0])
    binding.bind_cpu_input(given.name, x)
    binding.bind_output(made.name, "cpu", 0, np.float32, output.shape, output.ctypes.data)
    return lambda: session.run_with_iobinding(binding) or [output]
