"""`opwright bench`: the shapes and models that it draws, its figures, and a whole run."""

import json
import math

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from opwright.evals.speed.results import Race, Results, Row
from opwright.evals.speed.workloads import BANDS, workloads
from opwright.interfaces import cli_bench
from opwright.tools.errors import RequestError
from opwright.tools.frameworks.onnx.reference import Reference


def row(op, *times):
    races = [Race(shape=[1], ms={"opwright": 1, "stock": 9} | each, bytes=8, fused=True) for each in times]
    return Row(op=op, label="", small=races[0], races=races)


def test_every_seed_draws_one_small_shape_and_one_in_each_band():
    for each in workloads():
        for seed in range(100):
            small, *shapes = each.shapes(np.random.default_rng(seed))
            assert 800 <= math.prod(small) <= 1250, small
            assert all(low <= math.prod(shape) <= high for shape, (low, high) in zip(shapes, BANDS, strict=True))


@pytest.mark.parametrize("workload", [each for each in workloads() if each.runtime], ids=lambda each: each.op)
def test_what_onnx_runtime_is_given_instead_computes_the_same(workload):
    rng, spec = np.random.default_rng(0), workload.spec()
    x = rng.uniform(*workload.values, (5, 9)).astype(np.float32)
    own, other = map(onnx.load_from_string, workload.models(spec, [5, 9], rng))
    (wanted,) = Reference(spec, own).exact([x])
    np.testing.assert_allclose(ReferenceEvaluator(other).run(None, {"X": x})[0], wanted, rtol=1e-5)


def test_the_mean_takes_the_faster_rival_and_counts_each_op_once():
    rows = [row("A", {"pytorch": 16}), row("A", {"pytorch": 4}), row("B", {"onnxruntime": 0.5, "pytorch": 50})]
    results = Results(seed=0, threads=1, processor="", instruction_set="", versions={}, memory_gb_per_s=1, rows=rows)
    assert (results.geometric_mean, results.least) == (pytest.approx(2), 0.5)


@pytest.mark.parametrize(
    ("arguments", "cause"), [({"only": ["Relu"]}, "no op named relu"), ({"threads": 9999}, "at most")]
)
def test_a_bad_request_is_refused_before_anything_is_built(arguments, cause, tmp_path):
    with pytest.raises(RequestError, match=cause):
        cli_bench.bench(chart=tmp_path / "chart.svg", **arguments)


@pytest.mark.slow
def test_a_run_prints_the_table_and_draws_the_chart(tmp_path, capsys):
    pytest.importorskip("torch")
    pytest.importorskip("matplotlib")
    document = cli_bench.bench(only=["Snake"], chart=tmp_path / "new" / "chart.svg", seed=1).document
    (snake,) = json.loads(json.dumps(document))["rows"]
    assert [set(race["ms"]) for race in snake["races"]] == [{"opwright", "stock", "onnxruntime", "pytorch", "copy"}] * 3
    assert "| Snake " in capsys.readouterr().out
    assert f"{document['geometric_mean']:.1f}x the faster" in (tmp_path / "new" / "chart.svg").read_text()
