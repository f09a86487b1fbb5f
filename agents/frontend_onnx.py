"""The frontend agent's expansions for an ONNX op: its function body, and then that without the types it gets wrong."""

from collections.abc import Iterator

from ..tools import catalog
from ..tools.cases import Case
from ..tools.drafts.expansion import expansion
from ..tools.drafts.graph import NeedsOps
from ..tools.targets.target import Parts, expansion_uses
from .stage import Task


def expansions(task: Task) -> Iterator[Parts]:
    if task.spec.elementwise and task.spec.definition_source != "schema" and task.spec.standard:
        return  # the draft has printed the very graph that an expansion would give
    yield (files := expansion(task.spec, task.gate.cases))
    verdict = task.gate.check("frontend", files)
    failing = set(verdict.failures) - verdict.refused - verdict.inherited
    wrong = [case for case in task.gate.suite.cases if case.name in failing]
    # The fault may lie in an op that the body uses.
    repairable = set(catalog.ops(task.spec.framework)) if wrong and task.job.options.catalog else set()
    present = {spec.op for spec in task.job.target.specs()}
    if needs := (verdict.missing | repairable & expansion_uses(files)) - present - task.job.tried - {task.spec.op}:
        raise NeedsOps(sorted(needs))
    refuses = {_rarest_type(case, task.gate.cases) for case in wrong}
    if wrong and 2 * sum(not case.types & refuses for case in task.gate.cases) > len(task.gate.cases):
        yield expansion(task.spec, task.gate.cases, refuses)


def _rarest_type(case: Case, cases: list[Case]) -> str:
    """Refusing this type of the case's tensors gives up the fewest of the framework's tests, then of the others."""
    return min(
        sorted(case.types),
        key=lambda name: [sum(name in c.types for c in cases if c.official == official) for official in (True, False)],
    )
