"""A whole eval, from what was asked to the reports in its results folder."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from ..agents.model import connect
from ..agents.skills import SKILLS
from ..tools.errors import RequestError
from ..tools.options import Options
from ..tools.report import Event, Progress
from ..tools.workspace.cache import cache_dir, digest, run_name
from . import results, runner
from .arms import ARMS, Arm, Pages, other_version, read_pages
from .exercise import skills_of
from .reports import write_reports
from .skill_checks import Check, check_skills
from .summary import Summary, regressions, summarise
from .task import EvalTask, named


@dataclass(frozen=True)
class Evaluation:
    tasks: Sequence[EvalTask]
    options: Options  # its model, skills, budget, jobs and scheduler
    arms: Sequence[str] = ()  # empty: every arm that can run
    against: str | None = None
    numbers: Sequence[int] = (1,)
    folder: Path | None = None
    min_pass: float | None = None
    max_drop: float | None = None

    def run(self, progress: Progress) -> Summary:
        """With no folder, the same request finds what an interrupted one left, and a finished one is not reused."""
        options, arms = self.options, self._arms()
        plans = runner.plan(self.tasks, arms, self.numbers, options.model, options.budget)
        if options.model and not options.scheduler and set(arms) != {"drafts"}:
            connect(options.model)  # a missing key is refused before anything is built
        checks = [] if options.model or self.arms else self._checks(progress)
        name = digest(repr(plan.key) for plan in plans)
        with nullcontext() if self.folder else FileLock(cache_dir("locks") / name):
            folder = self.folder or cache_dir("evals", "unfinished", name)
            folder.mkdir(parents=True, exist_ok=True)
            trials = runner.run(plans, folder, progress, options.jobs, options.scheduler)
            if not self.folder and all(trial.result != "not_run" for trial in trials):
                folder = folder.rename(_new_folder())
        summary = summarise(self.tasks, trials, checks)
        if len(trials) < len(plans):
            summary.problems.append(f"{len(plans) - len(trials)} trials were not begun, as the server kept failing.")
        return self._published(summary, folder)

    def check(self, progress: Progress) -> Summary:
        return self._published(summarise([], [], self._checks(progress)), self.folder or _new_folder())

    def report(self) -> Summary:
        """Everything that the folder holds of these tasks. Nothing runs."""
        if not self.folder:
            raise RequestError("--report needs the folder to report on: add --results DIR.")
        trials, superseded = results.latest(self.folder, self.options.model)
        tasks = [task for task in self.tasks if any(trial.task == task.name for trial in trials)]
        names, arms = {task.name for task in tasks}, self._asked_arms() or ARMS
        summary = summarise(tasks, [trial for trial in trials if trial.task in names and trial.arm in arms])
        if superseded:
            summary.notes.append(f"Left out: {superseded} trials from before a skill, a task or a budget changed.")
        return self._published(summary, self.folder)

    def _asked_arms(self) -> list[Arm]:
        words = {word.strip().lower() for given in self.arms for word in given.split(",")}
        if unknown := words - set(ARMS):
            raise RequestError(f"There is no arm {min(unknown)[:40]!r}. The arms are {', '.join(ARMS)}.")
        return [arm for arm in ARMS if arm in words]

    def _arms(self) -> dict[Arm, Pages]:
        skills, asked = self.options.skills or SKILLS, self._asked_arms()
        pages: dict[Arm, Pages] = {"with": read_pages(skills), "without": {}}
        if self.against:
            pages["against"] = other_version(self.against, skills)
        elif "against" in asked:
            raise RequestError("The arm 'against' needs the other version: add --against FOLDER or a git revision.")
        compares = self.against or self.min_pass is not None or self.max_drop is not None or set(asked) - {"drafts"}
        if compares and not self.options.model:
            raise RequestError("Measuring a skill needs a model: pass --model or set OPWRIGHT_MODEL.")
        pages["drafts"] = {}
        return {arm: pages[arm] for arm in asked or (pages if self.options.model else ARMS[-1:])}

    def _checks(self, progress: Progress) -> list[Check]:
        """Of every skill but those that only the tasks which were left out use."""
        read_pages(skills := self.options.skills or SKILLS)
        tested, chosen = ({skill for task in each for skill in skills_of(task)} for each in (named(()), self.tasks))
        progress(Event("skills", "checks", "running", "checking the pages and compiling their fragments"))
        checks = check_skills(skills, but=tested - chosen)
        faults = sum(len(check.faults) for check in checks)
        progress(Event("skills", "checks", "failed" if faults else "passed", f"{faults} faults"))
        return checks

    def _published(self, summary: Summary, folder: Path) -> Summary:
        summary.results = str(folder)
        summary.problems += regressions(summary, self.min_pass, self.max_drop)
        write_reports(summary, folder)
        return summary


def _new_folder() -> Path:
    return cache_dir("evals") / run_name()
