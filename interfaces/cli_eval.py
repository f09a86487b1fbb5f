"""The command that measures skills."""

from pathlib import Path
from typing import Annotated

import typer

from ..tools.errors import RequestError
from .command import EPILOG, Jobs, Model, Outcome, Scheduler, screen

MOST_TRIALS = 100

app = typer.Typer()


@app.command("eval", epilog=EPILOG)
def evaluate(
    list_tasks: Annotated[bool, typer.Option("--list", help="List the tasks, and run nothing.")] = False,
    checks: Annotated[bool, typer.Option("--checks", help="Run only the checks that need no model.")] = False,
    report: Annotated[bool, typer.Option("--report", help="Report on all that --results holds; run nothing.")] = False,
    only: Annotated[list[str] | None, typer.Option(metavar="TASK", help="Just this task. May be repeated.")] = None,
    skill: Annotated[str | None, typer.Option(metavar="NAME", help="Just this skill's tasks, or pipeline.")] = None,
    held_out: Annotated[
        bool | None, typer.Option("--held-out/--tuning", help="Just the tasks held out from tuning, or the others.")
    ] = None,
    model: Model = None,
    arm: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Just this arm: with, without, against or drafts. May be repeated."),
    ] = None,
    skills: Annotated[Path | None, typer.Option(metavar="DIR", help="Measure these skills, not opwright's.")] = None,
    against: Annotated[
        str | None, typer.Option(metavar="DIR|REVISION", help="Also measure this other version of the skills.")
    ] = None,
    trials: Annotated[
        int | None, typer.Option(min=1, max=MOST_TRIALS, metavar="N", help="Trials of a task in each arm (1).")
    ] = None,
    trial: Annotated[int | None, typer.Option(min=1, max=MOST_TRIALS, metavar="K", help="Just trial K.")] = None,
    results: Annotated[
        Path | None, typer.Option(metavar="DIR", file_okay=False, help="Add to this folder, and reuse its trials.")
    ] = None,
    min_pass: Annotated[
        int | None, typer.Option(min=0, max=100, metavar="PERCENT", help="Fail if pass@1 with the skill is lower.")
    ] = None,
    max_drop: Annotated[
        int | None,
        typer.Option(min=0, max=100, metavar="POINTS", help="Fail if the skill loses more to --against, or to none."),
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    max_steps: Annotated[int | None, typer.Option(min=1, metavar="N", help="Model calls for one agent.")] = None,
    max_tokens: Annotated[int | None, typer.Option(min=1, metavar="N", help="Tokens for one trial.")] = None,
    max_seconds: Annotated[int | None, typer.Option(min=1, metavar="N", help="Seconds for one trial.")] = None,
) -> Outcome:
    """Measure what each skill is worth."""
    if list_tasks + checks + report > 1:
        raise RequestError("Give only one of --list, --checks and --report.")
    if trial and trials:
        raise RequestError("Give either --trials N, for trials 1 to N, or --trial K, for that one alone.")
    from ..evals.evaluation import Evaluation
    from ..evals.summary import listing
    from ..evals.task import named
    from ..tools.options import Budget, Options
    from .progress import watch
    from .render_eval import show_summary, show_tasks

    tasks = [
        task
        for task in named(only or ())
        if skill in (None, listing(task)["skill"]) and held_out in (None, task.held_out)
    ]
    if not tasks:
        raise RequestError("No task fits that choice. `opwright eval --list` shows each task with its skill.")
    if list_tasks:
        show_tasks(screen(), listed := [listing(task) for task in tasks])
        return Outcome({"tasks": listed})

    budget = Budget.given(steps=max_steps, tokens=max_tokens, seconds=max_seconds)
    evaluation = Evaluation(
        tasks,
        Options(model=model or None, skills=skills, budget=budget, jobs=jobs or 1, scheduler=scheduler),
        arms=arm or (),
        against=against,
        numbers=[trial] if trial else range(1, (trials or 1) + 1),
        folder=results,
        min_pass=min_pass,
        max_drop=max_drop,
    )
    summary = evaluation.report() if report else watch(evaluation.check if checks else evaluation.run)
    show_summary(screen(), summary)
    return Outcome(summary.model_dump(mode="json"), 1 if summary.problems else 0)
