"""The GPU stage: its closer checks, its tuning, and its kernels inside OpenVINO's GPU plugin."""

import ctypes.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from model_server import ModelServer, call, results, turn
from opwright import tuning
from opwright.tools.drafts import gpu as draft
from opwright.tools.drafts import kernels
from opwright.tools.drafts.graph import lower
from opwright.tools.errors import Blocked, RequestError
from opwright.tools.frameworks import framework
from opwright.tools.gate import gpu, gpu_checks, gpu_speed, jobs, opencl
from opwright.tools.report import STAGES
from opwright.tools.targets import open_target
from opwright.tools.targets.extension.layout import skeleton, under
from scripted import HEADER, TWICE, contents, enable, git, spec, write

FLOOR = (
    HEADER
    + """Floor <epsilon: float = 1e-9> (X, G) => (Y) {
    epsilon_f32 = Constant <value_float: float = @epsilon> ()
    small = CastLike (epsilon_f32, X)
    size = Abs (X)
    moved = Add (size, small)
    level = Log (moved)
    Y = Mul (level, G)
}"""
)
LAYER = """<CustomLayer name="ExtComExampleTwice" type="SimpleGPU" version="1">
    <Kernel entry="twice"><Source filename="ops/com_example_twice/gpu.cl"/></Kernel>
    <Buffers>
        <Tensor arg-index="0" type="input" port-index="0"/><Tensor arg-index="1" type="output" port-index="0"/>
    </Buffers>
    <WorkSizes global="B*F*Y*X"/>
</CustomLayer>"""


@pytest.fixture(autouse=True)
def device():
    try:
        return opencl.hardware()
    except Blocked as cause:
        pytest.skip(str(cause))


@pytest.fixture(scope="module")
def cases():
    """One case in f32, of a few dozen elements."""
    every = gpu.launchable(spec(TWICE), framework("onnx").suite(spec(TWICE), 1).cases)
    return [case for case in gpu_checks.largest(every, 200) if case.type == "float32"]


def package(files):
    tree = {path: text for path, text in skeleton().items() if path.endswith(".cl")}
    return {path: text.encode() for path, text in (tree | under("ops/com_example_twice", files)).items()}


def plain(body, after=""):
    source = f"""__kernel void twice(const __global INPUT0_TYPE* x, __global OUTPUT0_TYPE* y) {{
        const size_t i = get_global_id(0), n = get_global_size(0);
        {body}
    }} {after}"""
    return package({"gpu.cl": source, "gpu.xml": LAYER})


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


@needs("oclgrind")
@pytest.mark.parametrize(
    ("body", "finding"),
    [
        ("volatile float beyond = x[n]; y[i] = 2 * x[i];", "Invalid read"),
        ("y[i] = 2 * x[i]; volatile float other = y[(i + 1) % n];", "data race"),
    ],
)
def test_oclgrind_fails_a_kernel_whose_values_are_right(cases, body, finding):
    verdict = gpu.check(spec(TWICE), cases, plain(body))
    assert finding in verdict.findings and "gpu.cl" in verdict.findings
    assert {check.name: check.result for check in verdict.more["checks"]}["oclgrind"] == "failed"


@needs("ocloc")
def test_ocloc_reports_a_spill_and_fails_what_an_intel_gpu_cannot_build(cases, monkeypatch):
    monkeypatch.setenv("OPWRIGHT_INTEL_GPUS", "tgllp, no-such-gpu")
    hoard = """float kept[200], sum = 0;
        _Pragma("unroll") for (int k = 0; k < 200; ++k) { kept[k] = x[i + k * n]; sum += kept[k]; }
        _Pragma("unroll") for (int k = 0; k < 200; ++k) { sum = sum * kept[k] + 1; }
        y[i] = sum;"""
    check, verdict = gpu_checks.ocloc(spec(TWICE), cases, plain(hoard))
    assert check.result == "failed" and "spills registers on tgllp" in check.detail and "no-such-gpu" in check.detail
    assert not verdict.failures and verdict.limits

    _, verdict = gpu_checks.ocloc(spec(TWICE), cases, plain("const double wide = x[i]; y[i] = sqrt(wide);"))
    assert "does not build for the Intel GPU tgllp" in verdict.findings


def test_a_check_that_cannot_run_is_blocked_and_the_stage_still_passes(cases, device, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name, found=shutil.which: None if name[:3] == "ocl" else found(name))
    verdict = gpu.check(spec(TWICE), cases, plain("y[i] = 2 * x[i];"))
    assert verdict.ok and verdict.device == device.name and verdict.more["plugin_ran"] is False
    assert [check.result for check in verdict.more["checks"]] == ["blocked"] * 3
    assert verdict.limits["gpu rank"] == gpu.UNGUARDED


def test_a_second_kernel_or_a_wrong_reference_fails(cases):
    two = plain("y[i] = 2 * x[i];", "__kernel void other() {}")
    assert gpu.TWO_KERNELS in gpu.check(spec(TWICE), cases, two).findings
    wrong = plain("y[i] = 2 * x[i];\n#ifdef REFERENCE\ny[i] = 3;\n#endif\n")
    assert "with REFERENCE defined" in gpu.check(spec(TWICE), cases, wrong).findings


