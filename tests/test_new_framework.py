"""A framework is one package and one line, as docs/architecture.md says."""

import sys

import pytest
from opwright.interfaces.op_names import OpNames
from opwright.interfaces.requests import parse_arguments
from opwright.tools import frameworks
from opwright.tools.errors import RequestError
from opwright.tools.options import Options

TOY = """
import numpy as np
import onnx

from ...cases import Case, Expected, Feed, Suite
from ...spec import OpSpec, Port
from .. import Framework

MODEL = '<ir_version: 10, opset_import: ["" : 20]> g (float[3] x) => (float[3] y) { y = Add (x, x) }'
FACTORS = {"Twice": 2, "Thrice": 3}


class Toy(Framework):
    def names(self):
        return list(FACTORS)

    def spec(self, op):
        ports = {"inputs": (Port(name="x"),), "outputs": (Port(name="y"),)}
        return OpSpec(name=op, framework="toy", types={"T": ("float32",)}, **ports)

    def tests(self, spec):
        x, model = np.float32([1, 2, 3]), onnx.parser.parse_model(MODEL).SerializeToString()
        feed = Feed([x], [Expected(x.astype(float) * FACTORS[spec.op], x.dtype)])
        return [Case("only", model, [feed], "float32", official=True)]

    def suite(self, spec, seed, full=False, cuts=()):
        return Suite(self.tests(spec), [])


FRAMEWORK = Toy()
"""


@pytest.fixture
def toy(tmp_path, monkeypatch):
    (tmp_path / "toy").mkdir()
    (tmp_path / "toy/framework.py").write_text(TOY)
    monkeypatch.setattr(frameworks, "__path__", [*frameworks.__path__, str(tmp_path)])
    monkeypatch.setitem(frameworks.FRAMEWORKS, "toy", frameworks.Listing("Toy"))
    yield OpNames("toy")
    for name in [name for name in sys.modules if name.startswith(f"{frameworks.__name__}.toy")]:
        del sys.modules[name]


def test_its_ops_are_named_and_judged_by_its_own_cases(toy, tmp_path):
    report = parse_arguments(["twice", "thrice"], toy).fulfil(Options(into=tmp_path / "ops"), lambda _: None)
    right, wrong = report.ops
    assert (right.framework, right.state) == ("toy", "already_supported")
    assert wrong.state == "failed" and "needs a model" in wrong.reason
    with pytest.raises(RequestError, match="not a Toy op"):
        toy.resolve("Fourfold")
