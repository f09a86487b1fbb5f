"""TensorFlow as a source: specs, cases, and real SavedModels through a workspace."""

import json
import subprocess
import sys

import numpy as np
import openvino as ov
import pytest
from google.protobuf import text_format
from opwright import orchestrator, sweep
from opwright.tools import catalog
from opwright.tools.errors import Blocked, RequestError
from opwright.tools.frameworks import framework, same_ops
from opwright.tools.frameworks.onnx.example_files import sections
from opwright.tools.frameworks.tensorflow import generate, registry
from opwright.tools.frameworks.tensorflow.reference import expected
from opwright.tools.frameworks.tensorflow.runtime import tensorflow
from opwright.tools.gate.compare import judge
from opwright.tools.options import Options
from opwright.tools.targets import open_target
from test_cli import run

SHIPPED = sorted(folder.name for folder in (catalog.folders()[-1] / "tensorflow").iterdir())
EXAMPLES = sorted(path.stem for path in generate.FOLDER.glob("*.ini") if path.stem != generate.GUESS)


def enable(into, *ops, source="tensorflow", **options):
    specs = [framework(source).spec(op) for op in ops]
    report = orchestrator.enable(specs, Options(into=into, for_speed=False, **options), lambda _: None)
    return {op.op: op for op in report.ops}


def saved(function, folder, *shapes):
    tf, module = tensorflow(), tensorflow().Module()
    module.call = tf.function(function, [tf.TensorSpec(shape, name=f"x{i}") for i, shape in enumerate(shapes)], False)
    tf.saved_model.save(module, str(folder), module.call)
    return str(folder)


def compiled(model, folder, library=None):
    ov.save_model(model, folder / "model.xml", compress_to_fp16=False)
    core = ov.Core()
    if library:
        core.add_extension(library)
    return core.compile_model(folder / "model.xml", "CPU", {"INFERENCE_PRECISION_HINT": "f32"})


def test_a_spec_has_the_registry_s_signature_and_the_types_that_have_kernels():
    spec = registry.spec("MatrixDiagV3")
    assert [port.name for port in spec.inputs] == ["diagonal", "k", "num_rows", "num_cols", "padding_value"]
    (align,) = spec.attributes
    assert (align.default, len(align.choices), spec.elementwise) == ("RIGHT_LEFT", 4, False)
    lgamma = registry.spec("Lgamma")
    assert lgamma.elementwise and lgamma.types["T"] == ("float32", "float16", "float64")  # bf16 has no kernel
    assert registry.spec("Zeta").broadcasts and registry.spec("AddN").inputs[0].variadic
    assert not registry.spec("Softmax").elementwise


def test_every_op_has_a_spec_and_a_folder_that_no_onnx_op_has():
    specs = [registry.spec(op) for op in registry.names()]
    assert [spec.op for spec in specs] == registry.names()
    assert registry.spec("Cumprod").op == "tf.Cumprod"
    assert not {spec.slug for spec in specs} & {op.lower() for op in framework("onnx").names()}
    assert set(SHIPPED) <= set(registry.names())
    with pytest.raises(RequestError, match="no op named Nonesuch"):
        registry.spec("Nonesuch")


def test_every_shared_op_exists_in_one_group_only():
    ops = [op for group in same_ops.GROUPS for op in group.ops if "::" not in op]
    assert len(set(ops)) == len(ops) and set(ops) <= {*registry.names(), *framework("onnx").names()}


@pytest.mark.parametrize("name", EXAMPLES)
def test_tensorflow_takes_every_use_that_an_example_file_draws(name):
    families = sections(name, generate.FOLDER)
    found = generate.cases(registry.spec(name), families, seed=5, most=2)
    assert len(found) == 2 * sum(lines.get("cases") != "0" for lines in families.values())


