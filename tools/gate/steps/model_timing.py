"""Time a whole model without fusions and with them, each through a saved IR."""

import time
from pathlib import Path
from typing import Any

import openvino as ov
import worker  # type: ignore[import-not-found]
from fusion_speed import fastest  # type: ignore[import-not-found]
from model_profile import feed, fused  # type: ignore[import-not-found]

SECONDS, LEAST_TURNS, MOST_TURNS = 8, 3, 20  # for each precision; a close result gets three times as many
PRECISION = "INFERENCE_PRECISION_HINT"


def run(task: dict[str, Any], _: Path) -> dict[str, Any]:
    """The outputs are those at f32."""
    model = worker.workspace().convert_model(task["path"])
    inputs, kinds = feed(model, task), worker.models.op_types(model)
    saved = [worker.models.save(model, Path("stock.xml"))]
    if worker.models.op_types(fused(model, task["fusions"])) == kinds:
        return {"seconds": {}}
    saved.append(worker.models.save(model, Path("fused.xml")))
    del model
    facts: dict[str, Any] = {"seconds": {}}
    core = worker.core(worker.library())
    for precision in dict.fromkeys(["f32", ov.Core().get_property("CPU", PRECISION).to_string()]):
        requests = [core.compile_model(path, "CPU", {PRECISION: precision}).create_infer_request() for path in saved]
        start = time.perf_counter()
        facts.setdefault("outputs", [worker.models.infer(request, inputs) for request in requests])
        turns = min(max(int(SECONDS / (time.perf_counter() - start)), LEAST_TURNS), MOST_TURNS)
        facts["seconds"][precision] = fastest(requests, inputs, turns)
    return facts
