"""Add an op to a source checkout: a branch in a worktree of its own, a commit a step, and the project's own tests.

steps (what exists → draft → model → placeholder) → build → generated files → tests → patches and pull request
                                                      ↑_______ the model repairs ______│
"""

import shlex
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from .agents.contributor import Attempt, Contributor
from .agents.session import Guest, Session
from .tools.errors import RequestError
from .tools.options import Options
from .tools.report import (
    STAGES,
    Check,
    Contribution,
    Event,
    OpReport,
    Progress,
    Report,
    Stage,
    StageReport,
    State,
    Usage,
    Validation,
)
from .tools.spec import OpSpec
from .tools.targets import open_target, project_of
from .tools.targets.checkout.branch import Branch, Commit, records, repository
from .tools.targets.checkout.mirror import Mirror
from .tools.targets.checkout.project import PLACEHOLDER, Proof, Request, Step
from .tools.targets.checkout.pull_request import TRAILER, pull_request
from .tools.targets.checkout.settings import main_folder
from .tools.targets.checkout.tree import Edits
from .tools.targets.checkout.validation import Validator
from .tools.workspace.cache import cache_dir, digest, run_name, write_if_changed

RESULTS = ("failed", "blocked", "passed", "skipped")  # the worst first
PROOF = "extension.json"  # kept, since a rerun that has nothing to write proves nothing again


def enable(specs: Sequence[OpSpec], options: Options, progress: Progress, guest: Guest | None = None) -> Report:
    """A branch for each op. The same call finishes an interrupted run, from the last step that it committed."""
    if "scaffold" not in options.model_fields_set:
        options = options.model_copy(update={"scaffold": True})
    return _run([(spec, options.stages) for spec in specs], options, progress, guest, write=True)


def verify(into: Path, progress: Progress) -> Report:
    """Check the files as they are: in one worktree, or in all that opwright has made for a checkout."""
    if not (found := records(into)):
        raise RequestError(f"opwright has made no branch in {into}, so there is nothing to verify. Use enable first.")
    return _run([(record.spec, record.stages) for record in found], Options(into=into), progress, None, write=False)


def _run(
    ops: Sequence[tuple[OpSpec, tuple[Stage, ...]]],
    options: Options,
    progress: Progress,
    guest: Guest | None,
    write: bool,
) -> Report:
    name = run_name()
    session = Session(
        guest.name if guest else options.model, options.budget, cache_dir("runs") / f"{name}.md", progress
    )
    session.guest = guest
    reports, proving = [], Usage()
    with _alone_in(options.into, ops[0][0].op if ops else "", progress), session.interruptible():
        for spec, stages in ops:
            branch = Branch(options.into, spec, stages, with_untracked=not write)
            try:
                work = Work(branch, options, session)
                reports.append(work.enable() if write else work.verify())
            finally:
                branch.discard_if_unused()
            proving = proving.plus(work.proving)
            session.budget = options.budget.less(proving)
    alone = reports[0].checkout.worktree if len(reports) == 1 and reports[0].checkout else None
    return Report(
        run=name,
        workspace=alone or str(options.into),
        ops=reports,
        usage=session.usage.plus(proving),
        transcript=str(session.transcript.path),
    )


def _alone_in(checkout: Path, op: str, progress: Progress) -> AbstractContextManager[object]:
    """A checkout's branches share one copy and one build, so its runs take turns."""
    lock = FileLock(cache_dir("locks") / digest([str(main_folder(repository(checkout)))]))
    try:
        return lock.acquire(timeout=0)
    except Timeout:
        progress(Event(op, "checkout", "running", "waiting for another run in this checkout to end"))
        return lock.acquire()


