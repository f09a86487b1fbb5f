"""From cases to a worker's tasks, and from its results to a verdict."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from ..cases import Case
from ..spec import OpSpec
from .compare import Bar, judge
from .jobs import Result, packed
from .verdict import Verdict

Facts = dict[str, Any]


def task(spec: OpSpec, case: Case) -> dict[str, Any]:
    """All that a worker learns of a case. Expected values are no part of it."""
    return {
        "op": spec.op,
        "type_name": spec.type_name,
        "model": case.model,
        "inputs": [packed(value) for value in case.feeds[0].inputs],
        "feeds": [
            [packed(value) for i, value in enumerate(feed.inputs) if i not in case.constants] for feed in case.feeds
        ],
        "attributes": spec.defaults | case.attributes,
        "constants": case.constants,
        "dynamic": case.dynamic,
        "output_count": len(case.feeds[0].outputs),
    }


def collect(
    cases: Sequence[Case],
    results: Sequence[Result],
    bar: Callable[[Case, Facts], Bar],
    problem: Callable[[Case, Facts], str | None] = lambda *_: None,
) -> Verdict:
    """`problem` looks for what is wrong with a run apart from its values."""
    verdict = Verdict()
    for case, result in zip(cases, results, strict=True):
        failure = result.error
        verdict.registered = verdict.registered or result.facts.get("registered")
        verdict.uses.update(map(str, result.facts.get("uses", ())))
        if not failure:
            try:
                finding = judge(case, result.outputs, bar(case, result.facts))
                failure = finding.failure or _leftover(result.facts) or problem(case, result.facts)
            except (KeyError, TypeError, ValueError) as error:
                failure = f"the process left a damaged result: {error!r}"
        if failure:
            verdict.failures[case.name] = f"{case.describe()}: {failure}"
            if not result.error:
                verdict.wrong.add(case.name)
            if result.error and "error" in result.facts and not result.facts.get("died"):
                verdict.refused.add(case.name)
            continue
        verdict.passed.add(case.name)
        if finding.limit:
            verdict.limits.setdefault(finding.limit.partition(":")[0], finding.limit)
    return verdict


def _leftover(facts: Facts) -> str | None:
    found = [name for name in facts.get("ops", ()) if re.search("FrameworkNode|NotSupported|NullNode", name)]
    return f"a framework node is left in the graph: {found[0]}" if found else None
