"""The fusion stage's checks: it fires and is right, it leaves near misses as they were, and how fast it is."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import onnx

from ..cases import Array, Case
from ..errors import Blocked
from ..report import Speed
from ..spec import OpSpec
from ..targets.target import Package
from . import jobs
from .compare import Bar, agree
from .tasks import collect, task
from .verdict import Verdict

TIMED_ELEMENTS = 1 << 20
JIT_MARGIN = 1.2
NEAR_MISS_SECONDS = 120  # one task makes hundreds of graphs


def check(spec: OpSpec, cases: Sequence[Case], package: Package, unfused: Bar, trusted: bool) -> Verdict:
    def fired(facts: dict[str, Any]) -> bool:
        return spec.type_name in facts["ops"]

    def problem(case: Case, facts: dict[str, Any]) -> str | None:
        simplified_away = set(facts["ops"]) <= {"Parameter", "Result", "Constant", "Convert"}
        if not case.must_fuse or fired(facts) or simplified_away:
            return None
        return f"the fusion did not fire on this graph: {', '.join(facts['ops'])}"

    results = jobs.run("fused", [task(spec, case) for case in cases], package, trusted=trusted)
    return collect(cases, results, lambda _, facts: "kernel" if fired(facts) else unfused, problem)


def takes_a_near_miss(spec: OpSpec, cases: Sequence[Case], package: Package) -> str | None:
    sized = [case for case in _fusable(cases) if 30 < case.feeds[0].inputs[0].size < 2000 and not case.dynamic]
    tame = [case for case in sized if all(np.isfinite(value.astype(float)).all() for value in case.feeds[0].inputs)]
    tame.sort(key=lambda case: case.feeds[0].inputs[0].size)
    if not (probes := list({len(case.attributes): case for case in tame}.values())[-3:]):
        return "No case is fit to make near misses from."
    return changes_nothing_else(spec, [task(spec, case) for case in probes], package, as_is=False)


def changes_nothing_else(spec: OpSpec, tasks: Sequence[dict[str, Any]], package: Package, as_is: bool) -> str | None:
    """What goes wrong when the op's fusion meets other graphs: the tasks' own, or near misses made from them."""
    own = {"op": spec.op, "type_name": spec.type_name, "as_is": as_is, "seconds": NEAR_MISS_SECONDS}
    room = jobs.Room(seconds=3 * NEAR_MISS_SECONDS)
    for result in jobs.run("near_misses", [each | own for each in tasks], package, room=room):
        if result.error:
            return f"On a graph that is not the op's own: {result.error}"
        pairs = zip(result.facts["changes"], result.outputs[::2], result.outputs[1::2], strict=True)
        for (change, alters), plain, fused in pairs:
            ignored = alters and any(map(_ignored, *result.outputs[:2], plain, fused))
            if ignored or not all(map(agree, plain, fused)):
                return f"The fusion changed the results of a graph that it should have left alone: {change}."
    return None


def _ignored(plain_before: Array, fused_before: Array, plain: Array, fused: Array) -> bool:
    """Whether a change moved the plain graph's result, however slightly or rarely, and left the fused one as it was."""
    if plain.shape != plain_before.shape or fused.tobytes() != fused_before.tobytes():
        return False
    before = plain_before.astype(float)
    with np.errstate(invalid="ignore"):
        rounding = 1e-5 * np.abs(before) + 8 * np.abs(fused_before.astype(float) - before)
        return bool((np.abs(plain.astype(float) - before) > rounding).any())


def measure(spec: OpSpec, cases: Sequence[Case], package: Package) -> Speed:
    """On a large input: at a case's own size, the cost of a call would decide."""
    for model, inputs in _timed(spec, _fusable(cases)):
        (result,) = jobs.run("fusion_speed", [{"op": spec.op, "model": model, "feeds": [inputs]}], package)
        if not result.error:
            break
    if result.error or not all(0 < seconds < math.inf for seconds in result.facts["seconds"]):
        raise Blocked(f"The fused kernel could not be timed: {result.error}")
    if not all(map(agree, *result.outputs)):
        raise Blocked(f"The fused kernel gives other values than the stock graph on {inputs[0].size:,} elements.")
    stock_ms, kernel_ms = (round(1000 * seconds, 4) for seconds in result.facts["seconds"])
    kept = why_kept(stock_ms / kernel_ms, result.facts["runtime"])
    return Speed(elements=inputs[0].size, stock_ms=stock_ms, kernel_ms=kernel_ms, kept=kept)


def is_one_jit_node(runtime: Sequence[Sequence[str]]) -> bool:
    """`runtime` holds the type and the implementation of each node that the plugin runs for a stock graph."""
    return len(runtime) == 1 and runtime[0][1].startswith("jit")


def why_kept(speedup: float, runtime: Sequence[Sequence[str]]) -> str | None:
    if is_one_jit_node(runtime) and speedup < JIT_MARGIN:
        return (
            f"OpenVINO already compiles it into one JIT node. The kernel runs at {speedup:.2f}x its speed, and would "
            f"need {JIT_MARGIN}x, since the plugin cannot merge a custom op with its neighbours"
        )
    return None if speedup > 1 else f"the kernel runs at {speedup:.2f}x the speed of the stock graph"


def _timed(spec: OpSpec, cases: list[Case]) -> Iterator[tuple[bytes, list[Array]]]:
    """Models with inputs for them, each for when the one before does not run."""
    case = max(cases, key=lambda case: (not case.attributes, case.feeds[0].inputs[0].size))
    if spec.elementwise:
        case = max(cases, key=lambda case: (not case.attributes, min(v.size for v in case.feeds[0].inputs)))
    if not case.is_onnx:  # its shapes cannot be edited, so only a dynamic one grows
        case = next((each for each in cases if each.dynamic), case)
    inputs = case.feeds[0].inputs
    shape = (*[1] * (inputs[0].ndim - 2), *((1024, TIMED_ELEMENTS // 1024) if inputs[0].ndim > 1 else [TIMED_ELEMENTS]))
    rng = np.random.default_rng(0)
    large = [rng.uniform(0.05, 0.95, shape).astype(v.dtype) for v in inputs] if spec.elementwise else _repeated(case)
    yield _resized(case, large) if case.is_onnx else case.model, _fed(case, large)
    yield case.model, _fed(case, inputs)


def _repeated(case: Case) -> list[Array]:
    """The case's inputs, with those that share the first one's leading axis repeated along it."""
    first = case.feeds[0].inputs[0]
    times = max(1, TIMED_ELEMENTS // 4 // first.size)
    return [
        np.concatenate([value] * times) if value.ndim == first.ndim and value.shape[:1] == first.shape[:1] else value
        for value in case.feeds[0].inputs
    ]


def _resized(case: Case, inputs: list[Array]) -> bytes:
    model = onnx.load_from_string(case.model)
    for port, value in zip(model.graph.input, _fed(case, inputs), strict=True):
        port.type.CopyFrom(onnx.helper.make_tensor_type_proto(port.type.tensor_type.elem_type, value.shape))
    for port in model.graph.output:
        port.type.tensor_type.ClearField("shape")
    del model.graph.value_info[:]
    return bytes(model.SerializeToString())


def _fed(case: Case, inputs: list[Array]) -> list[Array]:
    return [jobs.packed(value) for index, value in enumerate(inputs) if index not in case.constants]


def _fusable(cases: Sequence[Case]) -> list[Case]:
    fusable = [case for case in cases if case.must_fuse and case.direct]
    return [case for case in fusable if case.type == fusable[0].type]
