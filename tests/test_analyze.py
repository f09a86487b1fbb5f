"""`analyze`, on failures that are planted in real models. tests/test_analyze_hub.py has transformers models."""

import json
import shlex
import sys
from pathlib import Path

import numpy as np
import onnx
import openvino as ov
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opwright.analysis import Question, analyze
from opwright.deploy import enable_model
from opwright.interfaces.convert import convert_file
from opwright.interfaces.op_names import OpNames
from opwright.interfaces.requests import parse_arguments
from opwright.tools.errors import Blocked, RequestError
from opwright.tools.models.faults import FAULTS, Evidence, classify
from opwright.tools.models.source import hub_id, locate
from opwright.tools.options import Options

OPSET = onnx.defs.onnx_opset_version()
slow = pytest.mark.slow


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def analyzed(model, *, inputs=None, trusted=False, **choices):
    return analyze(Question(str(model), inputs=inputs, trusted=trusted), lambda _: None, **choices)


def faults(report):
    return {(finding.fault, *finding.ops) for finding in report.findings}


def enabled(model, **options):
    return enable_model(Path(model), None, (), Options(stages=("frontend",), **options), lambda _: None)


def in_onnx(graph):
    header = f'<ir_version: 10, opset_import: ["" : {OPSET}, "local" : 1]>'
    onnx.save(onnx.parser.parse_model(f"{header}\n{graph}"), "my model.onnx")
    return "my model.onnx"


def module_of(torch, function):
    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            torch.manual_seed(0)
            self.linear = torch.nn.Linear(4, 4)

        def forward(self, x):
            return function(self.linear(x))

    return Net().eval()


def traced(torch, function):
    torch.jit.trace(module_of(torch, function), torch.randn(4, 4)).save("traced.pt")
    return "traced.pt"


def exported(torch, function):
    torch.export.save(torch.export.export(module_of(torch, function), (torch.randn(4, 4),)), "exported.pt2")
    return "exported.pt2"


def test_an_onnx_model_that_works_is_sent_on_to_convert():
    report = analyzed(in_onnx("g (float[N, 3] x) => (float[N, 3] y) { y = Relu (x) }"))
    assert (report.works, report.findings, report.profile.ops) == (["onnx"], [], ["Relu"])
    assert shlex.split(report.next) == ["opwright", "convert", "my model.onnx", "-o", "model.xml"]
    assert not Path("opwright_ops").exists()


def test_every_missing_op_is_named():
    report = analyzed(in_onnx("g (float[3] x) => (float[3] y) { a = Abs (x) b = Log1p (a) y = Expm1 (b) }"))
    assert (report.missing_ops, report.op_gap, report.works) == (["Expm1", "Log1p"], True, [])
    assert faults(report) == {("missing-rule", "Expm1", "Log1p")}
    assert report.next == "opwright enable 'my model.onnx'"


def test_a_custom_op_is_routed_to_its_author():
    report = analyzed(in_onnx("g (float[3] x) => (float[3] y) { y = local.Twice (x) }"))
    assert report.missing_ops == ["local.Twice"] and "OP.onnxtxt" in report.next


def test_the_wrong_node_is_blamed_and_not_those_after_it():
    window = "n = Constant <value = int64 {16}> () w = HammingWindow <periodic = 0> (n)"
    report = analyzed(in_onnx(f"g (float[16] x) => (float[16] y) {{ {window} u = Mul (x, w) y = Abs (u) }}"))
    assert faults(report) == {("accuracy", "HammingWindow")}


def test_a_translator_that_stops_is_no_missing_rule():
    pads = "p = Constant <value = int64[2] {1, 1}> ()"
    report = analyzed(in_onnx(f'g (float[4] x) => (float[6] y) {{ {pads} y = Pad <mode = "wrap"> (x, p) }}'))
    assert (faults(report), report.missing_ops) == ({("frontend-error", "Pad")}, [])


def test_a_model_that_is_itself_invalid_is_no_op_gap():
    report = analyzed(in_onnx("g (float[2, 3] x) => (float[2, 3] y) { y = MatMul (x, x) }"))
    assert (faults(report), report.op_gap) == ({("source-model",)}, False)
    assert "No op gap" in report.summary


def test_an_ir_is_read_and_run_but_never_called_right():
    x = ov.opset13.parameter([2, 64], np.float32)
    ov.save_model(ov.Model(ov.opset13.add(x, np.arange(64, dtype=np.float32)), [x]), "ir.xml")
    report = analyzed("ir.xml")
    assert (report.attempts[0].result, report.works, report.findings) == ("blocked", [], [])
    Path("ir.bin").write_bytes(b"cut")
    assert faults(analyzed("ir.xml")) == {("ir-validation",)}


