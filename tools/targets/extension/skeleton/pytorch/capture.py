"""Capture a model as OpenVINO would, and expand its ops."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import torch
from openvino.frontend.pytorch.ts_decoder import TorchScriptPythonDecoder
from openvino.tools.ovc.moc_frontend.pytorch_frontend_utils import get_pytorch_decoder
from torch.export.pt2_archive import is_pt2_package

from . import exported, traced
from .rules import Rules


def expanded(model: Any, root: Path, enabled: Collection[str], arguments: dict[str, Any]) -> Any:
    """`model` captured as `openvino.convert_model` would with `arguments`, and expanded. It is not changed itself."""
    if isinstance(model, str | Path):
        is_exported = is_pt2_package(str(model))
        model = torch.export.load(model) if is_exported else torch.jit.load(model).eval()
    decoder = get_pytorch_decoder(model, arguments.get("example_input"), dict(arguments))["input_model"]
    recipes = [json.loads(path.read_bytes()) for path in sorted(root.glob("ops/aten__*/expansion.json"))]
    capture = traced if isinstance(decoder, TorchScriptPythonDecoder) else exported
    return capture.expand(decoder, Rules(root, recipes, enabled))
