"""The other way to a GPU: the op's graph of stock ops, which the plugin may hand to oneDNN. A custom layer cannot."""

import re
from collections.abc import Sequence

from pydantic import BaseModel

from ..cases import Case
from ..errors import Blocked
from ..spec import OpSpec
from ..targets.target import Package
from . import jobs
from .gpu_speed import Shapes, workload
from .opencl import hardware

# The stock ops that do enough arithmetic for a GPU's matrix units, or oneDNN's tuned code, to beat a custom layer.
ONEDNN_OPS = re.compile(r"MatMul|Einsum|\w*Convolution\w*|(Avg|Max)Pool|(LSTM|GRU)Sequence|ScaledDotProductAttention")
ONEDNN_KERNEL = re.compile(r"^(jit|ocl):")  # how oneDNN names its implementations


class Comparison(BaseModel):
    """Device times inside OpenVINO's GPU plugin, summed over each graph's kernels."""

    shapes: list[list[int]]
    custom_us: float
    stock_us: float | None = None
    stock_kernels: list[str] = []
    onednn_kernels: list[str] = []  # those among them that oneDNN ran
    no_stock: str | None = None  # why there is no time for the stock graph

    def __str__(self) -> str:
        custom = f"in the GPU plugin, the custom layer takes {self.custom_us:,.0f} µs for {self.shapes[0]}"
        if self.stock_us is None:
            return f"{custom}; {self.no_stock}"
        onednn = f"oneDNN ran {', '.join(self.onednn_kernels)}" if self.onednn_kernels else "none from oneDNN"
        return f"{custom}, and the stock graph {self.stock_us:,.0f} µs in {len(self.stock_kernels)} kernels ({onednn})"


def onednn_ops(spec: OpSpec, cases: Sequence[Case], package: Package) -> list[str]:
    """Those in the op's converted graph. It needs no GPU."""
    (result,) = jobs.run("gpu_stock", [workload(spec, cases, None) | {"timed": False}], package)
    return [name for name in result.facts.get("ops", ()) if ONEDNN_OPS.fullmatch(name)]


def compare(spec: OpSpec, cases: Sequence[Case], package: Package, shapes: Shapes | None = None) -> Comparison:
    if not hardware().is_gpu:
        raise Blocked("there is no GPU for OpenVINO's plugin to run on")
    task = workload(spec, cases, shapes)
    (result,) = jobs.run("gpu_stock", [task | {"timed": True}], package)
    if "custom" not in result.facts:
        raise Blocked(f"the GPU plugin did not run: {result.error or 'OpenVINO finds no GPU'}")
    found = Comparison(shapes=task["shapes"], custom_us=sum(us for _, _, us in result.facts["custom"]))
    if "stock" not in result.facts:
        fault = result.facts.get("stock_error")
        found.no_stock = f"the stock graph does not run there: {fault}" if fault else "the op has no stock graph"
        return found
    if not result.facts["stock"]:
        found.no_stock = "the plugin gives no times for the stock graph, as happens with a loop"
        return found
    found.stock_us = sum(us for _, _, us in result.facts["stock"])
    found.stock_kernels = [f"{kind} ({how})" for kind, how, _ in result.facts["stock"]]
    found.onednn_kernels = [f"{kind} ({how})" for kind, how, _ in result.facts["stock"] if ONEDNN_KERNEL.match(how)]
    return found
