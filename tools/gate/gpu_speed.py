"""Time an op's OpenCL kernel by the device's events, and choose its local work size."""

import math
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..cases import Case
from ..errors import Blocked
from ..report import KernelTimes
from ..spec import OpSpec
from ..targets.target import Package
from ..workspace.cache import digest
from . import jobs
from .opencl import emulates_sub_groups, hardware, launch_task, own_file

GROUP_SIZES = (32, 64, 128, 256)  # whole sub-groups, within the limit of every Intel GPU
LEAST_GAIN = 1.05  # in every round; less is noise
GPU_ELEMENTS, CPU_ELEMENTS = 1 << 22, 1 << 18
ROW_ELEMENTS = 256
GROUP_SIZE = re.compile(r'(<Define name="GROUP_SIZE" default=")(\d+)(")')
NOTE = re.compile(r" *<!-- The local size was tuned on .*? -->\n")
Shapes = Sequence[Sequence[int]]

_measured: dict[str, KernelTimes] = {}  # what tuning found, so that the check need not time the same files again


@dataclass(frozen=True)
class Tuning:
    layer: str  # the XML with the best size
    size: int
    microseconds: dict[int, float]  # by local size
    times: KernelTimes


def times(spec: OpSpec, cases: Sequence[Case], package: Package, shapes: Shapes | None = None) -> KernelTimes:
    """The kernel beside its reference. Raises Blocked."""
    layer = own_file(spec, package, "gpu.xml")
    if not shapes and (known := _measured.get(_key(package, layer))):
        return known
    return _time(spec, cases, package, [layer], shapes)[0][1]  # type: ignore[index]


def tune(spec: OpSpec, cases: Sequence[Case], package: Package, shapes: Shapes | None = None) -> Tuning:
    """The present size stays unless another is clearly faster. Only the gate says whether the result is right."""
    layer = own_file(spec, package, "gpu.xml")
    if not (found := GROUP_SIZE.search(layer)) or f'local="{found[2]}"' not in layer:
        raise Blocked("its XML does not define GROUP_SIZE as its local size, so the kernel may depend on that size")
    sizes = list(dict.fromkeys([int(found[2]), *GROUP_SIZES]))
    layers = {size: _resized(layer, sizes[0], size) for size in sizes}
    results = _time(spec, cases, package, list(layers.values()), shapes)
    timed = {size: result for size, result in zip(sizes, results, strict=True) if result}
    present = timed[sizes[0]][0]
    faster = [size for size, (rounds, _) in timed.items() if all(np.multiply(rounds, LEAST_GAIN) < present)]
    best = min(faster, key=lambda size: timed[size][1].kernel_us, default=sizes[0])
    device = re.sub(r"-+", "-", re.sub(r"[^\w ,.()@-]", "", hardware().name, flags=re.ASCII))
    note = f"    <!-- The local size was tuned on {device}. -->\n"
    chosen = re.sub(r"(?= {4}<WorkSizes)", note, NOTE.sub("", layers[best]), count=1)
    if not shapes:
        _measured[_key(package, chosen)] = timed[best][1]
    return Tuning(chosen, best, {size: timed[size][1].kernel_us for size in sorted(timed)}, timed[best][1])


def workload(spec: OpSpec, cases: Sequence[Case], shapes: Shapes | None) -> dict[str, Any]:
    """A task with a case's attributes and values. The first inputs take `shapes`, or else fill the device."""
    single = [replace(case, feeds=[feed]) for case in cases for feed in case.feeds if feed.inputs]
    if not single:
        raise Blocked("no case has an input to time it on")
    ranks = [len(shape) for shape in shapes or ()]
    case = max(single, key=lambda case: _suitability(case, ranks))
    inputs, elements = case.feeds[0].inputs, GPU_ELEMENTS if hardware().is_gpu else CPU_ELEMENTS
    task = launch_task(spec, case) | {"model_constants": case.constants}
    if spec.elementwise:  # the cases hold infinities and the largest values, which take slow paths
        values = np.random.default_rng(0).uniform(0.05, 0.95, 4099)
        given = [*(shapes or [(elements // 1024, 1024)])]
        given += given[:1] * (len(inputs) - len(given))
        return task | {"feeds": [[values.astype(value.dtype) for value in inputs]], "shapes": given}
    first = inputs[0].shape
    wanted = shapes[0] if shapes else (max(1, elements // math.prod(first[1:])), *first[1:])[: len(first)]
    # The other inputs follow the first in each size that they share with it, counted from the right.
    changes = list(zip(first[::-1], wanted[::-1], strict=False))
    following = [
        [new if size == old > 1 else size for size, (old, new) in zip(value.shape[::-1], changes, strict=False)][::-1]
        if value.ndim <= len(changes)
        else value.shape
        for value in inputs
    ]
    given = [wanted, *(shapes or ())[1:]]
    return task | {"shapes": [*given, *following[len(given) :]]}


def _suitability(case: Case, ranks: list[int]) -> tuple[float, ...]:
    """Plain f32 numbers at the ranks asked for, or else in rows of a usual size, to which more can be added."""
    inputs, outputs = case.feeds[0].inputs, case.feeds[0].outputs
    return (
        case.type == "float32",
        [value.ndim for value in inputs[: len(ranks)]] == ranks,
        inputs[0].ndim > 1 and all(out.values.ndim for out in outputs),
        all(np.isfinite(value).all() for value in inputs),
        -abs(math.log(math.prod(inputs[0].shape[1:]) / ROW_ELEMENTS)),
    )


def _time(
    spec: OpSpec, cases: Sequence[Case], package: Package, layers: list[str], shapes: Shapes | None
) -> list[tuple[list[float], KernelTimes] | None]:
    """For each layer, its seconds in each round and their summary; None if the device refuses it."""
    has_reference = "REFERENCE" in own_file(spec, package, "gpu.cl")
    task = workload(spec, cases, shapes)
    variant = "PORTABLE" if emulates_sub_groups(spec, package) else None
    versions = [(layer, variant) for layer in layers] + [(layers[0], "REFERENCE")] * has_reference
    (result,) = jobs.run("opencl_times", [task | {"layers": versions}], package)
    if result.error or not min(result.facts["seconds"][0]) > 0:
        raise Blocked(f"it could not be timed: {result.error or 'the device gave no time'}")
    seconds = result.facts["seconds"]
    reference = seconds[-1] if has_reference else None

    def summary(rounds: list[float]) -> KernelTimes:
        return KernelTimes(
            on_gpu=hardware().is_gpu,
            shapes=task["shapes"],
            kernel_us=round(statistics.median(rounds) * 1e6, 1),
            reference_us=round(statistics.median(reference) * 1e6, 1) if reference else None,
            gb_per_s=round(result.facts["bytes"] / statistics.median(rounds) / 1e9, 1),
        )

    return [(rounds, summary(rounds)) if rounds else None for rounds in seconds[: len(layers)]]


def _resized(layer: str, old: int, new: int) -> str:
    rounded = layer.replace(f"+{old - 1})/{old}*{old}", f"+{new - 1})/{new}*{new}")
    return GROUP_SIZE.sub(rf"\g<1>{new}\3", rounded.replace(f'local="{old}"', f'local="{new}"'))


def _key(package: Package, layer: str) -> str:
    return digest([layer, *(content for path, content in sorted(package.items()) if path.endswith((".cl", ".so")))])
