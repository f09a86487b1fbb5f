"""The GPU stage's check: the OpenCL kernel is launched as its custom-layer XML says, and then looked at closely."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..cases import Case, Feed
from ..errors import Blocked
from ..spec import OpSpec
from ..targets.target import Package
from . import gpu_checks, gpu_speed, jobs
from .opencl import ROOM, emulates_sub_groups, hardware, launch_task, own_file, shown_attributes
from .tasks import Facts, collect
from .verdict import Verdict

TYPES = ("float32", "float16", "int32", "int64", "int8", "uint8", "bool")
MAX_RANK, DECIMALS = 4, 6
MOST_FOR_REFERENCE = 2000  # elements: a plain kernel may hold them all in each work item
LAYER = "a GPU custom layer takes at most 4 dimensions, and no bf16 or f64"
NO_PLUGIN = "OpenVINO's GPU plugin did not run: the OpenCL kernel was launched directly, as its custom-layer XML says"
ROUNDED = "the GPU kernel gets {} rounded to six decimals, since its XML does not ask for the bits"
UNGUARDED = "the GPU kernel does not refuse more than 4 dimensions, where the plugin would give wrong values"
ONE_OUTPUT = "the GPU plugin takes a custom layer with several outputs only in a model with a dynamic shape"
SCALAR_OUTPUT = "the GPU plugin takes a custom layer with a scalar output only in a model with static shapes"
TWO_KERNELS = "the plugin refuses a source with more than one __kernel; put the other under #ifdef REFERENCE"


def launchable(spec: OpSpec, cases: Sequence[Case]) -> list[Case]:
    floats_only = (spec.elementwise or spec.definition) and "float32" in spec.types[spec.main_type]
    chosen = [case for case in cases if case.direct and (not floats_only or "float" in case.type)]
    chosen = [replace(case, feeds=[feed for feed in case.feeds if _fits(feed)]) for case in chosen]
    return [case for case in chosen if case.feeds]


def check(spec: OpSpec, cases: Sequence[Case], package: Package) -> Verdict:
    device, shown = hardware(), shown_attributes(own_file(spec, package, "gpu.xml"))
    floats = [attribute.name for attribute in spec.attributes if attribute.type == "float"]
    rounded = [name for name in floats if name in shown and f"{name}_bits" not in shown]
    chosen = [case for case in launchable(spec, cases) if _exact(case, rounded)]
    verdict = _launch(spec, chosen, package)
    verdict.device = device.name
    verdict.limits |= {"gpu": NO_PLUGIN, "gpu layer": LAYER}
    verdict.limits |= {"gpu attributes": ROUNDED.format(", ".join(rounded))} if rounded else {}
    verdict.limits |= {"gpu rank": UNGUARDED} if "highest_rank" not in shown else {}
    verdict.limits |= {"gpu outputs": ONE_OUTPUT} if len(spec.outputs) > 1 else {}
    if not spec.elementwise and any(not case.feeds[0].outputs[0].values.ndim for case in chosen):
        verdict.limits["gpu scalar"] = SCALAR_OUTPUT
    if not verdict.ok:
        return verdict

    with ThreadPoolExecutor() as pool:
        found = list(pool.map(lambda look: look(spec, chosen, package), gpu_checks.ALL))
    for _, more in found:
        verdict = verdict.merge(more)
    checks = [each for each, _ in found]
    plugin_ran = any(each.name == "plugin" and each.result != "blocked" for each in checks)
    if plugin_ran:
        del verdict.limits["gpu"]
    verdict.more = {"checks": checks, "plugin_ran": plugin_ran, "times": None}
    if verdict.ok:
        with suppress(Blocked):  # a kernel that is right passes without a time
            verdict.more["times"] = gpu_speed.times(spec, chosen, package)
    return verdict


def _launch(spec: OpSpec, cases: list[Case], package: Package) -> Verdict:
    """Every case on one form of the kernel, and the largest on each other form."""
    source, largest = own_file(spec, package, "gpu.cl"), gpu_checks.largest(cases)
    runs: list[tuple[Case, str | None, bool]] = [(case, None, False) for case in cases]
    if emulates_sub_groups(spec, package):
        floats = [case for case in largest if "float" in case.type] or largest
        runs = [(case, "PORTABLE", True) for case in cases] + [(case, None, False) for case in floats]
    elif hardware().sub_groups and "support/tensor.cl" in own_file(spec, package, "gpu.xml"):
        runs += [(case, "PORTABLE", False) for case in largest]
    if "REFERENCE" in source:
        runs += [(case, "REFERENCE", not hardware().is_gpu) for case in gpu_checks.largest(cases, MOST_FOR_REFERENCE)]
    tasks = [launch_task(spec, case, variant) | {"unoptimised": plain} for case, variant, plain in runs]
    results = jobs.run("opencl", tasks, package, room=ROOM)

    def problem(_: Case, facts: Facts) -> str | None:
        return TWO_KERNELS if facts["kernels"] > 1 else None

    verdict = collect(cases, results[: len(cases)], lambda *_: "kernel", problem)
    for (case, variant, _), result in list(zip(runs, results, strict=True))[len(cases) :]:
        other = collect([case], [result], lambda *_: "kernel", problem)
        verdict = verdict.merge(gpu_checks.labelled(other, f"with {variant or 'SUB_GROUPS'} defined"))
    return verdict


def _fits(feed: Feed) -> bool:
    """The plugin launches no kernel for an empty output."""
    tensors = [(v.dtype, v.shape) for v in feed.inputs] + [(out.type, out.values.shape) for out in feed.outputs]
    return all(dtype.name in TYPES and len(shape) <= MAX_RANK and 0 not in shape for dtype, shape in tensors)


def _exact(case: Case, rounded: list[str]) -> bool:
    floats = [case.attributes[name] for name in rounded if name in case.attributes]
    return all(np.float32(round(value, DECIMALS)) == np.float32(value) for value in floats)
