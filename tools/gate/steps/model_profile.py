"""A whole model's graph, with the real shapes of its values and the time that the CPU plugin spends on each node."""

import importlib
import time
from pathlib import Path
from typing import Any

import numpy as np
import openvino as ov
import worker  # type: ignore[import-not-found]
from openvino import opset13 as ops

Task = dict[str, Any]
LEAST_RUNS, LEAST_SECONDS = 3, 1.0


def run(task: Task, _: Path) -> dict[str, Any]:
    model = converted(task, task["applied"])
    nodes = model.get_ordered_ops()
    positions = {node.get_friendly_name(): position for position, node in enumerate(nodes)}
    shapes, constant = _shapes(model, task), constants(model)
    scalar = importlib.import_module("describe").scalar
    described: list[dict[str, Any]] = []
    for node in nodes:
        name, kind = node.get_friendly_name(), node.get_type_name()
        operands = [
            (positions[value.get_node().get_friendly_name()], value.get_index()) for value in node.input_values()
        ]
        element = node.get_output_element_type(0)
        is_number = name in constant and element != ov.Type.string
        described.append(
            {
                "type": kind,
                "operands": operands,
                "attributes": node.get_attributes() if kind.lower() in task["types"] else {},
                "element": element.to_string(),
                "shape": shapes.get(name),
                "constant": name in constant,
                "value": scalar(node, [described[at]["value"] for at, _ in operands]) if is_number else None,
            }
        )
    rewritten = {name: [positions[root] for root in replaced(model, name)[0]] for name in rewrites().REWRITES}
    return {"nodes": described, "runtime": _runtime(model, task, positions), "rewrites": rewritten}


def converted(task: Task, fusions: list[str]) -> ov.Model:
    """Each node gets a name of its own, which a fusion and the plugin's counters pass on."""
    model = fused(worker.workspace().convert_model(task["path"]), fusions)
    for position, node in enumerate(model.get_ordered_ops()):
        node.set_friendly_name(f"node{position}")
    return model


def fused(model: ov.Model, fusions: list[str]) -> ov.Model:
    """`fusions` are the names of ops and of rewrites."""
    worker.workspace().fuse(model, [name for name in fusions if name not in rewrites().REWRITES])
    for name in sorted(set(fusions) & set(rewrites().REWRITES)):
        rewrites().rewrite(model, name)
    return model


def replaced(model: ov.Model, fusion: str) -> tuple[list[str], set[str]]:
    """The last node of each subgraph that the fusion takes, and every node that is gone with them."""
    copy = model.clone()
    before = {node.get_instance_id(): node.get_friendly_name() for node in copy.get_ordered_ops()}
    after = {node.get_instance_id(): node.get_friendly_name() for node in fused(copy, [fusion]).get_ordered_ops()}
    gone = {name for identity, name in before.items() if identity not in after}
    return [name for name in after.values() if name in gone], gone


def rewrites() -> Any:
    return importlib.import_module("workspace.rewrites")


def constants(model: ov.Model) -> set[str]:
    found: set[str] = set()
    for node in model.get_ordered_ops():
        operands = {value.get_node().get_friendly_name() for value in node.input_values()}
        if node.get_type_name() == "Constant" or (operands and operands <= found):
            found.add(node.get_friendly_name())
    return found


def feed(model: ov.Model, task: Task) -> list[Any]:
    return [next(task["inputs"][name] for name in port.get_names() if name in task["inputs"]) for port in model.inputs]


def values(model: ov.Model, wanted: list[ov.Output], task: Task) -> list[Any]:
    """What these outputs of the model's nodes hold for the task's inputs."""
    if not wanted:
        return []
    probe = ov.Model([ops.result(value) for value in wanted], model.get_sinks(), model.get_parameters())
    request = worker.core(worker.library()).compile_model(probe, "CPU").create_infer_request()
    return list(worker.models.infer(request, feed(model, task)))


def _shapes(model: ov.Model, task: Task) -> dict[str, list[int]]:
    """Of the nodes that a formula can express, and of their operands."""
    model = model.clone()
    nodes = [node for node in model.get_ordered_ops() if node.get_type_name().lower() in task["types"]]
    nodes += [value.get_node() for node in nodes for value in node.input_values()]
    ports = {node.get_friendly_name(): node.output(0) for node in nodes if node.get_output_size() == 1}
    known = {name: list(port.get_shape()) for name, port in ports.items() if port.get_partial_shape().is_static}
    unknown = [name for name in ports if name not in known]
    found = values(model, [ops.shape_of(ports[name]).output(0) for name in unknown], task)
    return known | {name: shape.tolist() for name, shape in zip(unknown, found, strict=True)}


def _runtime(model: ov.Model, task: Task, positions: dict[str, int]) -> list[dict[str, Any]]:
    compiled = worker.core(worker.library()).compile_model(model, "CPU", {"PERF_COUNT": "YES"})
    request = compiled.create_infer_request()

    def totals(runs: int) -> Any:
        return runs * np.array([entry.real_time.total_seconds() for entry in request.profiling_info])

    worker.models.infer(request, feed(model, task))
    first, runs, deadline = totals(1), 0, time.perf_counter() + LEAST_SECONDS
    while runs < LEAST_RUNS or time.perf_counter() < deadline:
        request.infer(share_outputs=True)
        runs += 1
    seconds = np.maximum(totals(runs + 1) - first, 0) / runs  # the counters are means, and the first run also compiles
    infos = {node.get_friendly_name(): node.rt_info for node in compiled.get_runtime_model().get_ordered_ops()}
    return [
        {
            "type": info["layerType"].astype(str),
            "how": info["primitiveType"].astype(str),
            "seconds": float(spent),
            "nodes": [
                positions[name] for name in info["originalLayersNames"].astype(str).split(",") if name in positions
            ],
        }
        for entry, spent in zip(request.profiling_info, seconds, strict=True)
        if (info := infos.get(entry.node_name)) is not None and entry.status == entry.Status.EXECUTED
    ]
