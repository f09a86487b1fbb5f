"""The whole way, for real: ONNX's source distribution is built, its own tests pass, and the new op runs in OpenVINO."""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import onnx
import pytest
from scripted import git

pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("onnx_build"),  # its tests share one build
    pytest.mark.skipif(not shutil.which("protoc"), reason="needs libprotobuf-dev and protobuf-compiler"),
]

SNAKE = """<domain: "org.audio", opset_import: ["" : 22], doc_string: "Computes x + sin(alpha x)^2 / alpha.">
Snake <alpha: float = 1.0> (X) => (Y) {
    frequency = Constant <value_float: float = @alpha> ()
    f = CastLike (frequency, X)
    phase = Mul (X, f)
    sine = Sin (phase)
    power = Mul (sine, sine)
    bump = Div (power, f)
    Y = Add (bump, X)
}
"""
SOFTSIGN = """<domain: "", opset_import: ["" : 22], doc_string: "Softsign computes x / (knee + |x|).">
Softsign <knee: float = 1.0> (input) => (output) {
    knee_f32 = Constant <value_float: float = @knee> ()
    k = CastLike (knee_f32, input)
    size = Abs (input)
    total = Add (k, size)
    output = Div (input, total)
}
"""
IN_OPENVINO = """
import numpy as np, onnx, openvino as ov, opwright_ops
text = '<ir_version: 10, opset_import: ["" : {version}]> '
text += 'g (float[7] x) => (float[7] y) {{ y = Snake <alpha = 0.5> (x) }}'
onnx.save(onnx.parser.parse_model(text), "snake.onnx")
x = np.linspace(-3, 3, 7, dtype=np.float32)
compiled = ov.compile_model(opwright_ops.convert_model("snake.onnx"), "CPU", {{"INFERENCE_PRECISION_HINT": "f32"}})
np.testing.assert_allclose(compiled(x)[0], x + np.sin(x / 2) ** 2 * 2, rtol=1e-5, atol=1e-6)
"""


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    download = ["download", "--quiet", "--no-deps", "--no-binary", "onnx", f"onnx=={onnx.__version__}"]
    subprocess.run([sys.executable, "-m", "pip", *download], cwd=folder, check=True)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
    source = folder / f"onnx-{onnx.__version__}"
    for command in (["init"], ["add", "--all"], ["commit", "-m", "Import"]):
        git(source, *command)
    return source


def opwright(folder, *arguments):
    command = [sys.executable, "-c", "from opwright.interfaces.cli import main; main()", *map(str, arguments), "--json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-8000:]
    report = json.loads(done.stdout)
    assert report["usage"]["model_calls"] == 0
    return report["ops"][0]


def contributed(checkout, folder, definition):
    (folder / "op.onnxtxt").write_text(definition)
    op = opwright(folder, "enable", "op.onnxtxt", "--into", checkout)
    work = op["checkout"]
    assert op["state"] == "fully_enabled" and work["validation"]["result"] == "passed"
    assert work["validation"]["tests"] > 500 and all(work["parts"].values())
    assert not git(checkout, "status", "--porcelain")
    print(op["op"], work["validation"]["tests"], "tests", work["commits"])
    return work


def test_a_new_op_passes_onnx_s_tests_and_then_runs_in_openvino(checkout, tmp_path):
    work = contributed(checkout, tmp_path, SNAKE)
    assert contributed(checkout, tmp_path, SNAKE)["commits"] == work["commits"]
    assert opwright(tmp_path, *work["onward"].split()[1:])["state"] == "fully_enabled"
    script = IN_OPENVINO.format(version=onnx.defs.onnx_opset_version() + 1)
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_a_new_version_passes_onnx_s_tests(checkout, tmp_path):
    work = contributed(checkout, tmp_path, SOFTSIGN)
    assert "adapters" in work["steps"]
    changelog = Path(work["worktree"], "docs/Changelog.md").read_text()
    assert "Softsign-22" in changelog and f"Softsign-{onnx.defs.onnx_opset_version() + 1}" in changelog