@pytest.fixture(scope="module")
def twice():
    lowered = lower(spec(TWICE), False, None)
    return kernels.core(lowered) | draft.draft(lowered)


@pytest.mark.slow
def test_tuning_takes_the_size_that_is_faster_and_labels_the_device(cases, twice, device, tmp_path):
    # It changes no value. An empty loop, even on a volatile, costs nothing on NVIDIA's.
    delay = """float spin = (float)y;
        for (int turn = 0; turn < (GROUP_SIZE == 64 ? 0 : 300); ++turn) spin = sin(spin);
        *y_data = GROUP_SIZE != 64 && spin > 2 ? 0 : y;"""
    files = twice | {"gpu.cl": twice["gpu.cl"].replace("*y_data = y;", delay)}
    target = open_target(tmp_path)
    found = gpu_speed.tune(spec(TWICE), cases, target.package(spec(TWICE), files), [[256, 256]])
    assert found.size == 64 and list(found.microseconds) == list(gpu_speed.GROUP_SIZES)
    assert found.times.on_gpu == device.is_gpu and found.times.shapes == [[256, 256]] and found.times.reference_us
    assert '+63)/64*64" local="64"' in found.layer and ("(GPU" if device.is_gpu else "(CPU") in found.layer
    assert gpu.check(spec(TWICE), cases, package(files | {"gpu.xml": found.layer})).ok

    with pytest.raises(Blocked, match="GROUP_SIZE"):
        gpu_speed.tune(spec(TWICE), cases, plain("y[i] = 2 * x[i];"))


@pytest.mark.slow
def test_the_tune_command_commits_only_a_kernel_that_passes(tmp_path):
    into = tmp_path / "ops"
    assert enable(spec(TWICE), into, stages=("gpu",)).stages["gpu"].times.kernel_us > 0
    layer, source = into / "ops/com_example_twice/gpu.xml", into / "ops/com_example_twice/gpu.cl"
    layer.write_text(gpu_speed.NOTE.sub("", layer.read_text()))
    git(into, "commit", "-am", "Forget the tuning")
    (tuned,) = tuning.tune(into, [], [[64, 100]], lambda _: None)
    assert tuned.gpu.result == "passed" and f'local="{tuned.local_size}"' in layer.read_text()
    assert layer.read_text() == (into / "gpu_config.xml").read_text()
    assert git(into, "log", "-1", "--format=%s") == "Tune com.example.Twice" and not git(into, "status", "--short")

    source.write_text(source.read_text().replace("x + x", "x * x"))
    before = contents(into)
    assert tuning.tune(into, [], None, lambda _: None)[0].gpu.result == "failed" and contents(into) == before
    with pytest.raises(RequestError, match="no GPU kernel for Det"):
        tuning.tune(into, ["Det"], None, lambda _: None)


@pytest.mark.slow
def test_a_model_is_told_the_device_and_can_time_and_tune(twice, device, monkeypatch, tmp_path):
    into, seen = tmp_path / "ops", {}
    enable(spec(TWICE), into, stages=("core",))
    steps = ["profile", "gpu.cl", "gpu.xml", "tune", "profile", "compare_with_stock"]

    def script(request):
        seen["task"], seen[turn(request) - 1] = request["messages"][1]["content"], results(request)[-1:]
        if turn(request) == len(steps):
            return call("finish", outcome="done", summary="It is tuned.")
        step = steps[turn(request)]
        return write(request, step, twice[step]) if step in twice else call(step)

    with ModelServer(script) as server:
        server.configure(monkeypatch)
        report = enable(spec(TWICE), into, stages=("gpu",), model="scripted", drafts=False)
    assert (report.stages["gpu"].result, report.stages["gpu"].author) == ("passed", "model")
    assert device.name in seen["task"] and "Form: element-wise" in seen["task"]
    assert "Only a kernel that passes" in seen[0][0] and "by local size" in seen[3][0] and "ocloc" in seen[4][0]
    assert ("says nothing about a GPU" in seen[4][0]) == ("there is no GPU" in seen[5][0]) == (not device.is_gpu)
    assert "tuned on" in (into / "ops/com_example_twice/gpu.xml").read_text()


