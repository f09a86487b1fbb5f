"""PyTorch ops, from a request to a model that matches eager mode."""

import json
import random

import numpy as np
import pytest

torch = pytest.importorskip("torch")

import openvino as ov  # noqa: E402
from opwright import orchestrator  # noqa: E402
from opwright.agents.run import Run  # noqa: E402
from opwright.interfaces.op_names import OpNames  # noqa: E402
from opwright.tools import catalog  # noqa: E402
from opwright.tools.frameworks import framework  # noqa: E402
from opwright.tools.frameworks.pytorch.definition import fault  # noqa: E402
from opwright.tools.gate import jobs  # noqa: E402
from opwright.tools.gate.gate import Gate  # noqa: E402
from opwright.tools.options import Options  # noqa: E402
from opwright.tools.spec import DECOMPOSITION  # noqa: E402
from opwright.tools.targets import open_target  # noqa: E402

pytestmark = [pytest.mark.xdist_group("pytorch"), pytest.mark.filterwarnings("ignore")]
OPS = ["aten::round", "aten::softplus", "aten::diagonal", "aten::var", "aten::vstack"]


def enable(ops, into, **options):
    return orchestrator.enable([framework("pytorch").spec(op) for op in ops], Options(into=into, **options), print)


@pytest.fixture(scope="module")
def enabled(tmp_path_factory):
    into = tmp_path_factory.mktemp("pytorch") / "ops"
    report = enable(OPS, into, for_speed=False)
    return {op.op: op for op in report.ops}, open_target(into).load()


