"""Try a fusion where a model would use it: cut some of those subgraphs out, and run them on the model's own values."""

from pathlib import Path
from typing import Any

import numpy as np
import openvino as ov
import worker  # type: ignore[import-not-found]
from fusion_speed import fastest, runtime  # type: ignore[import-not-found]
from model_profile import constants, converted, fused, replaced, values  # type: ignore[import-not-found]
from openvino import opset13 as ops

MOST_CUTS, SAMPLE = 6, 1 << 18  # elements of each result that are compared
Port = tuple[str, int]


def run(task: dict[str, Any], _: Path) -> dict[str, Any]:
    """For each cut, the outputs are the stock graph's and then the fused one's."""
    model = converted(task, task["applied"])
    roots, gone = replaced(model, task["fusion"])
    chosen = (
        [roots[index] for index in sorted({*np.linspace(0, len(roots) - 1, MOST_CUTS, dtype=int)})] if roots else []
    )
    inner = (gone - set(roots)) | constants(model)
    cuts = [_cut(model, root, inner) for root in chosen]
    ports = sorted({port for _, inputs in cuts for port in inputs})
    nodes = {node.get_friendly_name(): node for node in model.get_ops()}
    given = dict(zip(ports, values(model, [nodes[name].output(index) for name, index in ports], task), strict=True))
    facts: dict[str, Any] = {"count": len(roots), "seconds": [], "outputs": [], "runtime": []}
    for stock, inputs in cuts:
        if not replaced(stock, task["fusion"])[0]:
            continue
        both = (stock, fused(stock.clone(), [task["fusion"]]))
        compiled = [worker.core(worker.library()).compile_model(each, "CPU") for each in both]
        requests, feed = [each.create_infer_request() for each in compiled], [given[port] for port in inputs]
        results = [worker.models.infer(request, feed)[0] for request in requests]
        facts["outputs"].append([each.ravel()[:: each.size // SAMPLE | 1] for each in results])
        facts["seconds"].append(fastest(requests, feed))
        facts["runtime"] = runtime(compiled[0])
    return facts


def _cut(model: ov.Model, root: str, inner: set[str]) -> tuple[ov.Model, list[Port]]:
    """The root and the inner nodes above it, as a model whose dimensions are as open as before."""
    last = next(node for node in model.clone().get_ops() if node.get_friendly_name() == root)
    parameters: dict[Port, Any] = {}
    seen, waiting = {root}, [last]
    while waiting:
        for target in waiting.pop().inputs():
            source = target.get_source_output()
            name = source.get_node().get_friendly_name()
            if name not in inner:
                fresh = ops.parameter(source.get_partial_shape(), source.get_element_type())
                target.replace_source_output(parameters.setdefault((name, source.get_index()), fresh).output(0))
            elif name not in seen:
                seen.add(name)
                waiting.append(source.get_node())
    return ov.Model([last.output(0)], list(parameters.values())), list(parameters)
