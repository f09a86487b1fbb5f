"""The GPU agent: an OpenCL kernel for the custom op, and its custom-layer XML."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ..tools.drafts import forms, gpu
from ..tools.drafts.table import NoDraft
from ..tools.errors import Blocked
from ..tools.gate import gpu_speed, gpu_stock
from ..tools.gate.opencl import hardware
from ..tools.targets.target import Package, Parts
from ..tools.workspace.build import BuildError
from .stage import Agent, Task

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool


def kernel_package(task: Task, parts: Parts) -> Package:
    return task.job.target.package(task.spec, task.gate.built_for("gpu", parts))


def _tuned(task: Task, files: Parts) -> Parts:
    with suppress(Blocked, BuildError, KeyError):  # the gate says what is wrong with them
        package = kernel_package(task, {**task.parts, **files})
        return {**files, "gpu.xml": gpu_speed.tune(task.spec, task.gate.cases_for("gpu"), package).layer}
    return files


def _briefing(task: Task) -> str:
    """The device, the op's form and whether oneDNN has its heavy part: what the skill picks its steps by."""
    from .bench import prompts

    form, onednn, cases = "elementwise" if task.spec.elementwise else None, [], task.gate.cases_for("gpu")
    with suppress(NoDraft, BuildError):
        form = forms.context(task.lowered, "opencl")["form"]
    if not form:
        with suppress(Blocked, BuildError):
            package = task.job.target.package(task.spec, task.gate.built_for("frontend", task.parts))
            onednn = gpu_stock.onednn_ops(task.spec, cases, package)
    return prompts.get_template("gpu.md").render(device=hardware(), form=form, onednn=onednn)


def _tools(task: Task, parts: Callable[[], Parts], write: Callable[[str, str], None]) -> Sequence["BaseTool"]:
    from langchain_core.tools import tool

    from ..tools.toolbox import or_why_not

    spec, cases = task.spec, task.gate.cases_for("gpu")

    def checked() -> Package:
        if not (verdict := task.gate.check("gpu", parts())).ok:
            raise ValueError(f"Only a kernel that passes is timed. {verdict.findings}")
        return kernel_package(task, parts())

    @tool
    @or_why_not
    def profile(shapes: list[list[int]] | None = None) -> str:
        """Time the kernel and its reference by device events, and give the findings of the GPU plugin, Oclgrind and
        ocloc (register spills). `shapes` has one shape for each input; by default they fill the device."""
        found = str(gpu_speed.times(spec, cases, checked(), shapes))
        checks = task.gate.check("gpu", parts()).more["checks"]
        return "\n".join([found, *(f"{check.name} {check.result}: {check.detail}" for check in checks)])

    @tool
    @or_why_not
    def tune(shapes: list[list[int]] | None = None) -> str:
        """Time each local work size, and write the fastest into gpu.xml. `shapes` is as for profile."""
        found = gpu_speed.tune(spec, cases, checked(), shapes)
        write("gpu.xml", found.layer)
        return f"µs by local size: {found.microseconds}. gpu.xml now has {found.size}: {found.times}"

    @tool
    @or_why_not
    def compare_with_stock(shapes: list[list[int]] | None = None) -> str:
        """Time the custom layer and the op's stock graph in OpenVINO's GPU plugin, and say what oneDNN ran."""
        checked()
        whole = {**task.gate.built_for("frontend", parts()), **task.gate.built_for("gpu", parts())}
        return str(gpu_stock.compare(spec, cases, task.job.target.package(spec, whole), shapes))

    return [profile, tune, compare_with_stock]


GPU = Agent(
    "gpu",
    ("add-gpu-op",),
    lambda task: gpu.draft(task.lowered),
    tune=_tuned,
    tools=_tools,
    reads=("op.cpp",),
    briefing=_briefing,
)
