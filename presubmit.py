"""The check of a finished fix: is it real, tested, tidy and committed, and does the model that failed now run?"""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from . import contribute, orchestrator
from .analysis import Question, analyze
from .tools.drafts.source import formatted
from .tools.errors import RequestError
from .tools.logs import errors_in
from .tools.report import OpReport, Progress
from .tools.spec import OpSpec
from .tools.targets import is_checkout, open_target, project_of
from .tools.targets.checkout.branch import Branch, records
from .tools.targets.checkout.formatting import CPP, changed_lines
from .tools.targets.target import Target
from .tools.workspace import repository
from .tools.workspace.build import BuildError

LEFTOVER = re.compile(
    r"std::(cout|cerr|clog)\b|\bf?printf\s*\(|llvm::(errs|outs)\(|\bbreakpoint\(\)|\bpdb\b|\b(TODO|FIXME|XXX)\b"
    r"|^\s*#\s*if\s+0\b|^(<{7}|>{7}) |\bDISABLED_\w|pytest\.mark\.skip\b"
)
MOST_SHOWN = 5


class Item(BaseModel):
    op: str | None
    name: str
    result: Literal["passed", "failed", "blocked", "skipped"]
    detail: str


class Presubmission(BaseModel):
    folder: str
    ready: bool
    checks: list[Item]


def check(folder: Path, original: Question | None, progress: Progress) -> Presubmission:
    """`original` is the model whose failure began the work."""
    if is_checkout(folder):
        if original:
            raise RequestError("--original is for a workspace. Run the model with the checkout's own build.")
        reports = {op.op: op for op in contribute.verify(folder, progress).ops}
        branches = [Branch(folder, record.spec, record.stages) for record in records(folder)]
        checks = [item for each in branches for item in _on_a_branch(each, reports[each.record.spec.op])]
    else:
        reports, target = {op.op: op for op in orchestrator.verify(folder, progress).ops}, open_target(folder)
        checks = [item for spec in target.specs() for item in _in_a_workspace(target, spec, reports[spec.op])]
        checks += [_original(original, progress)] if original else []
    ready = all(item.result in ("passed", "skipped") for item in checks)
    return Presubmission(folder=str(folder), ready=ready, checks=checks)


def _in_a_workspace(target: Target, spec: OpSpec, report: OpReport) -> Iterator[Item]:
    op, parts, cases = spec.op, target.read(spec), report.cases
    yield _verified(report, f"it builds, is registered, and passes all {cases.passed} cases")
    broken = cases.passed + cases.failed - cases.passed_before
    if not broken and report.stages["core"].result == "passed":
        yield Item(op=op, name="reproduced", result="skipped", detail="it adds a kernel to an op that works")
    else:
        needless = [] if broken else ["the stock wheel passes every case, so nothing shows the fault"]
        yield _item(op, "reproduced", needless, f"the stock wheel fails {broken} cases")
    yield _item(op, "regression test", _failing_tests(target, spec, report), "each stage has a test, and it passes")
    untidy = [name for name, text in parts.items() if name.endswith(CPP) and formatted(text) != text]
    yield _item(op, "format", [f"clang-format would change {name}" for name in untidy], "clang-format changes nothing")
    yield _leftovers(op, {name: enumerate(text.splitlines(), 1) for name, text in parts.items() if ".json" not in name})
    repo, files = repository.find(target.root), [target.root / "ops" / spec.slug / name for name in parts]
    loose = [f"{path.name} is not committed" for path in files if not (repo and repository.is_committed(repo, path))]
    yield _item(op, "committed", loose, "the last commit holds its files as they are")


def _on_a_branch(branch: Branch, report: OpReport) -> Iterator[Item]:
    op, project = report.op, project_of(branch.worktree)
    texts = {path: branch.tree.read(path) for path in branch.changed()}
    yield _verified(report, "every part exists, the branch builds, and the project's tests pass")
    untested = [] if any("test" in path.lower() for path in texts) else ["the branch changes no test"]
    yield _item(op, "regression test", untested, "the branch changes a test")
    untidy = [path for path, text in texts.items() if project.format(branch.base_tree, path, text) != text]
    yield _item(op, "format", [f"the formatter would change {path}" for path in untidy], "the new lines are formatted")
    added = {
        path: [(number, lines[number - 1]) for first, last in ranges for number in range(first, last + 1)]
        for path, text in texts.items()
        if (lines := text.split("\n")) and (ranges := changed_lines(branch.base_tree.read(path), text))
    }
    yield _leftovers(op, added)
    yield _item(op, "committed", [f"{branch.worktree} has changes"] * branch.is_edited, "the worktree is clean")


def _verified(report: OpReport, detail: str) -> Item:
    if report.ok:
        return Item(op=report.op, name="verified", result="passed", detail=detail)
    reason = report.reason or next((stage.reason for stage in report.stages.values() if stage.result == "failed"), "")
    result: Literal["blocked", "failed"] = "blocked" if report.state == "blocked" else "failed"
    return Item(op=report.op, name="verified", result=result, detail=f"{report.state}: {reason}")


def _failing_tests(target: Target, spec: OpSpec, report: OpReport) -> Iterator[str]:
    parts = target.read(spec)
    for stage in (name for name, stage in report.stages.items() if stage.result in ("passed", "failed")):
        if f"test_{stage}.py" not in parts:
            yield f"there is no test_{stage}.py"
            continue
        try:
            outcome = target.run_tests(spec, parts, stage)
        except BuildError:
            yield "it does not build"
            return
        if not outcome.ok or not re.search(r"\b\d+ passed", outcome.output):
            yield f"test_{stage}.py does not pass: {outcome.stopped or errors_in(outcome.output, 400)}"


def _leftovers(op: str, lines: Mapping[str, Iterable[tuple[int, str]]]) -> Item:
    found = (
        f"{path}:{number} has {match[0].strip()}"
        for path, numbered in lines.items()
        for number, line in numbered
        if (match := LEFTOVER.search(line))
    )
    return _item(op, "leftovers", found, "no debug output, TODO, conflict mark or disabled test")


def _original(question: Question, progress: Progress) -> Item:
    report = analyze(question, progress, usual_only=True)
    faults = [] if report.works else [each.cause for each in report.findings] or [report.summary]
    return _item(None, "original model", faults, report.summary)


def _item(op: str | None, name: str, faults: Iterable[str], otherwise: str) -> Item:
    shown = "; ".join(list(faults)[:MOST_SHOWN])
    return Item(op=op, name=name, result="failed" if shown else "passed", detail=shown or otherwise)
