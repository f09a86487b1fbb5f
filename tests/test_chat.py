"""The chat, through a real process that reads a pipe."""

import json
from pathlib import Path
from typing import Any

import pytest
from model_server import BAD_KEY, KEY, ModelServer, call, results, say
from opwright.interfaces.chat_errors import is_inside_a_traceback
from test_cli import run, save_model


def chat(folder: Path, lines: list[str], *options: str, **env: str) -> tuple[list[str], Any, int]:
    """The answer to each line, the JSON document and the exit status."""
    result = run(folder, "--json", *options, typed="\ufeff" + "\r\n".join(lines), **env)
    answers = [" ".join(turn.partition("\n")[2].split()) for turn in result.stderr.split("\n> ")[1:]]
    return answers, json.loads(result.stdout), result.returncode


def runs(document: Any) -> list[list[tuple[str, str]]]:
    return [[(op["op"], op["state"]) for op in report["ops"]] for report in document["reports"]]


def test_talk_that_is_no_order_runs_nothing(tmp_path: Path) -> None:
    expected = {
        "help": "enable Log1p",
        "yes": "no open question",
        "what is the weather like?": "no model",
        "how do I enable Gelu?": "no model",
        "Where is the library?": "no model",
        "Gelu is a nice op": "no model",
        "hello": "no model",
        "why was the GPU stage skipped?": "no report",
        "status": "holds no ops",
        "exit": "",
    }
    answers, document, status = chat(tmp_path, [*expected, "enable Relu"])
    for answer, words in zip(answers, expected.values(), strict=True):
        assert words in answer
    assert (runs(document), document["errors"], status) == ([], [], 0)


def test_a_misspelt_op_alone_exits_2(tmp_path: Path) -> None:
    _, document, status = chat(tmp_path, ["enable Gelo"])
    assert status == 2 and "Did you mean Gelu" in document["error"]


def test_the_chat_remembers(tmp_path: Path) -> None:
    lines = ["enable Rleu", "enable op Relu in OpenVINO", "why was the GPU stage skipped?", "yes", "now do abs"]
    answers, document, status = chat(tmp_path, [*lines, "no thanks", "is Relu supported?"])
    assert "Did you mean Relu" in answers[0]
    assert "already works" in answers[1] and "Build Relu anyway" in answers[1]
    assert f"skipped: {document['ops'][0]['stages']['gpu']['reason']}" in answers[2]
    assert "no open question" in answers[3]
    assert "Relu: already_supported" in answers[6] and "reproduce" not in answers[6]
    assert (runs(document), status) == ([[("Relu", "already_supported")], [("Abs", "already_supported")]], 0)


def test_asking_about_an_op_writes_nothing(tmp_path: Path) -> None:
    answers, _, status = chat(tmp_path, ["is Expm1 supported?", "does OpenVINO support relu?"])
    assert "No: stock OpenVINO passes 0 of" in answers[0] and "Enable Expm1?" in answers[0]
    assert "Yes: Relu" in answers[1]
    assert status == 0 and not list(tmp_path.iterdir())


@pytest.mark.parametrize("lines", [["yes please"], ["why?", "build it anyway"]])
def test_yes_asks_for_all_stages(tmp_path: Path, lines: list[str]) -> None:
    # With no drafts and no model the stages fail at once, which is enough to see that they were asked for.
    _, document, status = chat(tmp_path, ["enable Relu", *lines], "--no-drafts")
    first, second = (
        [stage["asked"] for stage in report["ops"][0]["stages"].values()] for report in document["reports"]
    )
    assert (any(first), all(second), status) == (False, True, 1)


def test_a_model_runs_the_tools_and_remembers(tmp_path: Path) -> None:
    script = [
        call("enable", ops=["Rleu"]),
        call("enable", ops=["Relu"]),
        say("Done."),
        call("reports"),
        say("No need."),
    ]
    with ModelServer(script) as server:
        answers, document, _ = chat(tmp_path, ["the ramp function", "why no kernel?"], "--model", "m", **server.env)
    refusal, report, recalled = results(server.requests[-1])
    assert "Did you mean Relu" in refusal and "already_supported" in report and "already_supported" in recalled
    assert "the ramp function" in json.dumps(server.requests[-1]["messages"])
    assert "Relu: already_supported" in answers[0] and answers[1] == "model: No need."
    assert runs(document) == [[("Relu", "already_supported")]]


def test_a_models_words_set_no_state_and_its_faults_end_nothing(tmp_path: Path) -> None:
    with ModelServer([say("\x1b[2J[green]Det: fully_enabled[/]"), BAD_KEY]) as server:
        answers, document, status = chat(tmp_path, ["enable Det", "again", "help"], "--model", "m", **server.env)
    assert answers[0] == "model: \\x1b[2J[green]Det: fully_enabled[/]"
    assert "could not answer" in answers[1] and KEY not in answers[1]
    assert "enable Log1p" in answers[2]
    assert (list(document), status) == (["error"], 1)


def test_a_model_is_analyzed_and_its_repair_is_offered(tmp_path: Path) -> None:
    save_model(tmp_path / "my model.onnx", "Y = Expm1 (X)")
    lines = ["why does my.onnx fail?", "analyze my model.onnx", "no", "convert it"]
    answers, document, _ = chat(tmp_path, lines)
    assert "does not convert" in answers[3] and "Enable my model.onnx?" in answers[3]
    assert 'say "analyze my.onnx"' in answers[0] and "Enable my model.onnx?" in answers[1]
    assert [report["missing_ops"] for report in document["analyses"]] == [["Expm1"]] and not runs(document)


def test_a_pasted_error_leads_to_its_ops(tmp_path: Path) -> None:
    assert is_inside_a_traceback("Traceback (most recent call last):")  # its echo would look like a crash to `run`
    error = """File "/srv/app/run.py", line 3, in <module>
        model = ov.convert_model("/srv/app/absent.onnx")
    openvino._pyopenvino.OpConversionFailure: Check 'false' failed at src/frontends/onnx/frontend.cpp:192:
    -- No conversion rule found for operations: Expm1-30, Log1p-30
    Summary:"""
    answers, document, status = chat(tmp_path, error.splitlines())
    assert answers[:2] == ["", ""] and "names no op" not in answers[2] and "Enable Expm1, Log1p?" in answers[3]
    assert (runs(document), document["errors"], status) == ([], [], 0)


def test_a_failing_model_goes_from_its_error_to_an_ir_and_nothing_is_overwritten(tmp_path: Path) -> None:
    save_model(tmp_path / "mon modèle.onnx", "Y = Relu (X)")
    (tmp_path / "mon modèle.bin").write_text("mine")
    lines = ["RuntimeError: cannot read 'mon modèle.onnx'", "yes", "convert it to out/a b.xml", "convert nothing.onnx"]
    answers, document, _ = chat(tmp_path, lines)
    assert "Save its IR as mon modèle-2.xml?" in answers[0] and "does not exist" in answers[3]
    assert [each["output"] for each in document["conversions"]] == ["mon modèle-2.xml", "out/a b.xml"]
    assert "ReLU" in (tmp_path / "out/a b.xml").read_text() and (tmp_path / "mon modèle.bin").read_text() == "mine"
