"""The CPU stage beyond a first pass: each instruction set's copy, the tools that measure, and the tuning loop."""

import pytest
from model_server import ModelServer, call, results, turn
from opwright.tools.drafts import kernels
from opwright.tools.drafts.graph import lower
from opwright.tools.frameworks import framework
from opwright.tools.gate import variants
from opwright.tools.gate.gate import Gate
from opwright.tools.targets import open_target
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


def files(loop):
    return kernels.core(lower(spec(SQUARE), False, None)) | {"cpu.cpp": KERNEL.replace("LOOP", loop)}


@pytest.mark.skipif("AVX2" not in variants.available(), reason="this CPU runs only one copy")
def test_a_kernel_that_is_wrong_only_without_fma_fails(tmp_path):
    # The square of `a` is exact only inside a fused multiply-add, which the copy for SSE lacks.
    residue = "static volatile float a = 1 + 0x1p-20f, b = 1 + 0x1p-19f; const float c = a, lost = c * c - b;"
    loop = f"{residue} for (size_t i = 0; i < count; ++i) y[i] = x[i] * x[i] + (lost == 0);"
    gate = Gate(spec(SQUARE), framework("onnx").suite(spec(SQUARE), seed=0), open_target(tmp_path / "ops"))
    verdict = gate.check("cpu", files(loop))
    assert verdict.failures
    assert all("only in the kernel's copy for SSE" in text for text in verdict.failures.values())


@pytest.mark.slow
def test_tuning_keeps_only_what_is_right_and_faster(tmp_path, monkeypatch):
    open_target(tmp_path / "ops").create()
    (folder := tmp_path / "ops" / "ops" / "com_example_square").mkdir(parents=True)
    for name, text in files(SLOW).items():
        (folder / name).write_text(text)
    answers = []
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
    assert "omp simd" in (folder / "cpu.cpp").read_text()
