"""Keep `openvino.convert_model` from losing a size that its frontend knew.

Its shape passes may take a known dimension for an unknown one, and read it from another tensor. The model then
converts, and fails or is wrong at inference. With constants folded first, no such dimension is left to mistake.
"""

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
        lost: list[bool] = []

        def watched(model: openvino.Model, cf: bool, **options: Any) -> None:
            if threading.current_thread() is not caller:
                return simplify(model, cf=cf, **options)  # type: ignore[no-any-return]
            known = _static_nodes(model, True) if model.is_dynamic() else set()
            simplify(model, cf=cf or any(lost), **options)
            lost.append(bool(known and known & _static_nodes(model, False)))

        # convert_model has no option that shows the graph between its frontend and its passes.
        offline.apply_moc_transformations = watched
        try:
            model = convert()
            return convert() if any(lost) else model
        finally:
            offline.apply_moc_transformations = simplify


def _static_nodes(model: openvino.Model, static: bool) -> set[int]:
    return {
        node.get_instance_id()
        for node in model.get_ops()
        if all(port.get_partial_shape().is_static for port in node.outputs()) == static
    }
