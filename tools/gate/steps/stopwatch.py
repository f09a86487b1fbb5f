"""Runs inside the sandbox: how the steps that time a CPU kernel do so."""

import ctypes
import time
from collections.abc import Callable, Mapping, Sequence
from statistics import median
from typing import Any

ROUNDS, BURST_SECONDS, REST_SECONDS, PATIENCE_SECONDS = 5, 0.03, 0.015, 0.6


def race(calls: Mapping[str, Callable[[], Any]]) -> dict[str, float]:
    """Seconds for each: the median call of its best burst. In bursts, since a runtime's idle threads spin a while."""
    best, spent = dict.fromkeys(calls, float("inf")), dict.fromkeys(calls, 0.0)
    for name, call in [*calls.items()] * ROUNDS:
        if spent[name] > PATIENCE_SECONDS:
            continue
        time.sleep(REST_SECONDS)
        stamps = [time.perf_counter()]
        while stamps[-1] - stamps[0] < BURST_SECONDS:
            call()
            stamps.append(time.perf_counter())
        best[name] = min(best[name], median(map(float.__sub__, stamps[1:], stamps)))
        spent[name] += stamps[-1] - stamps[0]
    return best


def inference(core: Any, model: Any, inputs: Sequence[Any], threads: int) -> Callable[[], Any]:
    """A call of the compiled model that copies neither its inputs nor its outputs."""
    import openvino as ov

    settings = {"INFERENCE_NUM_THREADS": threads, "ENABLE_HYPER_THREADING": True, "ENABLE_CPU_PINNING": False}
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    for port, value in zip(request.model_inputs, inputs, strict=True):
        request.set_tensor(port, ov.Tensor(value, shared_memory=value.ndim > 0))
    return lambda: request.infer(share_outputs=True)


def instruction_set(library: str) -> str:
    """The one whose copies of the kernels this process runs."""
    name = ctypes.CDLL(library).opwright_instruction_set
    name.restype = ctypes.c_char_p
    return str(name().decode())
