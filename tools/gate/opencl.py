"""The OpenCL device that the GPU stage runs on, and an op's kernel as tasks for it."""

from dataclasses import replace
from functools import cache
from typing import Any
from xml.etree import ElementTree

from pydantic import BaseModel

from ..cases import Case
from ..errors import Blocked
from ..spec import OpSpec
from ..targets.target import Package
from . import jobs
from .tasks import task

NO_DEVICE = (
    "There is no OpenCL device. Install your GPU's OpenCL driver, or Intel's runtime for CPUs with: "
    "pip install intel-opencl-rt intel-cmplr-lib-rt"
)

ROOM = jobs.Room(seconds=400)  # for a job that builds a kernel for every case


class Hardware(BaseModel):
    name: str
    is_gpu: bool
    compute_units: int
    largest_group: int
    local_memory_kib: int
    sub_groups: bool  # Intel's, with block reads and a required size
    half_arithmetic: bool
    double: bool
    matrix_units: bool


@cache
def hardware() -> Hardware:
    """Asked with no kernel in the process, so that none can speak for the device."""
    (result,) = jobs.run("opencl", [{"feeds": [], "output_types": []}])
    if not result.facts.get("device"):
        raise Blocked(result.error or NO_DEVICE)
    return Hardware.model_validate(result.facts["hardware"])


def device() -> str:
    return hardware().name


def launch_task(spec: OpSpec, case: Case, variant: str | None = None) -> dict[str, Any]:
    """Every input is a buffer, even one that the case's model holds as a constant."""
    return task(spec, replace(case, constants=())) | {
        "elementwise": spec.elementwise,
        "output_types": [[(out.values.shape, out.type.name) for out in feed.outputs] for feed in case.feeds],
        "variant": variant,
        "seconds": 60,  # each feed is a kernel to compile
    }


def own_file(spec: OpSpec, package: Package, name: str) -> str:
    return package[f"ops/{spec.slug}/{name}"].decode()


def emulates_sub_groups(spec: OpSpec, package: Package) -> bool:
    """A CPU device takes five times as long to build sub-group code. Where all of it is the support files', most
    launches there can do without it."""
    supported = "support/tensor.cl" in own_file(spec, package, "gpu.xml")
    return supported and not hardware().is_gpu and "sub_group" not in own_file(spec, package, "gpu.cl").lower()


def shown_attributes(layer: str) -> set[str]:
    """Those that a layer's XML passes to its kernel."""
    try:
        return {define.get("param", "") for define in ElementTree.fromstring(layer).iter("Define")}
    except ElementTree.ParseError:
        return set()  # the launch reports it
