"""A custom op that is checked against the user's NumPy function."""

import pytest
from model_server import ModelServer, call, say, turn
from opwright import orchestrator
from opwright.interfaces.spec_files import read_with_reference
from opwright.tools.errors import RequestError
from opwright.tools.frameworks.onnx import python_reference
from scripted import GIVE_UP, HEADER, TWICE, enable, write

DOUBLES = "def reference(x):\n    return 2 * x\n"
SHIFTS = '''import numpy as np

def _sum(a, b): return a + b

def shift(x, y, *, by=-0.1, times=2):
    """Adds."""
    return _sum(x, y) * times + by, x < y
'''


@pytest.fixture
def read(tmp_path):
    def read(source, op="com.example.Twice", definition=None):
        (tmp_path / "réf.py").write_text(source, encoding="utf-8-sig", newline="\r\n")
        (tmp_path / "op.onnxtxt").write_text(definition or "")
        return read_with_reference(str(tmp_path / "op.onnxtxt") if definition else op, tmp_path / "réf.py")

    return read


def test_the_function_gives_the_whole_signature(read):
    spec = read(SHIFTS)
    assert [port.name for port in spec.inputs] == ["x", "y"] and [port.type for port in spec.outputs] == ["T", "bool"]
    assert spec.defaults == {"by": pytest.approx(-0.1), "times": 2} and spec.doc == "Adds."
    assert spec.elementwise and spec.broadcasts and not spec.definition
    assert not read("def f(x): return x.cumsum(0)").elementwise


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def f(x:\n", "not valid Python"),
        ("def f(x): return x\ndef g(x): return x", "one function named `reference`"),
        ("def f(x, mode='a'): return x", "mode of its reference needs a number"),
        ("def f(x):\n    return y", "NameError.* at line 2"),
        ("def f(x): print(x)", "must return an array"),
        (f"def f(x): open({__file__!r})", "FileNotFoundError|PermissionError"),
    ],
)
def test_a_faulty_reference_is_refused_with_its_cause(read, source, cause):
    with pytest.raises(RequestError, match=cause):
        read(source)


def test_it_cannot_stand_in_for_onnx(read):
    with pytest.raises(RequestError, match="ONNX has this op"):
        read(DOUBLES, op="Gelu")


def test_a_definition_passes_only_where_it_agrees_with_the_reference(read, tmp_path):
    wrong = read("def reference(x): return 2.001 * x", definition=TWICE)
    assert enable(wrong, tmp_path / "ops").state == "failed"
    assert enable(read(DOUBLES, definition=TWICE), tmp_path / "ops").state == "fully_enabled"


@pytest.mark.parametrize(("failure", "reason"), [("assert False", "AssertionError"), ("while 1: 0", "no result")])
def test_a_reference_that_fails_on_some_case_blocks_the_op(read, tmp_path, monkeypatch, failure, reason):
    monkeypatch.setattr(python_reference, "SECONDS", 5)
    spec = read(f"def f(x):\n    if (x != x).any():\n        {failure}\n    return 2 * x", definition=TWICE)
    report = enable(spec, tmp_path / "ops")
    assert report.state == "blocked" and reason in report.reason


@pytest.mark.slow
def test_a_model_s_definition_is_held_to_the_reference_then_and_later(read, tmp_path, monkeypatch):
    tries = [HEADER + "Twice (X) => (Y) { Y = Mul (X, X) }", TWICE]

    def script(request):
        assert "return 2 * x" in request["messages"][1]["content"]
        if turn(request) >= len(tries):
            return GIVE_UP
        done = call("finish", outcome="done", summary="It passes.")
        return say("") + write(request, "definition.onnxtxt", tries[turn(request)]) + done

    with ModelServer(script) as server:
        server.configure(monkeypatch)
        assert enable(read(DOUBLES), tmp_path / "ops", model="scripted").state == "fully_enabled"
    assert orchestrator.verify(tmp_path / "ops", lambda _: None).ok
    stored = tmp_path / "ops/ops/com_example_twice/spec.json"
    stored.write_text(stored.read_text().replace("return 2 * x", "return 3 * x"))
    assert not orchestrator.verify(tmp_path / "ops", lambda _: None).ok
