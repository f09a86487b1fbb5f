"""The core-spec agent: it finds the op's definition, and writes the custom op's class when a kernel is needed."""

from contextlib import suppress
from dataclasses import replace

from ..tools import catalog
from ..tools.catalog import DEFINITION
from ..tools.drafts import decomposition, kernels
from ..tools.drafts.table import NoDraft
from ..tools.drafts.translator import translator
from ..tools.errors import RequestError
from ..tools.frameworks import same_ops
from ..tools.frameworks.onnx.definition import with_definition
from ..tools.gate.verdict import Verdict
from ..tools.spec import DECOMPOSITION, OpSpec
from ..tools.targets.target import Target
from .stage import Agent, Task

CORE = Agent("core", ("add-core-op",), lambda task: kernels.core(task.lowered))


def with_known_definition(spec: OpSpec, target: Target, from_catalog: bool) -> OpSpec:
    """The request's own definition comes first, then the one that the target has, the catalog's and the schema's."""
    stored = next((each for each in target.specs() if each.op == spec.op), None)
    if spec.definition_source == "user":
        return spec
    if stored and stored.definition and stored.definition_source not in (None, "schema"):
        return with_definition(spec, stored.definition, stored.definition_source)
    text = (catalog.entry(spec).get(DEFINITION) or same_ops.definition(spec)) if from_catalog else None
    return with_definition(spec, text, "catalog") if text else spec


def needs_definition(task: Task, for_kernel: bool) -> bool:
    """Only an element-wise op's definition gives drafts."""
    spec, job = task.spec, task.job
    if spec.definition or spec.shares or not spec.elementwise or not job.options.drafts:
        return False
    if task.gate.suite.cases[0].is_onnx:
        return not (task.parts or job.entry or task.has_built_in_graph)
    return for_kernel or not task.parts


def define(task: Task) -> OpSpec:
    """Find a definition, from which every stage is then drafted. It is never the reference."""
    if task.gate.framework.decomposes:
        written = {name: text for name, text in task.job.entry.items() if name == DECOMPOSITION}
        with suppress(NoDraft, RequestError):
            package = task.job.target.package(task.spec, written)
            text = decomposition.definition(task.spec, package, task.gate.trusted)
            return with_definition(task.spec, text, "catalog" if written else "decomposition")
        if not task.job.options.stages:
            return task.spec  # an expansion may do
    return _ask_model(task) if task.job.session.model else task.spec


def _ask_model(task: Task) -> OpSpec:
    from ..tools.toolbox import gate_tool
    from .bench import Bench

    bench = Bench(task, "core", [DEFINITION], task.parts)

    def check() -> tuple[OpSpec, Verdict]:
        if DEFINITION not in bench.written():
            return task.spec, Verdict(error=f"There is no {DEFINITION} yet.")
        try:
            spec = with_definition(task.spec, bench.written()[DEFINITION], "model")
            drafted = translator(replace(task, spec=spec).lowered)
        except (RequestError, NoDraft) as cause:
            return task.spec, Verdict(error=f"{DEFINITION} cannot be used: {cause}")
        return spec, task.gate.check("frontend", {**task.parts, **drafted})

    bench.work(
        ["onnxtxt"],
        [gate_tool(lambda: check()[1].findings)],
        lambda claim: None if claim.outcome in ("impossible", "escalate") or check()[1].ok else check()[1].findings,
        files={},
        findings=None,
        briefing="",
    )
    spec, verdict = check()
    return spec if verdict.ok else task.spec