LOGS = {
    "missing-rule": "-- No conversion rule found for operations: aten::isin\n-- Conversion is failed for: aten::cat",
    "frontend-error": "OpConversionFailure:\n-- Conversion is failed for: aten::pad, prim::ListConstruct",
    "accuracy": "AssertionError: Tensor-likes are not close!\nMismatched elements: 3 / 8",
    "runtime-error": "RuntimeError: Exception from src/plugins/intel_cpu/src/node.cpp:1:\n[CPU] Gather node failed",
    "ir-validation": "RuntimeError: While validating node 'opset1::Concat c': shapes are inconsistent",
    "unsupported-architecture": "ValueError: Trying to export a x model, that is a custom or unsupported architecture",
    "transformers-too-old": "ImportError: cannot import name 'NewCache' from 'transformers'",
    "missing-dependency": "ModuleNotFoundError: No module named 'einops'",
    "exporter-bug": '  File "/v/optimum/exporters/openvino/convert.py", line 9\nKeyError: 3',
    "tokenizer": "OVTypeError: Tokenizer type is not supported: <class 'Own'>",
    "genai": "    pipe = openvino_genai.LLMPipeline(path, 'CPU')\nRuntimeError: No port beam_idx",
    "resources": "RuntimeError: std::bad_alloc",
    "unknown": "It just stops.",
}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("fault", LOGS)
def test_a_log_is_classified(fault, encoding):
    Path("error.log").write_text(LOGS[fault], encoding=encoding, newline="\r\n")
    (finding,) = analyzed("error.log").findings
    assert (finding.fault, finding.op_gap) == (fault, fault in ("missing-rule", "frontend-error"))


def test_a_cause_is_told_from_what_follows_it():
    Path("error.log").write_text(LOGS["missing-rule"].replace("aten::isin", "aten.isin.Tensor_Tensor, SequenceMark"))
    report = analyzed("error.log")
    assert (report.missing_ops, report.findings[0].follow_on) == (["aten::isin"], ["SequenceMark", "aten::cat"])
    assert report.next == "opwright enable aten::isin --from pytorch"


NO_RULE = "-- No conversion rule found for operations:"
PASSED_ON = {
    f"{NO_RULE} aten::isin,\naten::lgamma": "aten::isin aten::lgamma --from pytorch",
    f"It says `{NO_RULE} aten::isin`, and then stops.": "aten::isin --from pytorch",
    f"Failure('{NO_RULE} aten::isin\\n-- Conversion is failed for: aten::cat\\n')": "aten::isin --from pytorch",
    f"Started on 2026-01-02\n{NO_RULE} aten::isin": "aten::isin --from pytorch",
    f"> {NO_RULE} Log1p-30.".replace(" ", "\N{NO-BREAK SPACE}"): "Log1p --from onnx",
    f"Exported from aten::log1p\n{NO_RULE} Log1p-30\n": "Log1p --from onnx",
    "Internal error, no translator found for operation(s): Diag, NthElement": "Diag NthElement --from tensorflow",
    "While validating ONNX node '<Node(Pad): pad_1>':\nUnsupported padding mode": "Pad --from onnx",
    "x" * (2 << 20) + f"{NO_RULE} Det-22": "Det --from onnx",
}


@pytest.mark.parametrize("text", PASSED_ON, ids=range(len(PASSED_ON)))
def test_a_log_is_read_as_people_pass_it_on(text):
    Path("error.log").write_text(text, encoding="utf-8")
    assert analyzed("error.log").next == f"opwright enable {PASSED_ON[text]}"


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from([*LOGS.values()]) | st.text(max_size=20)), st.sampled_from([None, "load", "run", "?"]))
def test_any_error_gets_a_class_and_no_op_is_both_cause_and_consequence(parts, phase):
    findings = classify(Evidence("\n".join(parts), phase))
    assert findings and all(finding.fault in FAULTS and finding.owner for finding in findings)
    assert not {op for finding in findings for op in finding.ops} & set(findings[0].follow_on)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("absent.pt2", None, "does not exist"),
        ("cut.pt2", b"PK\x03\x04cut", "cut short"),
        ("pointer.onnx", b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        ("weights.gguf", b"GGUF", "no model of a kind"),
        ("old.pth", b"\x80\x02}.", "--trust-remote-code"),
        ("empty.log", b"", "is empty"),
    ],
)
def test_a_file_that_cannot_be_taken_says_why(name, content, message):
    if content is not None:
        Path(name).write_bytes(content)
    with pytest.raises(RequestError, match=message):
        analyzed(name)


