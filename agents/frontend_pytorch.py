"""The frontend agent's expansions for a PyTorch op, the least intrusive first."""

from collections.abc import Iterator
from functools import partial

from ..tools import catalog
from ..tools.cases import Case
from ..tools.drafts.decomposition import recipe
from ..tools.drafts.graph import NeedsOps
from ..tools.drafts.table import NoDraft
from ..tools.frameworks import same_ops
from ..tools.gate.verdict import Verdict
from ..tools.spec import DECOMPOSITION
from ..tools.targets.target import Parts
from .stage import Task


def expansions(task: Task) -> Iterator[Parts]:
    written = {name: text for name, text in task.job.entry.items() if name == DECOMPOSITION}
    stock = task.gate.stock
    if not written and stock.passed and not any(name.endswith("traced") for name in stock.failures):
        yield recipe(task.spec, as_traced=True)
    yield (files := expansion(task, written))
    verdict = task.gate.check("frontend", files)
    if refuses := _refusals(task.gate.cases, verdict):
        yield written | recipe(task.spec, built_in=bool(task.gate.stock.passed), uses=_uses(verdict), refuses=refuses)


def expansion(task: Task, written: Parts, enable_first: bool = True) -> dict[str, str]:
    """Only a run shows which ops a decomposition goes through. Those that need it are enabled first."""
    uses: set[str] = set()
    shared = (op for group in same_ops.GROUPS for op in group.ops)
    known = {*catalog.ops("pytorch"), *shared} if task.job.options.catalog else set()
    check = task.gate.glance
    while True:
        files = {**written, **recipe(task.spec, built_in=bool(task.gate.stock.passed), uses=uses)}
        verdict = check(files)
        done = {task.spec.op, *task.job.tried, *(spec.op for spec in task.job.target.specs())}
        # What is missing may lie only in PyTorch's own decomposition of an op that the catalog has.
        if enable_first and (needs := (known & _uses(verdict)) - done or verdict.missing - done):
            raise NeedsOps(sorted(needs))
        if verdict.missing and not (written or task.gate.stock.passed or verdict.passed):
            lacking = ", ".join(sorted(verdict.missing - {task.spec.op}))
            raise NoDraft(f"its decomposition needs {lacking}" if lacking else "PyTorch has no decomposition of it")
        if check != task.gate.glance and _uses(verdict) <= uses:
            return files
        check, uses = partial(task.gate.check, "frontend"), uses | _uses(verdict)


def _uses(verdict: Verdict) -> set[str]:
    return {op for op in verdict.uses if op.startswith("aten::")}


def _refusals(cases: list[Case], verdict: Verdict) -> set[str]:
    """For each wrong case, the trait whose refusal gives up the fewest right ones. Nothing if that is most of them."""
    right = [case for case in cases if case.name in verdict.passed]
    wrong = [case for case in cases if case.name in verdict.wrong and case.traits]
    refuses = {min(sorted(case.traits), key=lambda trait: sum(trait in c.traits for c in right)) for case in wrong}
    return refuses if 2 * sum(not case.traits & refuses for case in right) > len(right) else set()
