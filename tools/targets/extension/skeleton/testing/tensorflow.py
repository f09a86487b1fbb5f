"""Convert a TensorFlow graph that is given as text. OpenVINO reads it without TensorFlow."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import openvino as ov


def convert(converter: Any, graph: bytes) -> ov.Model:
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.pbtxt")
        path.write_bytes(graph)
        return converter.convert_model(path)