def test_a_traced_model_is_described_without_being_loaded(torch):
    assert analyzed(traced(torch, torch.lgamma), probe_only=True).profile.ops == ["aten::lgamma", "aten::linear"]


def test_only_what_looks_like_an_id_goes_to_the_hub():
    Path("models").mkdir()
    ids = ["gpt2", "org/name-1.5B", "https://huggingface.co/org/name/tree/main", str(Path("https://hf.co/org/name"))]
    assert list(map(hub_id, ids)) == ["gpt2", "org/name-1.5B", "org/name", "org/name"]
    assert not any(map(hub_id, ["models/absent", "./absent", "/tmp/absent", "a/b/c", "org/model.onnx", "~/absent"]))


@pytest.mark.parametrize("word", ["org/name", "my net.pt2", "traced.pt", "saved", "nested/saved model/"])
def test_enable_takes_every_kind_of_model(word):
    for folder in ("saved", "nested/saved model"):
        Path(folder).mkdir(parents=True)
        Path(folder, "saved_model.pb").touch()
    Path("my net.pt2").touch()
    assert parse_arguments([word], OpNames()).model == Path(word)


def test_a_missing_extra_gives_the_line_that_installs_it(monkeypatch):
    monkeypatch.setattr("opwright.tools.extras.find_spec", lambda _: None)
    with pytest.raises(Blocked, match=r"pip install 'opwright\[hub\]'$"):
        locate("org/name")


def test_a_pytorch_file_needs_only_torch(torch, monkeypatch):
    for module in ("expecttest", "onnxscript"):
        monkeypatch.setitem(sys.modules, module, None)
    path = traced(torch, torch.relu)
    (attempt,) = analyzed(path, strategies="onnx").attempts
    assert attempt.result == "skipped" and "it needs onnxscript" in attempt.reason
    with pytest.raises(Blocked, match=r"By onnx: it needs onnxscript: .* 'opwright\[torch\]'"):
        convert_file(path, Path("out.xml"), Options().into, fuse=False, strategies="onnx")


@slow
def test_a_wrong_op_is_found_behind_missing_ones(torch):
    path = traced(torch, lambda y: (torch.lgamma(y.abs() + 1) + torch.copysign(y, -y), torch.round(y, decimals=1)))
    report = analyzed(path, strategies="trace")
    assert faults(report) == {("missing-rule", "aten::copysign", "aten::lgamma"), ("accuracy", "aten::round")}
    assert "of 16 elements" in report.findings[1].cause  # in the shape that the file holds


@slow
def test_an_op_that_converts_and_then_stops_is_a_runtime_error(torch):
    report = analyzed(traced(torch, lambda y: torch.linalg.det(y @ y.T).exp()), strategies="trace")
    assert (faults(report), report.attempts[0].ir_files) == (
        {("runtime-error", "aten::linalg_det")},
        ["model.bin", "model.xml"],
    )


@slow
def test_an_exported_program_goes_through_the_whole_matrix(torch):
    pytest.importorskip("onnxscript")

    class Net(torch.nn.Module):
        def forward(self, x, scale, *, mask):
            return {"b": x.masked_fill(mask, 0) * scale, "a": (x.argmax(-1), x.relu())}

    torch.export.save(torch.export.export(Net(), (torch.randn(2, 3), 3), {"mask": torch.rand(2, 3) > 0.5}), "net.pt2")
    report = analyzed("net.pt2")
    assert report.works == ["export", "export-decomposed", "trace", "onnx"], report.findings


