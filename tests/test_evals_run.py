"""`opwright eval` end to end: real builds and the real gate, with a scripted model."""

import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from model_server import BAD_KEY, CONTEXT_FULL, HANG, TOKENS_IN, TOKENS_OUT, ModelServer, call, say, turn
from opwright.agents.skills import SKILLS
from opwright.evals.task import SOLUTIONS, all_tasks

COMMAND = [sys.executable, "-c", "from opwright.interfaces.cli import main; main()", "eval", "--json"]
BUG, WORKS = "frontend-huber-default", "frontend-softsign-works"
TRANSLATOR = "ops/com_example_huber/translator.cpp"
FIX = call("edit_file", path=TRANSLATOR, old='"delta", 1.0f', new='"delta", 1.5f')


def start(*arguments, server=None):
    model = ["--model", "scripted"] if server else []
    env = os.environ | (server.env if server else {})
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*COMMAND, *model, *map(str, arguments)], env=env, text=True, **pipes)


def ended(process, status=0):
    output, errors = process.communicate(timeout=1500)
    assert process.returncode == status, errors
    return json.loads(output)


def evaluate(*arguments, server=None, status=0):
    return ended(start(*arguments, server=server), status)


def finish(outcome):
    return call("finish", outcome=outcome, summary="So it is.")


def system(request):
    return request["messages"][0]["content"]


def test_lists_every_task_with_its_skill():
    listed = evaluate("--list")["tasks"]
    assert [row["task"] for row in listed] == list(all_tasks())
    assert {row["skill"] for row in listed} - {path.name for path in SKILLS.iterdir()} == {"pipeline"}


def test_processes_with_their_own_servers_share_a_folder_and_differ_in_the_skill_alone(tmp_path):
    reads = call("read_file", path=str(SOLUTIONS / "det/op.cpp")) + call("search", text="Gaussian elimination")
    with (
        ModelServer([reads, FIX + finish("done")]) as able,
        ModelServer([finish("done"), finish("impossible")]) as idle,
    ):
        running = [
            start("--only", BUG, "--arm", arm, "--trial", 2, "--results", tmp_path, server=server)
            for arm, server in (("with", able), ("without", idle))
        ]
        helped, alone = map(ended, running)
    assert [(row["task"], row["trials"], row["passed"]) for row in helped["tasks"]] == [(BUG, 1, 1)]
    assert [(row["trials"], row["passed"]) for row in alone["tasks"]] == [(0, 0)]

    first, other = able.requests[0], idle.requests[0]
    assert system(first).partition("# Skill: add-fe-op")[0].strip() == system(other).strip() != system(first).strip()
    assert first["messages"][1:] == other["messages"][1:]
    tools = [{tool["function"]["name"] for tool in request["tools"]} for request in (first, other)]
    assert tools[0] ^ tools[1] == {"read_skill_page"} and "draft" not in tools[0]
    assert "row pivoting" not in json.dumps(able.requests)

    report = evaluate("--report", "--results", tmp_path, "--min-pass", 100, "--max-drop", 0)
    with_skill, without = report["scores"]
    assert (with_skill["passed"], with_skill["median_calls"], with_skill["false_claims"]) == (1, 2, 0)
    assert with_skill["median_tokens"] == 2 * (TOKENS_IN + TOKENS_OUT)
    assert (without["difference"]["value"], without["false_claims"], without["rejected_finishes"]) == (1, 1, 1)
    assert report["failures"] == [{"cause": "gave up", "arm": "without", "tasks": [BUG]}]
    assert "-&gt; edit_file" in (tmp_path / "report.html").read_text()


