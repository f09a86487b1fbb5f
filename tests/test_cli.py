"""The command line, through a real process."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from model_server import HANG, Answer, Json, ModelServer

COMMAND = [sys.executable, "-c", "from opwright.interfaces.cli import main; main()"]
TWICE = '<domain: "com.example", opset_import: ["" : 21]>\nTwice (X) => (Y) { Y = Add (X, X) }\n'


def environment(**more: str) -> dict[str, str]:
    """No model, unless a test brings its own."""
    return {
        name: value for name, value in os.environ.items() if not name.startswith(("OPENAI_", "OPWRIGHT_MODEL"))
    } | more


def run(folder: Path, *arguments: str, typed: str = "", **env: str) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(
        [*COMMAND, *arguments], cwd=folder, input=typed, capture_output=True, text=True, env=environment(**env)
    )
    assert "Traceback" not in result.stderr, result.stderr
    return result


def run_json(folder: Path, *arguments: str, status: int = 0, **env: str) -> Any:
    result = run(folder, *arguments, "--json", **env)
    assert result.returncode == status, result.stderr
    return json.loads(result.stdout)


def save_model(path: Path, body: str) -> None:
    header = '<ir_version: 10, opset_import: ["" : 21, "com.example" : 1]>'
    onnx.save(onnx.parser.parse_model(f"{header} g (float[2,2] X) => (float[2,2] Y) {{ {body} }}"), path)


def test_help_imports_nothing_heavy_and_telemetry_is_off() -> None:
    at_exit = "print(os.environ['OPENVINO_TELEMETRY_OPTOUT'], os.environ['ORT_DISABLE_TELEMETRY'], *sys.modules)"
    code = f"import atexit, os, sys; atexit.register(lambda: {at_exit}); {COMMAND[-1]}"
    env = environment(OPENVINO_TELEMETRY_OPTOUT="0", ORT_DISABLE_TELEMETRY="0")
    *usage, last = subprocess.check_output([sys.executable, "-c", code, "--help"], env=env, text=True).splitlines()
    assert any("enable" in line for line in usage)
    assert last.startswith("1 1 ")
    assert not {"openvino", "onnx", "numpy", "langgraph", "rich", "prompt_toolkit"} & set(last.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--json enable", "Give either a request"),
        ("enabel Gelu --json", "enabel"),
        ("enable Gelu --json --all", "Give either a request"),
        ("enable Gelu Det --json --reference f.py", "--reference is for one custom op"),
        ("enable Gelo --json", "Did you mean Gelu"),
        ("enable Gelu --stages tpu --json", "list of stages"),
        ("enable Gelu --max-steps 0 --json", "--max-steps"),
        ("enable lgamma --from paddle --json", "is not a framework"),
        ("--into elsewhere enable Gelu --json", "after 'enable'"),
        ("status Gelo --json", "Did you mean Gelu"),
        ("resume --json", "interrupted"),
    ],
)
def test_a_bad_request_is_one_json_error_and_writes_nothing(tmp_path: Path, arguments: str, message: str) -> None:
    result = run(tmp_path, *arguments.split())
    document = json.loads(result.stdout)
    assert (result.returncode, list(document)) == (2, ["error"])
    assert message in document["error"]
    assert not list(tmp_path.iterdir())


def test_an_error_goes_to_stderr_as_plain_text(tmp_path: Path) -> None:
    result = run(tmp_path, "enable", "x\x1b[2Jy")
    assert (result.returncode, result.stdout) == (2, "")
    assert "is not an ONNX op" in result.stderr and "\x1b" not in result.stderr


def test_an_op_that_works_is_said_to_and_nothing_is_written(tmp_path: Path) -> None:
    result = run(tmp_path, "enable", "enable op relu in OpenVINO")
    assert result.returncode == 0
    assert "already works" in result.stdout and "--stages all" in result.stdout
    assert "Relu reproduce" in result.stderr
    assert not list(tmp_path.iterdir())


def test_an_op_that_needs_a_model_exits_1(tmp_path: Path) -> None:
    [op] = run_json(tmp_path, "enable", "Expm1", "--no-drafts", status=1)["ops"]
    assert op["state"] == "failed" and "model" in op["reason"]


def test_from_a_failing_model_to_a_running_ir(tmp_path: Path) -> None:
    import openvino as ov

    into = ("--into", "mes op.s")
    (tmp_path / "twice.onnxtxt").write_text(TWICE)
    save_model(tmp_path / "model.onnx", "Y = com.example.Twice (X)")
    result = run(tmp_path, "enable", "twice.onnxtxt", *into)
    assert result.returncode == 0 and "com.example.Twice: fully_enabled" in result.stdout

    code = result.stdout.split("Load the result:\n")[1]
    code += "import numpy; print(core.compile_model(model, 'CPU')(numpy.float32([[1, 2], [3, 4]]))[0].sum())"
    env = environment(OPENVINO_TELEMETRY_OPTOUT="1")
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=env, text=True) == "20.0\n"

    assert run_json(tmp_path, "status", "twice", *into)["parts"]["frontend"]
    assert [op["state"] for op in run_json(tmp_path, "enable", "Twice", *into)["ops"]] == ["fully_enabled"]
    assert [op["seed"] for op in run_json(tmp_path, "verify", into[1], "--seed", "7")["ops"]] == [7]

    assert run_json(tmp_path, "convert", "model.onnx", "-o", "out/ir.xml", *into)["library"] is None
    ones = np.ones((2, 2), np.float32)
    assert (ov.Core().compile_model(tmp_path / "out/ir.xml", "CPU")(ones)[0] == 2).all()


def test_convert_keeps_weights_exact(tmp_path: Path) -> None:
    save_model(tmp_path / "model.onnx", "c = Constant <value_float = 0.1> () Y = Mul (X, c)")
    assert "stock OpenVINO" in run(tmp_path, "convert", "model.onnx", "-o", "ir.xml").stdout
    assert np.float32(0.1).tobytes() in (tmp_path / "ir.bin").read_bytes()


def test_convert_names_the_command_that_enables_a_missing_op(tmp_path: Path) -> None:
    save_model(tmp_path / "model.onnx", "d = Det (X) t = com.example.Twice (X) Y = Add (d, t)")
    error = run_json(tmp_path, "convert", "model.onnx", "-o", "ir.xml", status=1)["error"]
    assert "opwright enable Det\n" in error and "does not define com.example.Twice" in error
    assert not (tmp_path / "ir.xml").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cut.onnx -o ir.xml", "cut short"),
        ("empty.onnx -o ir.xml", "empty"),
        ("absent.onnx -o ir.xml", "does not exist"),
        ("model.onnx -o ir.bin", ".xml"),
        ("model.onnx -o ir.xml --into misspelt", "not a workspace"),
    ],
)
def test_convert_refuses_bad_input(tmp_path: Path, arguments: str, message: str) -> None:
    save_model(tmp_path / "model.onnx", "Y = Relu (X)")
    (tmp_path / "cut.onnx").write_bytes((tmp_path / "model.onnx").read_bytes()[:30])
    (tmp_path / "empty.onnx").touch()
    assert message in run_json(tmp_path, "convert", *arguments.split(), status=2)["error"]


def test_ctrl_c_does_not_wait_for_the_model_and_the_run_resumes(tmp_path: Path) -> None:
    def interrupt(request: Json) -> Answer:
        process.send_signal(signal.SIGINT)
        return HANG

    with ModelServer(interrupt) as server:
        process = subprocess.Popen(
            [*COMMAND, "enable", "Expm1", "--no-drafts", "--model", "scripted", "--json"],
            cwd=tmp_path,
            env=environment(**server.env),
            stdout=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
        )
        try:
            output, _ = process.communicate(timeout=300)
        finally:
            process.kill()
    assert process.returncode == 130 and "opwright resume" in json.loads(output)["error"]

    with ModelServer([]) as server:
        assert [op["op"] for op in run_json(tmp_path, "resume", status=1, **server.env)["ops"]] == ["Expm1"]
        assert server.requests
