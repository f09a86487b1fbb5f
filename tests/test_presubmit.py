"""The check of a finished fix."""

from pathlib import Path

import pytest
from opwright.analysis import Question
from opwright.presubmit import check
from test_analyze import enabled, in_an_empty_folder, in_onnx  # noqa: F401

WORKSPACE = Path("opwright_ops")


def failing(original=None):
    result = check(WORKSPACE, original and Question(original), lambda _: None)
    names = {item.name for item in result.checks if item.result != "passed"}
    assert result.ready == (not names)
    return names


@pytest.mark.slow
def test_a_fresh_fix_is_ready_and_each_flaw_is_named():
    model = in_onnx("g (float[3] x) => (float[3] y) { y = Expm1 (x) }")
    assert enabled(model).ok
    assert failing(model) == set()
    translator = WORKSPACE / "ops/expm1/translator.cpp"
    translator.write_text(translator.read_text() + "static int   unused=0;  // TODO\n")
    (WORKSPACE / "ops/expm1/test_frontend.py").write_text("")
    other = in_onnx("g (float[3] x) => (float[3] y) { y = Log1p (x) }")
    assert failing(other) == {"format", "leftovers", "committed", "regression test", "original model"}