@pytest.fixture
def plugin_env(device, monkeypatch, tmp_path):
    """What a process needs for OpenVINO to find a GPU: nothing if there is one, or else a CPU in disguise."""
    if device.is_gpu:
        yield {}
        return
    runtime, disguise = Path(sys.prefix, "lib/libintelocl.so"), tmp_path / "as_gpu.so"
    if not runtime.exists() or not ctypes.util.find_library("OpenCL"):
        pytest.skip("it needs a GPU, or else the opencl extra and the system's libOpenCL")
    subprocess.run(["gcc", "-shared", "-fPIC", Path(__file__).with_name("as_gpu.c"), "-o", disguise], check=True)
    settings, run = {"LD_PRELOAD": str(disguise), "OCL_ICD_VENDORS": str(runtime)}, jobs.run

    def disguised(mode, tasks, package=None, env=None, room=jobs.Room(), trusted=False):  # noqa: B008
        if mode.startswith("gpu"):
            env, room = settings, room._replace(readable=(disguise,))
        return run(mode, tasks, package, env, room, trusted)

    monkeypatch.setattr(jobs, "run", disguised)
    monkeypatch.setattr(gpu_checks, "hardware", lambda: device.model_copy(update={"is_gpu": True}))
    yield settings


IN_MODELS = """
import io, json, numpy as np, onnx, openvino as ov, ops

core = ov.Core()
core.add_extension(ops.LIBRARY)
core.set_property("GPU", {"CONFIG_FILE": ops.GPU_CONFIG, "INFERENCE_PRECISION_HINT": "f32"})
rng, found = np.random.default_rng(0), {}

def compare(name, shapes, body, dynamic=False):
    ports = ", ".join(f"float{list(shape)} {port}" for port, shape in shapes.items())
    text = f'<ir_version: 10, opset_import: ["" : 21, "com.example" : 1]> g ({ports}) => (y) {{ {body} }}'
    stock = ops.convert_model(io.BytesIO(onnx.parser.parse_model(text).SerializeToString()))
    if dynamic:
        stock.reshape({"x": [-1] * len(shapes["x"])})
    fused = ops.fuse(stock.clone(), ["com.example.Floor"])
    assert any(op.get_type_name() == "ExtComExampleFloor" for op in fused.get_ops()), name
    inputs = [(rng.normal(size=shape) * rng.integers(2, size=shape)).astype("f4") for shape in shapes.values()]
    wanted = core.compile_model(stock, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(inputs)[0]
    try:
        got = core.compile_model(fused, "GPU")(inputs)[0]
        found[name] = "right" if np.allclose(got, wanted, 1e-3, 1e-3) else "wrong"
    except RuntimeError:
        found[name] = "refused"

floor, images = "com.example.Floor", {"x": (1, 8, 9, 11), "g": (8, 1, 1)}
compare("broadcast", {"x": (2, 70, 70), "g": (70,)}, f"y = {floor} (x, g)")
compare("dynamic", {"x": (3, 70), "g": (70,)}, f"y = {floor} (x, g)", dynamic=True)
compare("twice", images, f"a = {floor} <epsilon = 2.0> (x, g) y = {floor} <epsilon = 3e-8> (a, x)")
split = "Split <axis = 2, num_outputs = 2>"
compare("split", images, f"a, b = {split} (x) c = {floor} (b, g) y = Concat <axis = 2> (c, a)")
pool = "MaxPool <kernel_shape = [3, 3], pads = [1, 1, 1, 1]>"  # the plugin's own Conv is wrong on a CPU in disguise
compare("pooled", images, f"a = {floor} (x, g) b = {pool} (a) y = Add (b, a)")
for dynamic in (False, True):
    five = {"x": (2, 3, 2, 4, 5), "g": (5,)}
    compare(f"rank 5, {dynamic=}", five, f"a = {floor} (x, g) y = ReduceSum <keepdims = 0> (a)", dynamic)
print(json.dumps(found))
"""


@pytest.mark.slow
def test_the_gpu_plugin_runs_the_layer_alone_and_inside_models(plugin_env, tmp_path):
    report = enable(spec(FLOOR), tmp_path / "ops", stages=STAGES)
    stage = report.stages["gpu"]
    assert stage.result == "passed" and stage.plugin_ran, (report.reason, stage)
    assert gpu.NO_PLUGIN not in report.limits and gpu.UNGUARDED not in report.limits

    def run(*arguments, cwd=tmp_path):
        done = subprocess.run([sys.executable, *arguments], cwd=cwd, env=os.environ | plugin_env, capture_output=True)
        assert done.returncode == 0, (done.stdout + done.stderr).decode()[-3000:]
        return done.stdout.decode().splitlines()[-1]

    found = json.loads(run("-c", IN_MODELS))
    assert found == {name: "refused" if "rank 5" in name else "right" for name in found} and len(found) == 7
    assert " passed" in run("-m", "pytest", "-q", "-k", "gpu_plugin", cwd=tmp_path / "ops")


@pytest.mark.slow
def test_a_kernel_that_is_wrong_only_in_the_plugin_fails(cases, twice, plugin_env, tmp_path):
    marked = twice["gpu.cl"].replace("*y_data = y;", "*y_data = y;\n#ifdef CEIL_DIV\n*y_data = 0;\n#endif\n")
    built = open_target(tmp_path / "ops").package(spec(TWICE), twice | {"gpu.cl": marked})  # only its headers define it
    verdict = gpu.check(spec(TWICE), cases, built)
    assert "in the GPU plugin" in verdict.findings and verdict.more["plugin_ran"]
