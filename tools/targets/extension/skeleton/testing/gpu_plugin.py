"""A custom op as OpenVINO's GPU plugin sees it, and run through that plugin."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import openvino as ov

from . import models
from .models import Array


def node_of(model: ov.Model, type_name: str) -> ov.Node:
    (node,) = (node for node in model.get_ops() if node.get_type_name() == type_name)
    return node


def operands(node: ov.Node, inputs: Sequence[Array]) -> tuple[list[Array], dict[str, Any]]:
    """The kernel's inputs, with any table that the op adds to `inputs`, and the attributes that a Define can name."""
    added = [np.array(value.get_node().get_data()) for value in node.input_values()[len(inputs) :]]
    return [*inputs, *added], dict(node.get_attributes())


def new_core(library: str, config: Path | str) -> ov.Core | None:
    """None when OpenVINO finds no GPU."""
    core = models.new_core(library)
    if not any(name.startswith("GPU") for name in core.available_devices):
        return None
    core.set_property("GPU", {"CONFIG_FILE": str(config)})
    return core


def compiled(core: ov.Core, model: ov.Model, **settings: Any) -> ov.CompiledModel:
    """In the model's own precision. By default the plugin would compute f32 as f16."""
    is_half = all(port.element_type != ov.Type.f32 for port in [*model.inputs, *model.outputs])
    has_half = "FP16" in core.get_property("GPU", "OPTIMIZATION_CAPABILITIES")
    precision = "f16" if is_half and has_half else "f32"
    return core.compile_model(model, "GPU", {"INFERENCE_PRECISION_HINT": precision, **settings})


def run(
    core: ov.Core,
    library: str,
    type_name: str,
    feeds: Sequence[Sequence[Array]],
    attributes: Mapping[str, Any],
    dynamic: bool = False,
) -> list[list[Array]]:
    """Every feed goes through one compiled model of the op alone."""
    model = models.custom_op(library, type_name, feeds[0], attributes, dynamic=dynamic)
    if len(model.outputs) > 1:  # the plugin takes several outputs only in a dynamic model
        model = models.custom_op(library, type_name, feeds[0], attributes, dynamic=True)
    elif dynamic and model.output().partial_shape.rank == 0:  # and a scalar output only in a static one
        return [run(core, library, type_name, [inputs], attributes)[0] for inputs in feeds]
    ready = compiled(core, model)
    if not any(kind == "CustomGPUPrimitive" for kind, _ in models.runtime_nodes(ready)):
        raise ValueError("The plugin did not run the op as a custom layer.")
    request = ready.create_infer_request()
    return [models.infer(request, inputs) for inputs in feeds]