@slow
def test_a_pickle_runs_only_when_trusted_and_a_frozen_branch_is_no_op_gap(torch, monkeypatch, tmp_path):
    source = "import torch\nclass Net(torch.nn.Module):\n  def forward(self, x): return x * float(x[0, 0])"
    Path("own_net.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    torch.save(__import__("own_net").Net(), "whole.pt")
    with pytest.raises(RequestError, match="--trust-remote-code"):
        analyzed("whole.pt")
    with pytest.raises(RequestError, match="--trust-remote-code"):
        convert_file(Path("whole.pt"), Path("ir.xml"), Options().into, fuse=False)
    report = analyzed("whole.pt", trusted=True, strategies="trace")
    assert (faults(report), report.op_gap) == ({("exporter-bug",)}, False)
    assert "inputs other than the example" in report.findings[0].cause
    Path("own_net.py").unlink()
    assert faults(analyzed("whole.pt", trusted=True, strategies="trace")) == {("missing-dependency",)}


@slow
def test_pickled_objects_in_an_exported_program_need_trust(torch):
    import io
    import zipfile

    path, example = exported(torch, torch.relu), io.BytesIO()
    torch.save(((torch.ones(4, 4),), {"note": Path("any object")}), example)
    with zipfile.ZipFile(path) as old, zipfile.ZipFile("changed.pt2", "w") as new:
        for name in old.namelist():
            new.writestr(name, example.getvalue() if "sample_inputs" in name else old.read(name))
    with pytest.raises(RequestError, match="--trust-remote-code"):
        analyzed("changed.pt2")


@slow
def test_a_custom_op_whose_library_is_absent_is_named(torch):
    @torch.library.custom_op("planted::twice", mutates_args=())
    def twice(x: torch.Tensor) -> torch.Tensor:
        return 2 * x

    twice.register_fake(torch.empty_like)
    (finding,) = analyzed(exported(torch, twice)).findings
    assert (finding.fault, finding.op_gap) == ("missing-dependency", False) and "planted::twice" in finding.cause


@slow
def test_random_outputs_are_not_judged_and_unfit_inputs_are_refused(torch):
    path = traced(torch, lambda y: y + torch.rand_like(y))
    assert [attempt.result for attempt in analyzed(path, strategies="trace").attempts] == ["blocked"]
    np.savez("inputs.npz", np.zeros((2, 5)))
    with pytest.raises(RequestError, match="shapes cannot be multiplied"):
        analyzed(path, inputs=Path("inputs.npz"))


@slow
@pytest.mark.parametrize("save", [traced, exported])
def test_a_model_with_two_missing_ops_goes_from_one_command_to_matching_outputs(torch, save):
    def function(y):
        return torch.lgamma(y.abs() + 1) + torch.block_diag(y[:2, :2], y[2:, 2:])

    path = save(torch, function)
    with pytest.raises(Blocked, match="Try: opwright enable"):
        convert_file(Path(path), Path("ir.xml"), Options().into, fuse=False, strategies="trace")
    assert not Path("ir.xml").exists()
    report = enabled(path)
    assert report.ok, json.dumps(report.model_dump(mode="json"), indent=1)
    assert {op.op: op.state for op in report.ops} == dict.fromkeys(
        ["aten::block_diag", "aten::lgamma"], "fully_enabled"
    )
    conversion = convert_file(Path(path), Path("ir.xml"), Options().into, fuse=False)
    assert (conversion.strategy, conversion.reference) == (report.model.strategy, "PyTorch")
    x = torch.randn(4, 4)
    got = ov.compile_model("ir.xml", "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(x.numpy())[0]
    np.testing.assert_allclose(got, module_of(torch, function)(x).detach(), rtol=1e-4, atol=1e-5)


@slow
def test_a_saved_model_is_analyzed_enabled_and_converted():
    tf = pytest.importorskip("tensorflow")

    class Net(tf.Module):
        @tf.function(input_signature=[tf.TensorSpec([None, 3], name="z"), tf.TensorSpec([None, 3], name="a")])
        def __call__(self, z, a):
            return {"square": tf.linalg.diag(z * self.weights), "gamma": tf.math.lgamma(tf.abs(a) + 1)}

    net = Net()
    net.weights = tf.Variable([1.0, 2.0, 3.0])
    tf.saved_model.save(net, "saved model", signatures=net.__call__)
    assert faults(analyzed("saved model")) == {("missing-rule", "Lgamma", "MatrixDiagV3")}
    report = enabled("saved model")
    assert report.ok and [op.op for op in report.ops] == ["Lgamma", "MatrixDiagV3"], report.model.reason
    assert convert_file(Path("saved model"), Path("ir.xml"), Options().into, fuse=False).reference == "TensorFlow"


def test_missing_ops_are_named_behind_an_output_that_openvino_cannot_hold(tmp_path):
    text = """<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 1]>
    g (float[2, 2] X) => (seq(map(int64, float)) Y) {
        Z = ai.onnx.ml.Scaler <scale = [2.0], offset = [1.0]> (X)
        Y = ai.onnx.ml.ZipMap <classlabels_int64s = [0, 1]> (Z) }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "model.onnx")
    report = analyze(Question(str(tmp_path / "model.onnx"), tmp_path / "ops"), lambda _: None)
    assert report.missing_ops == ["ai.onnx.ml.Scaler", "ai.onnx.ml.ZipMap"] and len(report.findings) == 1
