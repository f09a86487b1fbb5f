"""The CPU agent: a SIMD, threaded kernel for the custom op."""

from ..tools.drafts import kernels
from .stage import Agent
from .tuning import measuring_tools, tuned

CPU = Agent(
    "cpu",
    ("add-cpu-op",),
    draft=lambda task: kernels.cpu(task.lowered),
    tools=lambda task, parts, _: measuring_tools(task, parts),
    improve=tuned,
    reads=("op.hpp", "op.cpp"),
)
