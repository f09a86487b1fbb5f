"""A small tree with onnx-mlir's idioms. Nothing here is compiled, since that needs a build of LLVM."""

import re
import subprocess
from pathlib import Path

import pytest
from drafted import Drafted
from model_server import ModelServer, call, results, turn
from opwright import contribute
from opwright.agents.session import Session
from opwright.evals.checkouts import TREES, CheckoutExercise, make_checkout
from opwright.evals.task import all_tasks
from opwright.tools.errors import RequestError
from opwright.tools.frameworks import framework
from opwright.tools.options import Options
from opwright.tools.targets import status_in
from opwright.tools.targets.onnx_mlir import reading
from opwright.tools.targets.onnx_mlir.drafts import UNARY
from scripted import GIVE_UP, SQUARE, contents, git, spec

ROOT = TREES / "onnx-mlir"
ONNX = framework("onnx")


def present(op):
    return {part for part, exists in status_in(ROOT, op)["parts"].items() if exists}


def enable(into, op, **options):
    (report,) = contribute.enable([ONNX.spec(op)], Options(into=into, **options), lambda _: None).ops
    return report


@pytest.fixture(scope="module")
def softsign():
    return Drafted("onnx-mlir", ONNX.spec("Softsign"))


def test_status_knows_each_way_to_be_lowered():
    for op in ("Abs", "Hardmax", "ReduceL1"):  # by a list of macros, by a pattern of its own, by decomposition
        assert {"lowering", "backend_tests", "support_table"} <= present(op)
    assert "verifier" in present("Hardmax") - present("Abs")


def test_status_takes_no_comment_stub_or_longer_name_for_support():
    assert present("Det") == present("LogSoftmax") == {"generator", "definitions"}
    assert present("Tan") == present("Max") == set()


def test_a_unary_op_is_drafted_whole(softsign):
    assert (softsign.refused, softsign.faults()) == ({}, [])
    assert softsign.missing() == {"verifier", "canonicalizer", "special_parser"}
    assert all(name in softsign.text("Elementwise_with_canonicalize.mlir") for name in ("math.absf", "arith.divf"))
    assert "| **Softsign** |6 - * |" in softsign.text(reading.TABLE)


@pytest.mark.parametrize(
    ("path", "old", "new", "fault"),
    [
        (reading.UNSUPPORTED, r"\Z", "UNSUPPORTED_OPS(ONNXSoftsignOp)\n", "second definition"),
        (reading.HELPERS, "using ONNXSoftsign", r"// \g<0>", "Missing: ONNXSoftsignOpShapeHelper"),
        (reading.HELPERS, "using ONNXSoftsign.*\n", r"\g<0>\g<0>", "2 times"),
        (UNARY, r"\Z", "LogicalResult ONNXSoftsignOp::verify() { return success(); }\n", "not in OpsWithVerifier"),
        (reading.GENERATOR, r"OpsWithVerifier = \[", r'\g<0>"Softsign",', "older than the generator"),
        (reading.BACKEND, "test_softsign_cpu", "test_sofsign_cpu", "no node test test_sofsign"),
        (reading.TABLE, r"(Softsign\*\* \|)6 - \*", r"\1none", "supported opsets"),
    ],
)
def test_the_checks_name_what_would_break_the_build_or_go_stale(softsign, path, old, new, fault):
    assert fault in " ".join(softsign.faults({path: re.sub(old, new, softsign.tree.read(path), count=1)}))


def test_a_placeholder_is_registered_and_never_listed_as_supported():
    det = Drafted("onnx-mlir", ONNX.spec("Det"))
    assert "Det.cpp" in det.text("ONNX/CMakeLists.txt") and "Det.cpp" in det.text("ONNXToKrnl/CMakeLists.txt")
    assert "ONNXDetOpPattern(" in det.text(reading.CONVERSION)
    assert {"shape_inference", "lowering", "backend_tests", "support_table"} <= det.missing()


def test_an_op_or_a_stage_that_onnx_mlir_cannot_hold_is_refused():
    with pytest.raises(RequestError, match="generated from ONNX's schemas"):
        Drafted("onnx-mlir", spec(SQUARE))
    with pytest.raises(RequestError, match="no gpu stage"):
        Drafted("onnx-mlir", ONNX.spec("Softsign"), ("gpu",))


