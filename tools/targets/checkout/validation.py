"""The project's own build and tests. Nothing passes without a build that holds the change, and a test that ran."""

from dataclasses import replace

from ...errors import Blocked
from ...logs import errors_in
from ...report import Check, Validation
from ...workspace.sandbox import Outcome
from .counting import count_tests
from .mirror import Mirror
from .project import Commands, Generator
from .tree import Edits, Tree

SET_THEM = "Set your own commands with `git config opwright.build COMMAND` and `git config opwright.test COMMAND`."
NAME_A_VENV = "the script failed. If it needs other packages, name them with `git config opwright.venv DIR`"


class Validator:
    def __init__(self, mirror: Mirror, defaults: Commands) -> None:
        self.mirror = mirror
        build, test = mirror.settings.build, mirror.settings.test
        own = replace(defaults, build=build, ready="true") if build else defaults
        self.commands = replace(own, test=test or own.test)

    def obstacle(self, tree: Tree) -> str | None:
        """Why there can be no build. It leaves the copy ready for one."""
        try:
            self.mirror.show(tree)
            outcome = self.mirror.run(self.commands.ready)
        except Blocked as cause:
            return str(cause)
        return None if outcome.ok else f"no build holds the change: {_said(outcome).rstrip('.')}. {SET_THEM}"

    def build(self, tree: Tree) -> Check:
        check = Check(name="build", result="blocked", command=self.commands.build)
        if obstacle := self.obstacle(tree):
            return check.model_copy(update={"detail": obstacle})
        if not (outcome := self.mirror.run(self.commands.build)).ok:
            return check.model_copy(update={"result": "failed", "detail": f"the build failed:\n{_said(outcome)}"})
        if self.commands.holds and not (outcome := self.mirror.run(self.commands.holds)).ok:
            cause = _said(outcome).rpartition("\n")[2]
            return check.model_copy(update={"detail": f"the build ran, but does not hold the change: {cause}"})
        return check.model_copy(update={"result": "passed"})

    def test(self, tree: Tree) -> tuple[Check, int]:
        """After a build that passed."""
        self.mirror.show(tree, clean=False)
        outcome = self.mirror.run(self.commands.test)
        count = count_tests(outcome.output)
        if count.failed or (not outcome.ok and not count.empty_run):
            fault = f"the tests failed:\n{_said(outcome)}"
        elif count.empty_run or not count.passed:
            fault = f"a test command ran zero tests, or did not say how many, and that is a failure:\n{_said(outcome)}"
        else:
            fault = None
        detail = fault or f"{count.passed} passed"
        check = Check(name="tests", result="failed" if fault else "passed", detail=detail, command=self.commands.test)
        return check, count.passed

    def generate(self, generator: Generator, tree: Tree) -> tuple[Check, Edits]:
        """The files that come out otherwise than `tree` has them."""
        check = Check(name="generated files", result="passed", command=generator.command)
        try:
            self.mirror.show(tree, clean=not generator.needs_build)
            outcome = self.mirror.run(generator.command)
        except Blocked as cause:
            return check.model_copy(update={"result": "blocked", "detail": str(cause)}), {}
        if not outcome.ok:  # without a build behind it, the script may only lack a tool
            result, what = ("failed", "the script failed") if generator.needs_build else ("blocked", NAME_A_VENV)
            return check.model_copy(update={"result": result, "detail": f"{what}:\n{_said(outcome)}"}), {}
        outputs = self.mirror.read(generator.outputs)
        return check, {path: text for path, text in outputs.items() if text != tree.read(path)}

    def verdict(self, checks: list[Check], tests: int = 0) -> Validation:
        commands = [self.commands.build, self.commands.test]
        for result in ("failed", "blocked"):
            if found := next((check for check in checks if check.result == result), None):
                return Validation(result=found.result, reason=found.detail, tests=tests, commands=commands)
        return Validation(result="passed", tests=tests, commands=commands)


def _said(outcome: Outcome) -> str:
    stopped = f"\nIt was stopped, since {outcome.stopped}." if outcome.stopped else ""
    return (errors_in(outcome.output).strip() or f"it printed nothing, and exited with {outcome.returncode}") + stopped
