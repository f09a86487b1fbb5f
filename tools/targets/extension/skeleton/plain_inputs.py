"""An exported program's arguments that are no tensors become inputs of no rank, which the CPU plugin refuses."""

from pathlib import Path
from typing import Any

import numpy as np
import openvino


def settle_plain_inputs(model: openvino.Model, source: Any) -> None:
    """A number stays an input, as a scalar; None and text go. Export has fixed their values, so nothing reads them."""
    ports = [port for port in model.inputs if port.partial_shape.rank.is_dynamic and not port.get_target_inputs()]
    values = _plain_arguments(source) if ports else {}
    for port in ports:
        match [values[name] for name in port.get_names() if name in values]:
            case [int() | float() as number, *_]:
                port.get_node().set_partial_shape(openvino.PartialShape([]))
                port.get_node().set_element_type(openvino.Type(np.asarray(number).dtype))
            case [_, *_]:
                model.remove_parameter(port.get_node())
    if values:
        model.validate_nodes_and_infer_types()


def _plain_arguments(source: Any) -> dict[str, Any]:
    """`source` is a PyTorch model, or its file. Only an exported program has any."""
    import torch

    if isinstance(source, str | Path):
        from torch.export.pt2_archive import is_pt2_package

        source = torch.export.load(source) if is_pt2_package(str(source)) else None
    inputs = source.graph_signature.input_specs if isinstance(source, torch.export.ExportedProgram) else []
    return {each.arg.name: each.arg.value for each in inputs if hasattr(each.arg, "value")}