def test_enable_leaves_a_blocked_branch_and_keeps_crlf(tmp_path):
    checkout = make_checkout("onnx-mlir", tmp_path / "my onnx-mlir")
    (checkout / UNARY).write_bytes((checkout / UNARY).read_bytes().replace(b"\n", b"\r\n"))
    git(checkout, "commit", "--quiet", "-am", "Saved on Windows")
    before = contents(checkout)
    op = enable(checkout, "Softsign")
    work = op.checkout
    assert (op.state, op.ok, len(work.commits), contents(checkout)) == ("blocked", False, 3, before)
    tests = f'cmake() {{ echo "$TEST_CASE_BY_USER"; }}; {work.validation.commands[1]}'
    keys = subprocess.check_output(["bash", "-c", tests], cwd=work.worktree, text=True).split()
    assert "LLVM" in op.reason and keys == ["test_softsign_cpu", "test_softsign_example_cpu"]
    assert not re.search(rb"(?<!\r)\n", Path(work.worktree, UNARY).read_bytes())
    assert enable(checkout, "Softsign").checkout.commits == work.commits
    assert enable(checkout, "Abs").state == "already_supported"


@pytest.mark.slow
def test_a_generator_that_cannot_run_blocks_verify_as_it_does_enable(tmp_path):
    checkout = make_checkout("onnx-mlir", tmp_path / "onnx-mlir")
    enabled = enable(checkout, "Swish")
    (verified,) = contribute.verify(checkout, lambda _: None).ops
    for op in (enabled, verified):
        assert op.checkout.steps["definitions"].result == "blocked"
        assert "opwright.venv" in op.checkout.steps["definitions"].reason
    assert verified.state == enabled.state == "blocked"


DET = """#include "src/Dialect/ONNX/ONNXOps/OpHelper.hpp"

LogicalResult ONNXDetOp::inferShapes(std::function<void(Region &)> doShapeInference) {
  if (!hasShapeAndRank(getX()))
    return success();
  if (getRank(getX().getType()) < 2)
    return emitOpError("needs a rank of at least 2");
  return ONNXDetOpShapeHelper(getOperation(), {}).computeShapeAndUpdateType(getElementType(getX().getType()));
}
"""
DET_TEST = """// RUN: onnx-mlir-opt --shape-inference %s -split-input-file -verify-diagnostics
func.func @det(%x: tensor<3xf32>) {
  %0 = "onnx.Det"(%x) : (tensor<3xf32>) -> tensor<*xf32>
}
"""


def test_a_model_is_told_what_it_left_out(tmp_path, monkeypatch):
    def edit(path, old, new):
        return call("edit_file", path=path, old=old, new=new)

    done, test, answers = call("finish", outcome="done", summary="Done."), "test/mlir/onnx/det.mlir", []
    alias = "using ONNXDetOpShapeHelper = ONNXNonSpecificOpShapeHelper<mlir::ONNXDetOp>;\n"
    plays = [
        call("write_file", path=f"{reading.DIALECT}/ONNXOps/Math/Det.cpp", content=DET)
        + call("write_file", path=test, content=DET_TEST)
        + done,
        edit(reading.HELPERS, "// clang-format on", f"{alias}// clang-format on")
        + edit(reading.UNSUPPORTED, "UNSUPPORTED_OPS(ONNXDetOp)\n", "")
        + edit(
            f"{reading.DIALECT}/CMakeLists.txt",
            "ONNXOps/Math/Hardmax.cpp",
            "ONNXOps/Math/Hardmax.cpp\n  ONNXOps/Math/Det.cpp",
        )
        + edit(test, "  %0", "  // expected-error @+1 {{needs a rank of at least 2}}\n  %0")
        + done,
    ]

    def script(request):
        answers.extend(results(request)[-1:] if turn(request) else [])
        return plays[turn(request)] if turn(request) < len(plays) else GIVE_UP

    checkout = make_checkout("onnx-mlir", tmp_path / "onnx-mlir")
    with ModelServer(script) as server:
        server.configure(monkeypatch)
        op = enable(checkout, "Det", model="scripted", stages=("core",))
    assert all(word in answers[0] for word in ("ShapeHelper", "second definition", "CMakeLists", "expected-error"))
    assert (op.state, op.checkout.steps["shapes"].author) == ("blocked", "model")


@pytest.mark.parametrize("name", [name for name, task in all_tasks().items() if task.checkout == "onnx-mlir"])
def test_doing_nothing_fails_each_eval_task_and_the_drafts_solve_a_unary_op_s(name, tmp_path):
    task, options = all_tasks()[name], Options()
    session = Session(None, options.budget, tmp_path / "log", lambda _: None)
    exercise = CheckoutExercise(task, options, session, tmp_path)
    at_start = exercise.contributor.judge(exercise.steps[0], exercise.start, "existing", {})
    assert bool(at_start.findings) == (task.kind != "no_change")
    assert exercise.grade(at_start, at_start).false_claim
    if task.kind != "bug" and ONNX.spec(task.op).elementwise:  # the tests above solve the others
        assert exercise.attempt().cause is None
