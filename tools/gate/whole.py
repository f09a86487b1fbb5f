"""Runs inside the sandbox: a whole model through OpenVINO or a reference, giving the tensors that a task names."""

import importlib
import io
from pathlib import Path
from typing import Any

import numpy as np

Task = dict[str, Any]
IR = Path("whole.xml")


def run(task: Task, workspace: Any) -> dict[str, Any]:
    """With `sample`, each tensor is cut to about that many elements; `shapes` still gives its own."""
    engine = {"openvino": _openvino, "onnxruntime": _onnxruntime, "onnx": _evaluator}[task["engine"]]
    try:
        found = engine(task, workspace)
    except Exception as error:
        return {"error": str(error) or type(error).__name__, "phase": "run" if IR.exists() else "convert"}
    return _sampled(found, task["sample"])


def _sampled(found: dict[str, Any], sample: int) -> dict[str, Any]:
    tensors = {name: as_tensor(value) for name, value in found.items()}
    shapes = {name: value.shape for name, value in tensors.items()}
    if sample:
        tensors = {name: value.ravel()[:: value.size // sample | 1] for name, value in tensors.items()}
    return {"shapes": shapes, "outputs": [list(tensors.values())]}


def _openvino(task: Task, workspace: Any) -> dict[str, Any]:
    """Inner tensors that the conversion has fused away are left out."""
    import openvino as ov

    models = importlib.import_module("testing.models")
    model = (workspace or ov).convert_model(io.BytesIO(task["model"]) if task["model"] else task["path"])
    nodes = (node for node in model.get_ops() if node.get_type_name() != "Result")
    held = {name: port for node in nodes for port in node.outputs() for name in port.get_names()}
    names = [name for name in task["names"] if name in held]
    if task["sample"]:
        model = ov.Model([held[name] for name in names], model.get_parameters())
    core = models.new_core(workspace and workspace.LIBRARY)
    request = core.compile_model(models.save(model, IR), "CPU").create_infer_request()
    feed = [next(task["inputs"][n] for n in port.get_names() if n in task["inputs"]) for port in model.inputs]
    return dict(zip(names if task["sample"] else task["names"], models.infer(request, feed), strict=True))


def _onnxruntime(task: Task, _: Any) -> dict[str, Any]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", _folder(task))
    session = onnxruntime.InferenceSession(task["model"], options, providers=["CPUExecutionProvider"])
    return dict(zip(task["names"], session.run(task["names"], task["inputs"]), strict=True))


def _evaluator(task: Task, _: Any) -> dict[str, Any]:
    import onnx
    from onnx.reference import ReferenceEvaluator

    model = onnx.load_from_string(task["model"])
    onnx.load_external_data_for_model(model, _folder(task))
    return dict(zip(task["names"], ReferenceEvaluator(model).run(task["names"], task["inputs"]), strict=True))


def _folder(task: Task) -> str:
    return str(Path(task["path"]).parent)


def as_tensor(value: Any) -> Any:
    """OpenVINO has no maps: a list of them stands as the matrix of their values. Other lists count as empty."""
    if isinstance(value, list):
        return np.array([list(row.values()) for row in value if isinstance(row, dict)], np.float32)
    return np.asarray(np.empty(0) if value is None else value)