@pytest.mark.parametrize("name", ["MatrixDiagPartV3", "SparseSoftmaxCrossEntropyWithLogits", "UpperBound", "Cholesky"])
def test_tensorflow_runs_a_case_s_graph_to_the_expected_values(name):
    tf, spec = tensorflow(), registry.spec(name)
    cases = generate.cases(spec, generate.families(spec), seed=2, most=3)
    assert any(b"PartitionedCall" in case.model for case in cases)
    for case in cases:
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            graph = text_format.Parse(case.model.partition(b"\n")[2], tf.compat.v1.GraphDef())
            tf.import_graph_def(graph, name="")
            outputs = [f"y{port}:0" for port in range(len(case.feeds[0].outputs))]
            fed = [{f"x{i}:0": x for i, x in enumerate(feed.inputs) if i not in case.constants} for feed in case.feeds]
            results = [list(map(np.asarray, session.run(outputs, inputs))) for inputs in fed]
        assert judge(case, results, "kernel").failure is None


def test_the_tolerance_follows_the_conditioning_and_ignores_jumps():
    def allowed(name, *values):
        return expected(registry.spec(name), [np.float32(values)], {})[0].allowed

    assert (allowed("Floor", 1, 2.5) < 1e-5).all()
    assert allowed("Expm1", 1e-6)[0] < 1e-11
    near_a_pole, far = allowed("Digamma", -2.001, 3)
    assert near_a_pole > 1 > 1e-5 > far


def test_a_user_s_example_file_gives_cases_to_an_op_that_had_none(tmp_path, monkeypatch):
    monkeypatch.setenv("OPWRIGHT_CATALOG", str(tmp_path))
    source, path = framework("tensorflow"), tmp_path / "tensorflow" / "ResizeArea.ini"
    spec = source.spec("ResizeArea")
    assert not source.suite(spec, 0).cases and str(path) in source.suite(spec, 0).limits[0]

    path.parent.mkdir()
    text = "[any]\ncases = 4\nimages = tensor(dims(4), type)\nsize = between(1, 5, [2])\n"
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert [len(case.feeds[0].inputs) for case in source.suite(spec, 0).cases] == [2] * 4
    for old, new, cause in [("size", "sise", "input size"), ("dims", "dimz", "any"), ("[any]", "", "not an example")]:
        path.write_text(text.replace(old, new))
        with pytest.raises(RequestError, match=cause):
            source.suite(spec, 0)


@pytest.mark.slow
def test_a_kernel_that_aborts_blocks_only_its_own_op(tmp_path, monkeypatch):
    monkeypatch.setenv("OPWRIGHT_CATALOG", str(tmp_path))
    source = framework("tensorflow")
    spec = source.spec("LSTMBlockCell")
    (tmp_path / "tensorflow").mkdir()
    lines = "".join(f"{port.name} = tensor([3])\n" for port in spec.inputs)
    (tmp_path / "tensorflow" / "LSTMBlockCell.ini").write_text(f"[vectors]\n{lines}")
    with pytest.raises(Blocked, match="TensorFlow stopped: Check failed"):
        source.suite(spec, 0)
    assert source.suite(source.spec("Lgamma"), 0).cases


def test_a_saved_model_with_matrix_diagonals_converts_and_matches(tmp_path):
    tf, into = tensorflow(), tmp_path / "ops"

    def function(x):
        band = tf.linalg.diag(x, k=(-1, 1), padding_value=-3.0)
        return {"band": band, "set": tf.linalg.set_diag(band, x[:, 0, :-2] * 2, k=2)}

    model = saved(function, tmp_path / "saved", [None, 3, None])
    with pytest.raises(Exception, match="MatrixDiagV3, MatrixSetDiagV3"):
        ov.convert_model(model)
    reports = enable(into, "MatrixDiagV3", "MatrixSetDiagV3")
    assert [(op.state, op.cases.passed_before) for op in reports.values()] == [("fully_enabled", 0)] * 2

    portable = compiled(open_target(into).load().convert_model(model), tmp_path)
    for shape in [(2, 3, 4), (1, 3, 7)]:
        x = np.random.default_rng(0).standard_normal(shape, np.float32)
        for name, wanted in function(tf.constant(x)).items():
            np.testing.assert_array_equal(portable(x)[name], wanted)


