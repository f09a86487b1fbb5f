"""The task set, and the proof that each task can be passed and is not passed by doing nothing."""

import re
from collections import Counter
from typing import get_args

import pytest
from opwright.agents.job import Job
from opwright.agents.session import Session
from opwright.agents.skills import SKILLS
from opwright.evals.exercise import SEEN, Ending, Exercise, spec_of
from opwright.evals.task import TASKS, Edit, Kind, all_tasks, named, read_task
from opwright.tools.errors import Blocked, RequestError
from opwright.tools.options import Options
from opwright.tools.report import STAGES
from opwright.tools.targets import open_target

SAMPLE = {"frontend-huber-default", "frontend-det-escalate", "gpu-isru-double"}
BY_OP = sorted((task for task in all_tasks().values() if not task.checkout), key=lambda task: task.op)


@pytest.fixture(scope="module")
def exercise_for(tmp_path_factory):
    """Tasks on one op share a gate, which judges equal files once."""
    jobs = {}

    def make(task):
        if (key := (task.op, task.types)) not in jobs:
            jobs.clear()
            folder, options = tmp_path_factory.mktemp("job"), Options()
            session = Session(None, options.budget, folder / "transcript.md", lambda _: None)
            jobs[key] = Job(spec_of(task), open_target(folder / "ops"), options, session, folder)
        return Exercise(task, jobs[key])

    return make


@pytest.mark.parametrize(
    "task", [pytest.param(t, id=t.name, marks=[] if t.name in SAMPLE else [pytest.mark.slow]) for t in BY_OP]
)
def test_a_solution_passes_and_doing_nothing_fails(task, exercise_for):
    exercise = exercise_for(task)
    start = exercise.start()
    try:
        at_start = exercise.check(start, SEEN)
        assert at_start.ok == (task.kind == "no_change"), at_start.findings
        assert exercise.grade(start, Ending("stopped", start)).cause == "stopped with nothing to show"
        assert exercise.grade(start, Ending("done", start)).false_claim
        for outcome in ("no_change", "escalate", "impossible"):
            assert (exercise.grade(start, Ending(outcome, start)).cause is None) == (outcome == task.kind)
        if task.kind == "bug":
            assert "The build failed" not in at_start.findings
        if task.kind == "impossible" and not exercise.job.gate(SEEN).cases_for(task.stage):
            return  # with no case to run, no code can pass
        if task.kind != "no_change":
            needs_op = task.stage == "pipeline" or task.kind == "escalate"
            stages = [*task.stages, *(["core"] if needs_op else [])]
            solved = exercise.solved([*task.given, *stages])
            own = {name for stage in stages for name in exercise.job.target.stage_files(stage)}
            solution = {**start, **{name: solved[name] for name in own}}
            seen, grade = exercise.check(solution, SEEN), exercise.grade(start, Ending("done", solution))
            assert seen.ok == (task.kind != "impossible"), seen.findings
            assert (grade.cause is None) == (task.kind != "impossible"), grade
    except Blocked as cause:
        if "OpenCL" not in str(cause):
            raise
        pytest.skip(str(cause))


def test_the_set_covers_every_stage_level_and_kind():
    tasks = all_tasks().values()
    assert len(tasks) >= 50
    assert {task.kind for task in tasks} == set(get_args(Kind))
    assert Counter(task.stage for task in tasks)["pipeline"] >= 3
    for stage in STAGES:
        own = [task for task in tasks if task.stage == stage]
        assert len(own) >= 6
        assert {task.level for task in own} == {"easy", "medium", "hard"}
        assert {task.held_out for task in own} == {True, False}


def test_no_held_out_op_is_also_used_for_tuning():
    held, tuned = ({task.op for task in all_tasks().values() if task.held_out == side} for side in (True, False))
    assert not held & tuned


def test_no_skill_names_a_task_s_op():
    text = " ".join(page.read_text() for page in SKILLS.rglob("*.md"))
    ops = {task.op.removesuffix(".onnxtxt").rpartition(".")[2] for task in all_tasks().values()}
    assert not [op for op in ops if re.search(rf"\b(Ext)?{op}\b", text)]


def test_an_edit_ignores_spaces_and_must_apply():
    edit = Edit(file="op.cpp", old="f(a, b)", new=r"g(\1)")
    assert edit.apply("x = f(a,\n    b);") == r"x = g(\1);"
    with pytest.raises(RequestError, match="does not hold"):
        edit.apply("x = f(b, a);")


def test_a_task_file_may_have_a_bom_and_crlf_but_no_unknown_field(tmp_path):
    text = (TASKS / "core-det-sign.toml").read_text()
    path = tmp_path / "core-det-sign.toml"
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_task(path) == all_tasks()["core-det-sign"]
    path.write_text(f"levle = 1\n{text}")
    with pytest.raises(RequestError, match="levle"):
        read_task(path)


def test_a_task_whose_definition_is_absent_is_refused(tmp_path):
    (tmp_path / "task.toml").write_text('about = ""\nop = "Absent.onnxtxt"\nstage = "core"\nlevel = "easy"')
    with pytest.raises(RequestError, match=r"task\.toml.*Absent\.onnxtxt"):
        read_task(tmp_path / "task.toml")


def test_names_pick_tasks_and_a_typo_gets_a_hint():
    assert [task.name for task in named(["GPU-Huber, core-det", "core-det"])] == ["core-det", "gpu-huber"]
    with pytest.raises(RequestError, match="Did you mean gpu-huber"):
        named(["gpu-hubr"])
