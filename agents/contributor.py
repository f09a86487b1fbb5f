"""One step in a source checkout. As in a workspace, the cheapest attempt that the gate passes wins."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

from ..tools.drafts.table import NoDraft
from ..tools.options import Options
from ..tools.report import Author, Check, StageReport
from ..tools.targets.checkout.mirror import ModelFiles
from ..tools.targets.checkout.project import Project, Request, Step
from ..tools.targets.checkout.tree import Edits, Tree
from ..tools.targets.checkout.validation import Validator
from .session import Session
from .stage import NEEDS_A_MODEL

TEST = re.compile(r"\bdef (?:test|export)\w*|\b\w*TEST\w*\([^()]*\)|\bfunc\.func (?:private )?@\w+")


@dataclass(frozen=True)
class Attempt:
    author: Author
    edits: Edits
    faults: list[str]
    checks: list[Check] = field(default_factory=list)
    ending: tuple[str, str] = ("done", "")  # a model's outcome and summary
    is_placeholder: bool = False

    @property
    def findings(self) -> list[str]:
        return self.faults + [f"{check.name}: {check.detail}" for check in self.checks if check.result == "failed"]

    @property
    def report(self) -> StageReport:
        if check := self.waits_for:
            return StageReport(result="blocked", author=self.author, reason=f"{check.command}: {check.detail}")
        reason = " ".join(self.findings) or None
        return StageReport(result="failed" if reason else "passed", author=self.author, reason=reason)

    @property
    def waits_for(self) -> Check | None:
        """A generator that could not run here. Until it has, the faults say nothing about the attempt."""
        return next((c for c in self.checks if self.faults and c.result == "blocked" and c.command), None)


@dataclass
class Contributor:
    project: Project
    request: Request
    validator: Validator
    options: Options
    session: Session

    def cheapest(self, step: Step, tree: Tree) -> tuple[StageReport, Attempt]:
        """The attempt holds what is to be committed, whatever the result."""
        best = present = self.judge(step, tree, "existing", {})
        reason = "drafts are off"
        if best.findings and (self.options.drafts or not step.skills):
            try:
                best = self.judge(step, tree, "draft", self.draft(step, tree))
                reason = f"the draft fails ({' '.join(best.findings[:2])})"
            except NoDraft as cause:
                reason = f"there is no draft, since {cause}"
        reason = f"{self.request.spec.op} {NEEDS_A_MODEL}: {reason}" if step.skills else " ".join(best.findings[:3])
        if best.findings and not best.waits_for and step.skills and self.session.model:
            best = self.ask_model(step, tree, best)
            reason = f"the model ended with {': '.join(best.ending)} ({' '.join(best.findings[:2])})"
        if not best.findings or best.waits_for:
            return best.report, best
        if self.options.scaffold:
            with suppress(NoDraft):
                edits = self._formatted(tree, step.placeholder(tree))
                present = Attempt("draft", edits, step.faults(tree.with_edits(edits)), is_placeholder=True)
        return StageReport(result="failed", reason=reason), present

    def judge(self, step: Step, tree: Tree, author: Author, edits: Edits) -> Attempt:
        edits, checks = self._formatted(tree, edits), []
        if step.generator and not step.generator.needs_build and author != "existing":
            check, generated = self.validator.generate(step.generator, tree.with_edits(edits))
            if check.result == "passed" and not generated and step.faults(tree.with_edits(edits)) and not step.skills:
                check = check.model_copy(update={"result": "blocked", "detail": "it ran, but changed no file"})
            edits, checks = {**edits, **generated}, [check]
        after = tree.with_edits(edits)
        faults = step.faults(after) + (_lost_tests(tree, edits, self.request.base) if author == "model" else [])
        return Attempt(author, edits, faults, checks if faults else [*checks, *step.checks(after)])

    def ask_model(self, step: Step, tree: Tree, best: Attempt) -> Attempt:
        """The model starts from the best attempt so far, and from what the gate said about it."""
        from ..tools.toolbox import file_tools, stage_tools  # the model's client and tools are slow to import
        from .bench import prompts, signature
        from .loop import Finish, worker_of
        from .skills import load_skills, page_tool

        spec, validator = self.request.spec, self.validator
        validator.mirror.show(tree.with_edits(best.edits))
        files = ModelFiles(validator.mirror, step.writable, best.edits)

        def gate() -> str | None:
            return "\n".join(self.judge(step, tree, "model", files.edits).findings) or None

        def build(and_test: bool) -> str:
            check = validator.build(tree.with_edits(files.edits))
            if and_test and check.result == "passed":
                check, _ = validator.test(tree.with_edits(files.edits))
            return check.detail or "It builds."

        def accept(claim: Finish) -> str | None:
            return None if claim.outcome in ("escalate", "impossible") else gate()

        skills = load_skills(step.skills, self.options.skills)
        actions = stage_tools(
            draft=None, build=lambda: build(False), run_tests=lambda: build(True), gate=lambda: gate() or "It passes."
        )
        ending = worker_of(self.session)(
            op=spec.op,
            agent=step.name.replace(" ", "-"),
            system=prompts.get_template("checkout-system.md").render(
                project=self.project.title, skills=skills, pages=step.pages
            ),
            task=prompts.get_template("checkout-task.md").render(
                spec=spec,
                step=step,
                signature=signature(spec),
                drafted=list(best.edits),
                briefing=step.briefing(tree.with_edits(best.edits)),
                findings="\n".join(best.findings) or "It passes.",
            ),
            tools=[*file_tools(files), *actions, *([page_tool(skills)] if any(s.pages for s in skills) else [])],
            accept=accept,
        )
        left = self.judge(step, tree, "model", files.edits)
        # Structure alone cannot tell finished code from half of it, so the model must have claimed it too.
        unfinished = [] if ending.outcome in ("done", "no_change") else ["The model did not finish."]
        return Attempt("model", left.edits, left.faults + unfinished, left.checks, (ending.outcome, ending.summary))

    def draft(self, step: Step, tree: Tree) -> Edits:
        try:
            return step.draft(tree)
        except NoDraft:
            if step.generator and not step.skills:  # the generator is all there is to this step
                return {}
            raise

    def _formatted(self, tree: Tree, edits: Edits) -> Edits:
        tidy = {path: self.project.format(tree, path, text) for path, text in edits.items()}
        return {path: text for path, text in tidy.items() if text != tree.read(path) or not tree.exists(path)}


def _lost_tests(tree: Tree, edits: Edits, base: Tree) -> list[str]:
    def tests(where: Tree, path: str) -> set[str]:
        return {"".join(found.split()) for found in TEST.findall(where.code(path))}

    lost = {path: tests(base, path) - tests(tree.with_edits(edits), path) for path in edits}
    return [
        f"{path} has lost {len(gone)} of the tests that it had. Put them back." for path, gone in lost.items() if gone
    ]