class Work:
    """One op on its branch."""

    def __init__(self, branch: Branch, options: Options, session: Session) -> None:
        self.branch, self.options, self.session = branch, options, session
        self.spec, self.project = branch.record.spec, project_of(branch.worktree)
        self.proving = Usage()
        request = Request(self.spec, branch.record.stages, branch.base_tree, cache(self._prove))
        steps = self.project.steps(request)
        self.late = [step for step in steps if step.generator and step.generator.needs_build]
        self.steps = [step for step in steps if step not in self.late]
        self.validator = Validator(Mirror(branch), self.project.commands(branch.tree, request))
        self.contributor = Contributor(self.project, request, self.validator, options, session)
        self.results: dict[str, StageReport] = {}
        self.checks: dict[str, list[Check]] = {}  # by step
        self.commits: dict[str, Commit] = {}  # this run's, by step

    def enable(self) -> OpReport:
        if self.branch.is_edited:
            raise RequestError(
                f"{self.branch.worktree} has changes that are not committed. Commit or stash them first; "
                "verify checks them as they are."
            )
        for step in self.steps:
            if failed := self._failed_before(step):
                self._note(step, StageReport(result="blocked", reason=f"it builds on the step {failed}, which failed"))
                continue
            self._tell(step.name, "running", "checking which parts exist")
            report, attempt = self.contributor.cheapest(step, self.branch.tree)
            self._note(step, report, attempt)
            self._commit(step, attempt)
        validation = self._validate(write=True)
        if validation.result == "failed" and self.session.model and self._repair(validation):
            validation = self._validate(write=True)
        return self._report(validation)

    def verify(self) -> OpReport:
        for step in self.steps:
            attempt = self.contributor.judge(step, self.branch.tree, "existing", {})
            if attempt.faults and step.generator:  # where its script cannot run, the step is blocked, as in enable
                regenerated = self.contributor.judge(step, self.branch.tree, "draft", {})
                attempt = replace(regenerated, author="existing") if regenerated.waits_for else attempt
            self._note(step, attempt.report, attempt)
        return self._report(self._validate(write=False))

    def _validate(self, write: bool) -> Validation:
        tree, validator = self.branch.tree, self.validator
        if unfinished := [step.name for step in self.steps if self.results[step.name].result == "failed"]:
            build = self._not_run("build", f"nothing was built, since the step {unfinished[0]} is not done")
        elif not self.branch.changed() and not any(step.faults(tree) for step in self.late):
            build = self._not_run("build", "nothing was changed, so nothing was built")
        else:
            self._tell("build", "running", "building in the sandbox; a first build takes minutes")
            build = validator.build(tree)
        self._tell("build", build.result, build.detail or "it builds")
        for step in self.late:
            self._generate(step, build, write)
        tests, passed = self._not_run("tests", "they need a build that holds the change"), 0
        if build.result == "passed":
            self._tell("tests", "running", "running the project's tests in the sandbox")
            tests, passed = validator.test(tree)
            self._tell("tests", tests.result, tests.detail)
        self.checks["validation"] = [build, tests]
        return validator.verdict([build, tests], passed)

    def _generate(self, step: Step, build: Check, write: bool) -> None:
        """A step that the project's script writes from the build."""
        assert step.generator
        tree, command = self.branch.tree, step.generator.command
        check = Check(name="generated files", result="blocked", detail="it needs a build", command=command)
        edits: Edits = {}
        if build.result == "passed":
            self._tell(step.name, "running", "regenerating")
            check, edits = self.validator.generate(step.generator, tree)
        if write:
            self._commit(step, Attempt("draft", edits, []))
        stale = [f"{path} is not what `{command}` writes." for path in edits if not write]
        attempt = Attempt("draft" if step.name in self.commits else "existing", {}, step.faults(tree) + stale, [check])
        waiting = StageReport(result="blocked", reason=f"after a build, run: {command}")
        self._note(step, waiting if attempt.waits_for else attempt.report, attempt)

    def _repair(self, validation: Validation) -> bool:
        """The model meets the failed build or tests. Its changes join the commits that they mend."""

        @cache
        def built(edits: tuple[tuple[str, str], ...]) -> Check:
            tree = self.branch.tree.with_edits(dict(edits))
            build = self.validator.build(tree)
            check = self.validator.test(tree)[0] if build.result == "passed" else build
            return check if check.result == "passed" else check.model_copy(update={"result": "failed"})

        steps = [step for step in self.steps if step.skills]
        if not steps:
            return False
        repair = Step(
            name="repair",
            stage=steps[0].stage,
            subject=f"Fix the build and tests of {self.spec.name}",
            faults=lambda tree: [fault for step in steps for fault in step.faults(tree)],
            checks=lambda tree: [*(c for step in steps for c in step.checks(tree)), built(tuple(tree.edits.items()))],
            briefing=lambda _: "\n".join(f"- changed: {path}" for path in self.branch.changed()),
            skills=_joined(step.skills for step in steps),
            pages=_joined(step.pages for step in steps),
            writable=_joined(step.writable for step in steps),
        )
        attempt = self.contributor.ask_model(
            repair, self.branch.tree, Attempt("existing", {}, [validation.reason or ""])
        )
        if attempt.findings:
            return False
        rest = dict(attempt.edits)
        for step in reversed([step for step in self.steps if step.name in self.commits]):
            if own := {path: rest.pop(path) for path in self.commits[step.name].edits if path in rest}:
                self.results[step.name].author = "model"
                self._commit(step, replace(attempt, edits=own))
        self._commit(repair, replace(attempt, edits=rest))
        return True

    def _commit(self, step: Step, attempt: Attempt) -> None:
        if not attempt.edits:
            return
        how = "generated" if step.generator else "written from templates"
        how = f"written by the model {self.session.model}" if attempt.author == "model" else how
        subject = f"{step.subject} (placeholder)" if attempt.is_placeholder else step.subject
        earlier: Edits = self.commits[step.name].edits if step.name in self.commits else {}
        self.commits[step.name] = Commit(f"{subject}\n\n{TRAILER}: opwright, {how}", {**earlier, **attempt.edits})
        self.branch.write(list(self.commits.values()))

    def _report(self, validation: Validation) -> OpReport:
        branch, commits = self.branch, self.branch.log()
        state, reason = self._state(validation)
        proved = branch.folder / PROOF
        contribution = Contribution(
            target=self.project.name,
            parts=self.project.status(branch.tree, self.spec.op),
            steps=self.results,
            checks=[check for checks in self.checks.values() for check in checks],
            validation=validation,
            extension=OpReport.model_validate_json(proved.read_bytes()) if proved.exists() else None,
        )
        stages = {stage: self._stage(stage, state, validation) for stage in STAGES}
        op = OpReport(op=self.spec.op, framework=self.spec.framework, state=state, reason=reason, stages=stages)
        op.checkout = contribution
        if commits:
            contribution.branch, contribution.worktree = branch.name, str(branch.worktree)
            contribution.commits = commits
            if branch.is_edited:
                op.notes.append("the worktree has uncommitted changes, so the patches and their text were not renewed")
            else:
                text = branch.folder / "pull_request.md"
                write_if_changed(text, pull_request(branch, op, self.validator.commands.title).encode())
                contribution.patches, contribution.pull_request = list(map(str, branch.export())), str(text)
            if onward := self.validator.commands.onward:
                spec = branch.folder / f"{onward.name}.json"
                write_if_changed(spec, onward.model_dump_json(indent=2).encode())
                contribution.onward = shlex.join(["opwright", "enable", str(spec)])
        return op

    def _state(self, validation: Validation) -> tuple[State, str | None]:
        worst = min(self.results.items(), key=lambda item: RESULTS.index(item[1].result), default=None)
        if worst and worst[1].result == "failed":
            return "scaffolded" if self._has_placeholder() else "failed", f"{worst[0]}: {worst[1].reason}"
        waiting = f"{worst[0]}: {worst[1].reason}" if worst and worst[1].result == "blocked" else None
        if not self.branch.changed() and not waiting:
            return "already_supported", None
        if validation.result != "passed":
            return validation.result, validation.reason
        return ("blocked", waiting) if waiting else ("fully_enabled", None)

    def _stage(self, stage: Stage, state: State, validation: Validation) -> StageReport:
        """Its worst step. Written is not passed: a stage passes only with the project's build and tests."""
        own = [self.results[step.name] for step in self.steps + self.late if step.stage == stage]
        asked = stage in self.branch.record.stages
        if not own:
            return StageReport(result="skipped", reason=f"this change to {self.project.title} has no such part")
        worst = min(own, key=lambda report: RESULTS.index(report.result))
        authors = {report.author for report in own}
        update: dict[str, Any] = {"author": next((a for a in ("model", "draft", "existing") if a in authors), None)}
        if state == "already_supported":
            update |= {"result": "skipped", "reason": "the checkout has every part of it"}
        elif worst.result != "failed" and validation.result != "passed":
            update |= {"result": validation.result, "reason": validation.reason}
        return worst.model_copy(update=update | {"asked": asked})

    def _prove(self, stages: tuple[Stage, ...]) -> Proof:
        from . import orchestrator

        into, budget = self.branch.folder / "extension", self.session.budget.less(self.session.usage)
        # A kernel that only adds speed is never ported unasked, so none is built.
        settings = {"into": into, "stages": stages, "scaffold": False, "for_speed": False, "budget": budget}
        options = self.options.model_copy(update=settings)
        report = orchestrator.enable([self.spec], options, self.session.progress, self.session.guest)
        self.proving = self.proving.plus(report.usage.model_copy(update={"seconds": 0}))
        self.session.transcript.add(self.spec.op, "extension", f"Its transcript: {report.transcript}")
        workspace = open_target(into)
        spec = next((each for each in workspace.specs() if each.op == self.spec.op), self.spec)
        write_if_changed(self.branch.folder / PROOF, report.ops[0].model_dump_json(indent=2).encode())
        return Proof(spec, workspace.read(spec), report.ops[0])

    def _has_placeholder(self) -> bool:
        return any(PLACEHOLDER in self.branch.tree.read(path) for path in self.branch.changed())

    def _failed_before(self, step: Step) -> str | None:
        """An earlier step that left nothing to build on."""
        for earlier in self.steps[: self.steps.index(step)]:
            if self.results[earlier.name].result == "failed" and earlier.stage in ("core", step.stage):
                return None if self._has_placeholder() else earlier.name
        return None

    def _not_run(self, name: Literal["build", "tests"], why: str) -> Check:
        commands = self.validator.commands
        return Check(
            name=name, result="blocked", detail=why, command=commands.build if name == "build" else commands.test
        )

    def _note(self, step: Step, report: StageReport, attempt: Attempt | None = None) -> None:
        self.results[step.name] = report
        faults = attempt.faults if attempt else step.faults(self.branch.tree)
        structure = Check(name="structure", result="failed" if faults else "passed", detail=" ".join(faults))
        if faults and report.result == "blocked":
            structure.result = "blocked"
        checks = [structure, *(attempt.checks if attempt else ())]
        self.checks[step.name] = [check.model_copy(update={"name": f"{step.name}, {check.name}"}) for check in checks]
        self._tell(step.name, report.result, report.reason or f"its structure is complete, by {report.author}")

    def _tell(
        self, agent: str, status: Literal["running", "passed", "failed", "skipped", "blocked"], text: str
    ) -> None:
        self.session.progress(Event(self.spec.op, agent, status, text[:300]))
        self.session.transcript.add(f"{self.spec.op} {agent}", status, text)


def _joined(groups: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(item for group in groups for item in group))
