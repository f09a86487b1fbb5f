"""The fusion agent: passes that swap the op's stock subgraph for the custom op."""

from ..tools.drafts.fusion import fusion
from ..tools.drafts.graph import describe
from ..tools.drafts.scan_fusion import scan_fusion
from ..tools.drafts.table import NoDraft
from ..tools.targets.target import Package
from .stage import Agent, Task

SHOWN_GRAPHS = 8


def _translator(task: Task) -> Package | None:
    translated = task.gate.has(task.parts, "frontend")
    return task.job.target.package(task.spec, task.gate.built_for("frontend", task.parts)) if translated else None


def _graphs(task: Task) -> str:
    """Each distinct graph among the cases that the fusion must take."""
    cases = sorted((case for case in task.gate.cases if case.must_fuse), key=lambda case: len(case.attributes))
    try:
        graphs = describe([{"model": case.model, "converted": True} for case in cases], _translator(task))
    except NoDraft as cause:
        return str(cause)
    shown: dict[tuple[str, ...], str] = {}
    for case, graph in zip(cases, graphs, strict=True):
        shown.setdefault(
            tuple(f"{node.type}{len(node.operands)}" for node in graph.nodes),
            f"For {case.describe()}:\n```\n{graph}\n```",
        )
    return "\n\n".join(list(shown.values())[:SHOWN_GRAPHS])


FUSION = Agent(
    "fusion",
    ("add-fusion-transformation",),
    draft=lambda task: scan_fusion(task.lowered) or fusion(task.lowered, _translator(task)),
    reads=("op.hpp",),
    briefing=_graphs,
)
