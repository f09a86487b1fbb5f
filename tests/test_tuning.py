"""The CPU stage beyond a first pass: each instruction set's copy, the tools that measure, and the tuning loop."""

import pytest
from model_server import ModelServer, call, results, turn
from opwright.tools.gate import variants
from scripted import SQUARE, enable, spec, write

KERNEL = """#include "op.hpp"
#include "support/elementwise.hpp"
#include "support/vector_math.hpp"
namespace opwright { namespace {
OPWRIGHT_SIMD void square(const float* x, float* y, size_t count) {
    LOOP
}
bool evaluate(const ExtComExampleSquare&, ov::TensorVector& outputs, const ov::TensorVector& inputs) {
    if (inputs[0].get_element_type() != ov::element::f32) return false;
    map_blocks(outputs, inputs, [](const void* const* in, void* const* out, size_t count) {
        square(static_cast<const float*>(in[0]), static_cast<float*>(out[0]), count);
    });
    return true;
}
OPWRIGHT_REGISTER_CPU_KERNEL(ExtComExampleSquare, evaluate);
} }
"""
FAST = "\n#pragma omp simd\nfor (size_t i = 0; i < count; ++i) y[i] = x[i] * x[i];"
SLOW = "for (size_t i = 0; i < count; ++i) for (volatile int n = 0; n < 100; n = n + 1) y[i] = x[i] * x[i];"


def with_kernel(into, loop):
    enable(spec(SQUARE), into, stages=("cpu",))
    path = into / "ops" / "com_example_square" / "cpu.cpp"
    path.write_text(KERNEL.replace("LOOP", loop))
    return path


@pytest.mark.skipif("AVX2" not in variants.available(), reason="this CPU runs only one copy")
def test_a_kernel_that_is_wrong_only_without_fma_fails(tmp_path):
    # The square of `a` is exact only inside a fused multiply-add, which the copy for SSE lacks.
    residue = "static volatile float a = 1 + 0x1p-20f, b = 1 + 0x1p-19f; const float c = a, lost = c * c - b;"
    with_kernel(tmp_path / "ops", f"{residue} for (size_t i = 0; i < count; ++i) y[i] = x[i] * x[i] + (lost == 0);")
    stage = enable(spec(SQUARE), tmp_path / "ops", stages=("cpu",), drafts=False).stages["cpu"]
    assert stage.result == "failed"
    assert "copy for SSE" in stage.reason


@pytest.mark.slow
def test_tuning_keeps_only_what_is_right_and_faster(tmp_path, monkeypatch):
    path, answers = with_kernel(tmp_path / "ops", SLOW), []
    candidates = [FAST.replace("x[i] * x[i]", "x[i]"), FAST, SLOW]

    def script(request):
        if turn(request) == 0:
            return call("profile")
        answers.append(results(request)[-1])
        if turn(request) > len(candidates):
            return call("finish", outcome="done", summary="It is a vector loop now.")
        return write(request, "cpu.cpp", KERNEL.replace("LOOP", candidates[turn(request) - 1])) + call("try_kernel")

    with ModelServer(script) as server:
        server.configure(monkeypatch)
        report = enable(spec(SQUARE), tmp_path / "ops", stages=("cpu",), tune=True, model="scripted")
    profile, wrong, faster, slower = answers
    assert "GB/s" in profile
    assert "the loop is scalar" in profile
    assert "fails the gate" in wrong
    assert faster.startswith("It was kept")
    assert slower.startswith("It was dropped at")
    assert (report.state, report.stages["cpu"].author) == ("fully_enabled", "model")
    assert "omp simd" in path.read_text()
