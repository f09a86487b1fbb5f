"""A pytest plugin: a test that takes `sample` runs once for each entry of the cases.json beside it."""

import importlib.util
import json
import os
import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import numpy as np
import onnx
import pytest

from . import gpu_plugin, models, opencl

ROOT = Path(__file__).resolve().parents[1]


class Sample:
    def __init__(self, folder: Path, entry: dict[str, Any]) -> None:
        self.folder, self.entry = folder, entry
        self.model: bytes = entry["model"].encode()
        if not models.format_of(self.model):
            self.model = onnx.parser.parse_model(entry["model"]).SerializeToString()
        self.attributes: dict[str, Any] = entry["attributes"]
        inputs, self.outputs = (
            [np.array(tensor["values"]).astype(tensor["type"]).reshape(tensor["shape"]) for tensor in entry[key]]
            for key in ("inputs", "outputs")
        )
        self.inputs = [tensor.view(models.BFLOAT16) if tensor.dtype == "bfloat16" else tensor for tensor in inputs]

    def run(self, model: Any, library: str | None = None) -> list[models.Array]:
        """Through a saved IR when `model` is a path."""
        request = models.new_core(library).compile_model(model, "CPU").create_infer_request()
        return models.infer(request, self.inputs)

    def launch(self, broadcasts: bool, library: str | None = None) -> list[models.Array]:
        """The OpenCL kernel on any device. With `library`, it gets its operands from the op, as in the plugin."""
        inputs, attributes, layer = self._gpu_inputs(broadcasts), self.attributes, self._layer()
        if library:
            model = models.custom_op(library, layer.attrib["name"], inputs, attributes)
            inputs, attributes = gpu_plugin.operands(gpu_plugin.node_of(model, layer.attrib["name"]), inputs)
        request = pickle.dumps((ROOT, layer, inputs, self.outputs, attributes))
        process = subprocess.run([sys.executable, opencl.__file__], input=request, stdout=subprocess.PIPE, check=True)
        return list(pickle.loads(process.stdout) or pytest.skip("there is no OpenCL device"))

    def run_on_gpu(self, broadcasts: bool, workspace: Any) -> list[models.Array]:
        """The op alone, through OpenVINO's GPU plugin."""
        core = gpu_plugin.new_core(workspace.LIBRARY, workspace.GPU_CONFIG) or pytest.skip("OpenVINO finds no GPU")
        feeds = [self._gpu_inputs(broadcasts)]
        return gpu_plugin.run(core, workspace.LIBRARY, self._layer().attrib["name"], feeds, self.attributes)[0]

    def _layer(self) -> ElementTree.Element:
        return ElementTree.parse(self.folder / "gpu.xml").getroot()

    def _gpu_inputs(self, broadcasts: bool) -> list[models.Array]:
        inputs = opencl.at_one_rank(self.inputs) if broadcasts else self.inputs
        if max(tensor.ndim for tensor in inputs + self.outputs) > opencl.MAX_RANK:
            pytest.skip("a custom layer has at most four dimensions")
        if any(tensor.dtype.name not in opencl.TYPES for tensor in inputs + self.outputs):
            pytest.skip("a custom layer does not take this type")
        return inputs

    def check(self, results: list[models.Array]) -> None:
        used = results[: len(self.outputs)]  # a custom op also gives the optional outputs
        for result, expected, stored in zip(used, self.outputs, self.entry["outputs"], strict=True):
            result = result.view("bfloat16") if result.dtype == models.BFLOAT16 else result
            if expected.dtype == object:
                assert result.tolist() == expected.tolist()
                continue
            assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
            np.testing.assert_allclose(result.astype(float), expected.astype(float), rtol=0, atol=stored["tolerance"])


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "sample" in metafunc.fixturenames:
        folder = metafunc.definition.path.parent
        entries = json.loads((folder / "cases.json").read_bytes())
        metafunc.parametrize("sample", [pytest.param(Sample(folder, entry), id=entry["name"]) for entry in entries])


@pytest.fixture(scope="session")
def workspace() -> Any:
    """The workspace's package, whatever its folder is called."""
    spec = importlib.util.spec_from_file_location("workspace_under_test", ROOT / "__init__.py")
    assert spec and spec.loader
    package = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package