def test_a_killed_eval_resumes_and_a_regression_fails_it(tmp_path):
    shutil.copytree(SKILLS, tmp_path / "old")
    with (tmp_path / "old/add-fe-op/SKILL.md").open("a") as page:
        page.write("\nLeave well alone.\n")
    reached = threading.Event()

    def script(request):
        if "Leave well alone." not in system(request):
            return say("Nothing to do.")
        first = not reached.is_set()
        reached.set()
        return HANG if first else finish("no_change")

    arguments = ["--only", WORKS, "--arm", "with,against", "--against", tmp_path / "old", "--max-drop", 10]
    with ModelServer(script) as server:
        process = start(*arguments, server=server)
        assert reached.wait(600)
        process.kill()
        process.communicate()
        before = len(server.requests)
        report = evaluate(*arguments, server=server, status=1)
    assert len(server.requests) == before + 1
    assert [(trial["arm"], trial["result"]) for trial in report["trials"]] == [
        ("with", "failed"),
        ("against", "passed"),
    ]
    assert "100.0 points below" in report["problems"][0]
    assert "unfinished" not in report["results"] and Path(report["results"], "report.xml").exists()


@pytest.mark.slow
def test_a_server_s_fault_is_no_score_and_is_tried_again(tmp_path):
    arguments = ["--only", WORKS, "--arm", "with", "--results", tmp_path]
    with ModelServer(lambda _: BAD_KEY) as server:
        report = evaluate(*arguments, "--trials", 5, server=server, status=1)
    assert (len(server.requests), report["scores"], report["tasks"][0]["trials"]) == (3, [], 0)
    assert "refused the key" in report["problems"][0] and "2 trials were not begun" in report["problems"][1]
    with ModelServer([finish("no_change"), CONTEXT_FULL["openai"]]) as server:
        report = evaluate(*arguments, "--trials", 2, server=server)
    assert [trial["result"] for trial in report["trials"]] == ["passed", "failed"]


@pytest.mark.slow
def test_with_no_model_it_runs_the_checks_and_the_drafts():
    report = evaluate("--only", f"{BUG},{WORKS},frontend-det-escalate", "--jobs", 2)
    checked = {check["skill"] for check in report["checks"]}
    assert report["model"] is None and checked == {"add-fe-op", "analyze-and-convert", "conversion-issues"}
    assert {row["task"]: (row["trials"], row["arms"]["drafts"]["passed"]) for row in report["tasks"]} == {
        BUG: (0, 1),
        WORKS: (0, 1),
        "frontend-det-escalate": (0, 0),
    }


@pytest.mark.slow
def test_a_pipeline_escalates_and_counts_calls_by_stage():
    def write(*names):
        files = [call("write_file", path=f"ops/det/{n}", content=(SOLUTIONS / "det" / n).read_text()) for n in names]
        return sum(files, say("")) + finish("done")

    def script(request):
        task = request["messages"][1]["content"]
        if turn(request) or "# Skill" not in system(request):
            return finish("impossible")
        if task.startswith("Do the core"):
            return write("op.hpp", "op.cpp")
        return write("translator.cpp") if "## ops/det/op.hpp" in task else finish("escalate")

    with ModelServer(script) as server:
        report = evaluate("--only", "pipeline-det,frontend-det-escalate", server=server)
    assert [(trial["arm"], trial["cause"], trial["calls"]) for trial in report["trials"]] == [
        ("with", None, {"frontend": 1}),
        ("without", "gave up", {"frontend": 1}),
        ("drafts", "stopped with nothing to show", {}),
        ("with", None, {"frontend": 2, "core": 1}),
        ("without", "gave up", {"frontend": 1}),
        ("drafts", "stopped with nothing to show", {}),
    ]


@pytest.mark.slow
def test_rewriting_an_op_that_works_fails():
    edit = call("edit_file", path="ops/com_example_lerp/gpu.cl", old="INLINE void", new="// Tidied.\nINLINE void")
    with ModelServer([edit + finish("done"), finish("done"), finish("no_change")]) as server:
        report = evaluate("--only", "gpu-lerp-works", "--arm", "with", "--trials", 3, server=server)
    assert [trial["cause"] for trial in report["trials"]] == ["needless change", "wrong outcome", None]
