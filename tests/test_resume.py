"""A run that is stopped at any moment finishes later, and pays for no finished model call again."""

import json
import os
import random
import signal
import subprocess
import threading
import time

import pytest
from model_server import HANG, KEY, ModelServer, call, error, say, turn
from opwright import orchestrator, sweep
from opwright.agents.run import Run
from opwright.tools.frameworks import framework
from opwright.tools.options import Options
from opwright.tools.workspace import build, repository
from scripted import SQUARE, TWICE, contents, enable, git, spec, translator, write
from test_cli import COMMAND, environment, run, run_json

ENABLE = ["enable", "twice.onnxtxt", "--model", "scripted", "--no-drafts"]
TURNS = 4


def honest(request):
    wrong = write(request, "translator.cpp", translator("return {make<v1::Subtract>(x, x)};"))
    path = json.loads(wrong.calls[0][1])["path"]
    edits = (call("edit_file", path=path, old=old, new=new) for old, new in [("Subtract", "Add"), ("subtract", "add")])
    steps = [wrong, call("ask_gate"), sum(edits, say("")), call("finish", outcome="done", summary="It adds.")]
    return steps[turn(request)]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "twice.onnxtxt").write_text(TWICE)
    return tmp_path


def start(folder, server, *arguments):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "start_new_session": True}
    return subprocess.Popen([*COMMAND, *arguments], cwd=folder, env=environment(**server.env), **options)


def assert_committed(into):
    assert git(into, "log", "-1", "--format=%s") == "Enable com.example.Twice"
    assert git(into, "status", "--porcelain") == ""
    assert "v1::Add" in git(into, "show", "HEAD:ops/com_example_twice/translator.cpp")


@pytest.mark.parametrize(
    ("stop", "status", "again"),
    [(signal.SIGKILL, -9, ["resume"]), pytest.param(signal.SIGINT, 130, ENABLE, marks=pytest.mark.slow)],
)
def test_a_stopped_run_repeats_only_the_call_that_was_under_way(folder, stop, status, again):
    waiting = threading.Event()

    def script(request):
        if turn(request) == TURNS - 1 and not waiting.is_set():
            waiting.set()
            return HANG
        return honest(request)

    with ModelServer(script) as server:
        with start(folder, server, *ENABLE) as process:
            while not waiting.wait(0.1):
                assert process.poll() is None, process.stdout.read()
            os.killpg(process.pid, stop)
            assert process.wait(60) == status
        assert not (folder / "opwright_ops").exists()
        report = run_json(folder, *again, **server.env)
    assert [turn(request) for request in server.requests] == [0, 1, 2, 3, 3]
    assert report["usage"]["model_calls"] == TURNS and report["ops"][0]["stages"]["frontend"]["author"] == "model"
    assert_committed(folder / "opwright_ops")
    assert "nothing to resume" in run_json(folder, "resume", status=2)["error"]


def test_a_run_that_stops_just_before_git_commits_when_resumed(monkeypatch, tmp_path):
    """The gate remembers these very files from another workspace, which must not pass for this one's commit."""

    def stop(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("secrets.randbits", lambda _: 7)
    assert enable(spec(TWICE), tmp_path / "other").ok
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(repository, "commit", stop)
        enable(spec(TWICE), tmp_path / "ops")
    assert sweep.resume(tmp_path / "ops", lambda _: None).ok
    assert_committed(tmp_path / "ops")


@pytest.mark.slow
def test_thirty_kills_at_random_moments_lose_nothing(folder):
    """Each kill comes a seeded moment after a seeded line of progress, so that they spread over the whole run."""
    rng, kills, into = random.Random(0), 0, folder / "opwright_ops"
    assert enable(spec(SQUARE), into).ok
    start_commit, before = git(into, "rev-parse", "HEAD"), contents(into)
    while kills < 30:
        git(into, "reset", "-q", "--hard", start_commit)
        (into / "notes.txt").write_text("mine")
        with ModelServer(honest) as server:
            killed_here = 0
            while True:
                with start(folder, server, *ENABLE) as process:
                    output = [process.stdout.readline() for _ in range(rng.randint(1, 4))]
                    time.sleep(rng.random() ** 2)
                    if kills < 30 and process.poll() is None:
                        os.killpg(process.pid, signal.SIGKILL)
                    output.append(process.stdout.read())
                if process.returncode != -signal.SIGKILL:
                    break
                kills, killed_here = kills + 1, killed_here + 1
                now = contents(into)
                assert all(now[path] == before[path] for path in before if path.startswith("ops/"))
                listed = json.loads(now["manifest.json"])["ops"]
                assert all(f"{op}\0".encode().split(b".")[-1] in now["build/libopwright_ops.so"] for op in listed)
            assert process.returncode == 0, "".join(output)
        turns = [turn(request) for request in server.requests]
        assert turns == sorted(turns) and len(turns) <= TURNS + killed_here and set(turns) == set(range(TURNS))
        assert (into / "notes.txt").read_text() == "mine"
        (into / "notes.txt").unlink()
        assert_committed(into)
    assert orchestrator.verify(into, lambda _: None).ok


def test_the_key_is_in_no_log_transcript_checkpoint_or_commit(folder):
    """The server quotes the key in an error, and the model in its words, its code and its summary."""
    stored = {}

    def script(request):
        if len(server.requests) == 1:
            return error(500, f"Bad things happened to {KEY}.")
        if turn(request) == 0:
            code = translator(f"return {{make<v1::Add>(x, x)}};  // {KEY}")
            return say(f"Your key is {KEY}.") + write(request, "translator.cpp", code) + call("search", text=KEY)
        stored.update(contents(build.cache_dir("unfinished")))
        return call("finish", outcome="done", summary=KEY)

    with ModelServer(script) as server:
        result = run(folder, *ENABLE, "--json", **server.env)
    assert result.returncode == 0 and set(server.keys) == {KEY}
    assert any("checkpoints.sqlite" in name for name in stored)
    history = git(folder / "opwright_ops", "log", "-p")
    assert "// [key]" in history
    stored |= contents(folder) | contents(build.cache_dir("runs")) | contents(build.cache_dir("verdicts"))
    stored |= {"output": (result.stdout + result.stderr).encode(), "history": history.encode()}
    assert [name for name, content in stored.items() if KEY.encode() in content] == []


def test_resume_takes_the_whole_sweep_and_not_its_latest_op(tmp_path):
    specs, options = [framework("onnx").spec(op) for op in ("Relu", "Abs")], Options(into=tmp_path / "ops")
    for asked in (specs, specs[1:]):
        with pytest.raises(KeyboardInterrupt), Run.open(asked, options, print):
            raise KeyboardInterrupt
    assert Run.interrupted(options.into)[0] == specs
