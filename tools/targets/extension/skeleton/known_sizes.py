"""Keep `openvino.convert_model` from losing a size that its frontend knew.

Its shape passes may take a known dimension for an unknown one, and read it from another tensor. The model then
converts, and fails or is wrong at inference. With constants folded first, no such dimension is left to mistake.
"""

import math
import threading
from collections.abc import Callable
from typing import Any

import openvino
from openvino import _offline_transformations as offline

_CONVERTING = threading.RLock()


def keeping_known_sizes(convert: Callable[[], openvino.Model]) -> openvino.Model:
    """Only a model that loses a size is converted again, folded: folding also fixes its static input shapes."""
    with _CONVERTING:
        simplify, caller = offline.apply_moc_transformations, threading.current_thread()
        lost = False

        def watched(model: openvino.Model, cf: bool, **options: Any) -> None:
            nonlocal lost
            ours = threading.current_thread() is caller
            if lost or not ours or not model.is_dynamic():
                simplify(model, cf=cf or (lost and ours), **options)
                return
            known = {node: size for node, size in _sizes(model).items() if size}
            lost = True  # until the passes are through: a wrong size may stop them
            simplify(model, cf=cf, **options)
            lost = any(known.get(node, size) != size for node, size in _sizes(model).items())

        # convert_model has no option that shows the graph between its frontend and its passes.
        offline.apply_moc_transformations = watched
        try:
            try:
                model = convert()
            except Exception:
                if not lost:
                    raise
            return convert() if lost else model
        finally:
            offline.apply_moc_transformations = simplify


def _sizes(model: openvino.Model) -> dict[int, int | None]:
    """How many elements each node gives, where that is known. A pass may move axes about, but not change this."""
    shapes = {node.get_instance_id(): node.get_output_partial_shape(0) for node in model.get_ops() if node.outputs()}
    return {node: math.prod(shape.to_shape()) if shape.is_static else None for node, shape in shapes.items()}