@pytest.mark.slow
def test_the_command_is_quiet_and_its_workspace_needs_no_tensorflow(tmp_path):
    result = run(tmp_path, "enable", "MatrixDiagV3", "--json")
    (op,) = json.loads(result.stdout)["ops"]
    assert (op["op"], op["framework"], op["state"]) == ("MatrixDiagV3", "tensorflow", "fully_enabled")
    assert "absl" not in result.stderr and "rebuild TensorFlow" not in result.stderr

    code = "import sys, pytest; sys.modules['tensorflow'] = None; sys.exit(pytest.main(['-q']))"
    tests = subprocess.run([sys.executable, "-c", code], cwd=tmp_path / "opwright_ops", capture_output=True, text=True)
    assert tests.returncode == 0 and " passed" in tests.stdout, tests.stdout


@pytest.mark.slow
def test_two_frameworks_share_one_kernel(tmp_path):
    tf, into = tensorflow(), tmp_path / "ops"
    reports = enable(into, "MatrixDeterminant")
    assert {op: report.route for op, report in reports.items()} == {"MatrixDeterminant": "kernel", "Det": "kernel"}
    assert [path.parent.name for path in into.glob("ops/*/op.cpp")] == ["det"]

    workspace = open_target(into).load()
    model = workspace.convert_model(saved(lambda x: tf.linalg.det(x), tmp_path / "saved", [None, 5, 5]))
    assert "ExtDet" in [node.get_type_name() for node in model.get_ops()]
    x = np.random.default_rng(0).standard_normal((3, 5, 5), np.float32)
    np.testing.assert_allclose(compiled(model, tmp_path, workspace.LIBRARY)(x)[0], np.linalg.det(x), rtol=1e-4)

    # The two are one translation: a fault in the holder's shows in the other.
    translator = into / "ops/det/translator.cpp"
    translator.write_text(translator.read_text().replace("context.get_input(0)", "context.get_input(1)"))
    assert {op.state for op in orchestrator.verify(into, lambda _: None).ops} == {"failed"}


@pytest.mark.slow
def test_the_stages_of_a_shared_op_are_built_once_and_fuse_its_graph(tmp_path):
    tf, into = tensorflow(), tmp_path / "ops"
    reports = enable(into, "Log1p", stages=("core", "frontend", "cpu", "fusion"))
    assert [op.state for op in reports.values()] == ["fully_enabled"] * 2
    assert [path.parent.name for path in into.glob("ops/*/cpu.cpp")] == ["log1p"]

    workspace = open_target(into).load()
    model = workspace.convert_model(saved(lambda x: tf.math.log1p(x), tmp_path / "saved", [None, 9]))
    assert "ExtLog1p" in [node.get_type_name() for node in workspace.fuse(model, ["Log1p"]).get_ops()]


@pytest.mark.slow
@pytest.mark.parametrize("order", [1, -1])
def test_between_pytorch_and_tensorflow_the_first_comer_holds_the_translation(order, tmp_path):
    ops = [("tensorflow", "Erfinv"), ("pytorch", "aten::erfinv")][::order]
    for source, op in ops:
        assert enable(tmp_path, op, source=source)[op].state == "fully_enabled"
    shares = {spec.op: spec.shares for spec in open_target(tmp_path).specs()}
    assert shares == {ops[0][1]: None, ops[1][1]: ops[0][1]}


@pytest.mark.slow
def test_the_survey_finds_what_is_missing_and_not_what_works(tmp_path):
    found = {spec.op for spec in sweep.failing("tensorflow", Options(into=tmp_path, drafts=False), lambda _: None)}
    assert {"MatrixDiagV3", "Lgamma", "Cholesky", "DeepCopy"} <= found and not found & {"AddV2", "tf.Softmax"}


@pytest.mark.slow
@pytest.mark.parametrize("op", [*SHIPPED, "DeepCopy"])
def test_an_entry_passes_the_gate_with_no_model(op, tmp_path):
    report = enable(tmp_path / "ops", op)[op]
    assert report.state == "fully_enabled", report.reason
