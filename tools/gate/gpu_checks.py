"""Closer looks at an OpenCL kernel that gives the right values. Each is blocked where what it needs is absent."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..cases import Case, Feed
from ..logs import errors_in
from ..report import Check
from ..spec import OpSpec
from ..targets.target import Package
from . import jobs
from .opencl import ROOM, hardware, launch_task, own_file
from .tasks import collect
from .verdict import Verdict, shortened

INTEL_GPUS = "tgllp,dg2,bmg"  # Iris Xe, Arc A and Arc B, by ocloc's names
MOST_SIMULATED = 5000  # elements: Oclgrind interprets each work item
SIMULATED_KINDS = ("float32", "int32")  # it has no arithmetic on half
Finding = tuple[Check, Verdict]


def largest(cases: Sequence[Case], most: float = float("inf")) -> list[Case]:
    """For each type, the case with the largest feed of at most `most` elements, cut down to that feed."""
    single = [replace(case, feeds=[feed]) for case in cases for feed in case.feeds if _size(feed) <= most]
    return list({case.type: case for case in sorted(single, key=lambda case: _size(case.feeds[0]))}.values())


def labelled(verdict: Verdict, label: str) -> Verdict:
    """Its failures, saying where they happened."""
    failures = {name: text.replace("): ", f"): {label}, ", 1) for name, text in verdict.failures.items()}
    return Verdict(failures=failures, wrong=verdict.wrong)


def plugin(spec: OpSpec, cases: Sequence[Case], package: Package) -> Finding:
    """Every case through OpenVINO's GPU plugin."""
    if not hardware().is_gpu:
        return _blocked("plugin", "there is no GPU")
    if not any(path.endswith(".so") and spec.type_name.encode() in content for path, content in package.items()):
        return _blocked("plugin", "the op has no class")
    results = jobs.run("gpu_plugin", [launch_task(spec, case) for case in cases], package, room=ROOM)
    unable = [str(result.facts["unable"]) for result in results if "unable" in result.facts]
    ran = [(case, result) for case, result in zip(cases, results, strict=True) if "unable" not in result.facts]
    if not ran:
        return _blocked("plugin", unable[0])
    verdict = collect([case for case, _ in ran], [result for _, result in ran], lambda *_: "kernel")
    device = next((result.facts["device"] for _, result in ran if "device" in result.facts), "the GPU")
    detail = f"{len(ran)} cases ran as a custom layer on {device}"
    detail += f"; {len(unable)} could not, since {unable[0]}" if unable else ""
    return _judged("plugin", labelled(verdict, "in the GPU plugin"), detail)


def oclgrind(spec: OpSpec, cases: Sequence[Case], package: Package) -> Finding:
    """Reads and writes out of bounds, and races. It has no sub-groups, so it runs the portable code."""
    program = shutil.which("oclgrind")
    prefix = Path(program).resolve().parents[1] if program else None
    if not prefix or not (driver := next(prefix.glob("lib*/**/liboclgrind-rt-icd.so"), None)):
        return _blocked("oclgrind", "it is not installed (Debian's package is oclgrind)")
    plain = [case for case in cases if case.type in SIMULATED_KINDS and "float16" not in case.types]
    by_rank = [[case for case in plain if case.feeds[0].inputs[0].ndim // 3 == high] for high in (0, 1)]
    chosen = [case for group in by_rank for case in largest(group, MOST_SIMULATED)]
    env = {"OCL_ICD_VENDORS": str(driver), "OCL_ICD_FILENAMES": str(driver)}
    env |= {"OCLGRIND_DATA_RACES": "1", "OCLGRIND_MAX_ERRORS": "3"}
    tasks = [launch_task(spec, case, "PORTABLE") for case in chosen]
    # support/lines.cl takes any global size, and the surplus that fills a GPU would only be slow here.
    layer = own_file(spec, package, "gpu.xml").replace("+65536+", "+")
    package = {**package, f"ops/{spec.slug}/gpu.xml": layer.encode()}
    results = jobs.run("opencl", tasks, package, env, jobs.Room(readable=(driver.parents[1],)))
    verdict = Verdict()
    for case, result in zip(chosen, results, strict=True):
        complaint = str(result.facts.get("complaint", ""))
        if result.error or "Oclgrind" not in str(result.facts.get("device")) or "FATAL ERROR" in complaint:
            cause = shortened(result.error or complaint or "it offers no device", 200)
            return _blocked("oclgrind", f"it cannot run this kernel: {cause}")
        if complaint:
            verdict.failures[case.name] = f"{case.describe()}: Oclgrind finds: {complaint}"
    if not chosen:
        return _blocked("oclgrind", "no case is small enough, and free of half")
    return _judged("oclgrind", verdict, f"no access out of bounds and no race, in {len(chosen)} cases")


def ocloc(spec: OpSpec, cases: Sequence[Case], package: Package) -> Finding:
    """Whether the kernel builds for Intel GPUs, and within their registers. A spill is slow, but not wrong."""
    if not (program := shutil.which("ocloc")):
        return _blocked("ocloc", "it is not installed (Debian's package is intel-opencl-icd)")
    gpus = re.findall(r"\w[\w.-]*", os.environ.get("OPWRIGHT_INTEL_GPUS") or INTEL_GPUS)
    case = min(largest(cases), key=lambda case: case.type != "float32")
    (result,) = jobs.run("opencl_spills", [launch_task(spec, case) | {"ocloc": program, "gpus": gpus}], package)
    if result.error:
        return _blocked("ocloc", shortened(result.error, 200))
    builds: dict[str, tuple[int, str]] = result.facts["builds"]
    if broken := [gpu for gpu, (code, log) in builds.items() if code and re.search(r":\d+:\d+: error", log)]:
        errors = errors_in(builds[broken[0]][1], 1000)
        failure = f"{case.describe()}: it does not build for the Intel GPU {broken[0]}: {errors}"
        return _judged("ocloc", Verdict(failures={case.name: failure}), "")
    built = [gpu for gpu, (code, _) in builds.items() if not code]
    left = ", ".join(gpu for gpu in gpus if gpu not in built)
    unknown = f"; this ocloc cannot build for {left}" if left else ""
    if not built:
        return _blocked("ocloc", unknown.removeprefix("; "))
    if spilled := [gpu for gpu in built if "spill" in builds[gpu][1]]:
        shapes = ", ".join(str(list(value.shape)) for value in case.feeds[0].inputs)
        detail = f"the GPU kernel spills registers on {', '.join(spilled)} for {shapes}, which makes it slower"
        return Check(name="ocloc", result="failed", detail=detail + unknown), Verdict(limits={"gpu spills": detail})
    return _judged("ocloc", Verdict(), f"no register spills on {', '.join(built)}{unknown}")


ALL = (plugin, oclgrind, ocloc)


def _size(feed: Feed) -> int:
    return max(tensor.size for tensor in [*feed.inputs, *(out.values for out in feed.outputs)])


def _blocked(name: str, why: str) -> Finding:
    return Check(name=name, result="blocked", detail=why), Verdict()


def _judged(name: str, verdict: Verdict, detail: str) -> Finding:
    if verdict.failures:
        return Check(name=name, result="failed", detail=shortened(next(iter(verdict.failures.values())))), verdict
    return Check(name=name, result="passed", detail=detail), verdict