class Call(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def run(model, x):
    return ov.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(x.numpy())[0]


def captured(module, example, how, folder):
    if how == "module":
        return module
    if how.startswith("exported"):
        free = dict.fromkeys(range(example.ndim), torch.export.Dim.AUTO)
        model = torch.export.export(module, (example,), dynamic_shapes=[free])
        torch.export.save(model, path := folder / "model.pt2")
    else:
        (model := torch.jit.trace(module, example)).save(path := folder / "model.pt")
    return path if how.endswith("file") else model


def test_what_is_silently_wrong_in_the_wheel_is_repaired(enabled):
    reports, _ = enabled
    for op in OPS:
        assert reports[op].state == "fully_enabled", reports[op].reason
        assert reports[op].cases.passed > reports[op].cases.passed_before
    assert (reports["aten::softplus"].route, reports["aten::softplus"].works_with) == (
        "translator",
        ["python", "library"],
    )
    assert (reports["aten::round"].route, reports["aten::round"].works_with) == ("expansion", ["python"])


@pytest.mark.parametrize("how", ["module", "traced", "traced file", "exported", "exported file"])
def test_a_model_matches_eager_mode_at_other_sizes(enabled, how, tmp_path):
    def function(x):
        rows = torch.vstack([x.diagonal(1), x.diagonal(1).round(decimals=2)])
        return torch.nn.functional.softplus(rows, beta=3, threshold=1).var(0, correction=0)

    example, other = torch.linspace(-2, 2, 12).reshape(3, 4), torch.linspace(-3, 1.9, 35).reshape(7, 5)
    source = captured(Call(function), example, how, tmp_path)
    model = enabled[1].convert_model(source, example_input=None if "exported" in how else example)
    for x in (example, other):
        np.testing.assert_allclose(run(model, x), function(x), rtol=1e-3, atol=1e-7)


def test_the_users_model_is_left_as_it_was(enabled):
    x = torch.ones(2, 2)
    traced, program = torch.jit.trace(Call(torch.diagonal), x), torch.export.export(Call(torch.diagonal), (x,))
    before = str(traced.inlined_graph), str(program.graph)
    enabled[1].convert_model(traced, example_input=x)
    enabled[1].convert_model(program)
    assert (str(traced.inlined_graph), str(program.graph)) == before


@pytest.mark.parametrize("how", ["traced", "exported"])
def test_a_write_through_an_expanded_view_stops_the_conversion(enabled, how, tmp_path):
    def function(x):
        (y := x.clone()).diagonal().add_(1)
        return y

    x = torch.ones(3, 3)
    with pytest.raises(RuntimeError, match="changes that memory in place"):
        enabled[1].convert_model(captured(Call(function), x, how, tmp_path), example_input=x)


@pytest.mark.parametrize("how", ["traced", "exported"])
def test_a_branch_on_a_size_stops_inference_where_it_does_not_hold(enabled, how, tmp_path):
    workspace = enabled[1]
    folder = workspace._ROOT / "ops" / "aten__fliplr"
    folder.mkdir(exist_ok=True)
    (folder / "expansion.json").write_text(json.dumps({"op": "fliplr", "framework": "pytorch"}))
    (folder / DECOMPOSITION).write_text("def fliplr(x):\n    return x.flip(1) if x.shape[0] < x.shape[1] else x\n")
    wide, wider, tall = torch.rand(2, 3), torch.rand(4, 9), torch.rand(5, 3)
    model = workspace.convert_model(captured(Call(torch.fliplr), wide, how, tmp_path), example_input=wide)
    np.testing.assert_array_equal(run(model, wider), wider.fliplr())
    with pytest.raises(RuntimeError, match="eshape"):
        run(model, tall)


@pytest.mark.parametrize(
    "body", ["return x", "return x.flip(0)", "return x.flip(1) if x.shape[0] > 0 and x.dtype == torch.float32 else x"]
)
def test_the_gate_rejects_a_wrong_definition(body, tmp_path):
    spec = framework("pytorch").spec("aten::fliplr")
    parts = {
        "expansion.json": json.dumps({"op": "fliplr", "framework": "pytorch"}),
        DECOMPOSITION: f"def fliplr(x):\n    {body}\n",
    }
    suite = framework("pytorch").suite(spec, seed=3)
    suite.cases[:] = [case for case in suite.cases if case.name.endswith("traced")]
    assert Gate(spec, suite, open_target(tmp_path / "ops")).check("frontend", parts).wrong


@pytest.mark.parametrize(
    "line",
    [
        "import os",
        "open('f')",
        "torch.load('f')",
        "x.__class__",
        "getattr(x, 'a')",
        "aten.from_file('f')",
        "torch.abs = x",
        "(lambda open: x)(open('f'))",
        "[x for eval in x], eval('x')",
        "open('f')\ndef other(open): return open",
        "return x\nexec('x')\ndef exec(x): return x",
    ],
)
def test_a_definition_may_only_call_ops(line):
    assert fault(f"def take(x):\n    {line}\n", "take")


def test_a_run_with_a_model_shares_no_worker_though_another_run_does(tmp_path, monkeypatch):
    spec, shared, resident = framework("pytorch").spec("aten::round"), [], jobs._resident
    monkeypatch.setattr(jobs, "_resident", lambda scripts: shared.append(True) or resident(scripts))
    with (
        Run.open([], Options(into=tmp_path / "a", model="any"), print) as with_model,
        Run.open([], Options(into=tmp_path / "b"), print) as without,
    ):
        for run, shares in ((with_model, False), (without, True)):
            gate = run.job(spec).gate(0)
            gate._converted(gate.suite.cases[:1], run.target.package(spec, {}))
            assert bool(shared) == shares


def test_a_definition_may_give_its_own_values_the_names_of_built_ins():
    assert fault("def take(input, type):\n    return [input.to(type) for id in range(2) if id][0]\n", "take") is None


@pytest.mark.parametrize("in_file", [False, True])
def test_an_exported_program_with_arguments_that_are_no_tensors_runs(enabled, in_file, tmp_path):
    class Scaled(torch.nn.Module):
        def forward(self, x, mask, factor, mode, shift):
            return x * factor + shift if mode == "affine" and mask is None else x

    program = torch.export.export(Scaled(), (x := torch.arange(3.0), None, 2, "affine", 0.5))
    torch.export.save(program, path := tmp_path / "model.pt2")
    model = enabled[1].convert_model(path if in_file else program)
    assert [port.any_name for port in model.inputs] == ["x", "factor", "shift"]
    assert ov.Core().compile_model(model, "CPU")([x.numpy(), 2, 0.5])[0].tolist() == [0.5, 2.5, 4.5]


def test_every_catalog_definition_is_allowed():
    for op in catalog.ops("pytorch"):
        spec = framework("pytorch").spec(op)
        if text := catalog.entry(spec).get(DECOMPOSITION):
            assert fault(text, spec.name) is None, op


@pytest.mark.parametrize(
    ("word", "op"),
    [
        ("aten::lgamma", "aten::lgamma"),
        ("aten::lgamma_", "aten::lgamma"),
        ("aten.var.correction", "aten::var"),
        ("torch.ops.aten.mT.default", "aten::mT"),
        ("torch.linalg.det", "aten::linalg_det"),
        ("torch.nn.functional.softplus", "aten::softplus"),
        ("quantile", "aten::quantile"),
        ("Softplus", "Softplus"),
    ],
)
def test_an_op_is_found_under_each_spelling(word, op):
    names = OpNames()
    assert names.spec(names.resolve(word)).op == op


def test_cases_depend_on_the_seed_alone_and_take_both_paths():
    for op in random.Random(0).sample(catalog.ops("pytorch"), 4):
        spec = framework("pytorch").spec(op)
        first, again = (framework("pytorch").suite(spec, seed=5).cases for _ in range(2))
        assert [case.model for case in first] == [case.model for case in again]
        assert {case.name.rpartition("_")[2] for case in first} == {"traced", "exported"}


@pytest.mark.slow
def test_all_five_stages_for_a_pytorch_op(tmp_path):
    (report,) = enable(["aten::xlogy"], tmp_path / "ops", stages=("core", "frontend", "cpu", "gpu", "fusion")).ops
    assert report.ok, report
    assert {stage.result for stage in report.stages.values()} == {"passed"}


@pytest.mark.slow
def test_linear_algebra_at_sizes_that_no_sample_has(tmp_path):
    report = enable(["aten::linalg_det", "aten::linalg_solve", "aten::linalg_svdvals"], tmp_path / "ops")
    assert [op.op for op in report.ops if op.state not in ("fully_enabled", "partially_repaired")] == []
    workspace, core = open_target(tmp_path / "ops").load(), ov.Core()
    core.add_extension(workspace.LIBRARY)
    matrices = torch.randn(2, 24, 24, generator=torch.Generator().manual_seed(0)) / 5 + torch.eye(24)
    for function in (torch.linalg.det, torch.linalg.svdvals, lambda x: torch.linalg.solve(x, x.transpose(1, 2))):
        model = workspace.convert_model(Call(function), example_input=matrices[:, :4, :4])
        result = core.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(matrices.numpy())[0]
        np.testing.assert_allclose(result, function(matrices), rtol=1e-3, atol=1e-3)
