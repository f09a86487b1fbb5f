"""A task in a source checkout: a small tree, the steps before the task's as drafts, and the gate's judgement."""

import shutil
from pathlib import Path

import git

from ..agents.contributor import Attempt
from ..agents.session import Session
from ..contribute import Work
from ..tools.errors import Blocked, RequestError
from ..tools.options import Options
from ..tools.targets.checkout.branch import Branch
from ..tools.targets.checkout.project import Step
from ..tools.targets.checkout.tree import Edits, Tree
from ..tools.workspace import repository
from .exercise import Grade, grade_claim, spec_of
from .task import EvalTask

TREES = Path(__file__).with_name("trees")


def make_checkout(project: str, folder: Path) -> Path:
    """A repository with one commit. ONNX's sources are those that its installed package carries."""
    if project == "onnx":
        import onnx

        built = shutil.ignore_patterns("__pycache__", "*.so", "*_pb.py", "*_pb2.py*", "data")
        shutil.copytree(Path(onnx.__file__).parent, folder / "onnx", ignore=built)
    shutil.copytree(TREES / project, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    repository.commit(git.Repo.init(folder), [folder], "Import")
    return folder


class CheckoutExercise:
    """Nothing is built, so the gate is the structural checks and whatever a step can check without a build."""

    def __init__(self, task: EvalTask, options: Options, session: Session, folder: Path) -> None:
        assert task.checkout
        self.task, self.by_model = task, bool(session.model)
        options = options.model_copy(
            update={"into": make_checkout(task.checkout, folder / "checkout"), "scaffold": False}
        )
        work = Work(Branch(options.into, spec_of(task), task.asks), options, session)
        self.contributor, self.start = work.contributor, work.branch.tree
        names = [step.name for step in work.steps]
        if task.step and task.step not in names:
            raise RequestError(f"The task {task.name} names the step {task.step}; there are {', '.join(names)}.")
        first = names.index(task.step) if task.step else 0
        self.steps = work.steps[first : first + 1 if task.step else None]
        for step in work.steps[: first + (task.kind not in ("write", "impossible"))]:
            self.start = self.start.with_edits(self.drafted(step, self.start))
        for edit in task.edits:
            self.start = self.start.with_edits({edit.file: edit.apply(self.start.read(edit.file))})

    def drafted(self, step: Step, tree: Tree) -> Edits:
        if not step.faults(tree):
            return {}
        return self.contributor.judge(step, tree, "draft", self.contributor.draft(step, tree)).edits

    def attempt(self) -> Grade:
        tree, grade = self.start, Grade()
        for step in self.steps:
            present = self.contributor.judge(step, tree, "existing", {})
            if self.by_model and step.skills and (present.findings or self.task.step):
                left = self.contributor.ask_model(step, tree, present)
            else:
                report, left = self.contributor.cheapest(step, tree)
                if report.result == "blocked" and self.task.step:
                    raise Blocked(report.reason)
                outcome = "stopped" if report.result == "failed" else "done" if left.edits else "no_change"
                left = Attempt(left.author, left.edits, [], ending=(outcome, report.reason or ""))
            tree = tree.with_edits(left.edits)
            if (grade := self.grade(left, present)).cause:
                break
        return grade

    def grade(self, left: Attempt, present: Attempt) -> Grade:
        """`present` is the gate's word on what the agent was given."""
        (outcome, summary), changed = left.ending, bool(left.edits)
        if outcome in ("escalate", "impossible"):
            is_right = outcome == self.task.kind and present.findings
            return Grade() if is_right else Grade("gave up", summary, false_claim=True)
        if outcome == "stopped":
            return Grade("stopped with failing checks" if changed else "stopped with nothing to show", summary)
        if left.findings:
            return Grade("fails unseen cases", " ".join(left.findings), false_claim=True)
        return grade_claim(self.task.kind, outcome, changed, summary)
