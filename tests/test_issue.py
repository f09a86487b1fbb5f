"""From an event to a branch, a pull request and a comment, against a local server and a real bare repository."""

import json
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from github_server import PERSONAL, READ, WRITE, GitHub, git, user
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from opwright.interfaces.github import pages
from opwright.interfaces.github.bundle import Bundle
from opwright.interfaces.github.steps import publish_step, run_step
from opwright.interfaces.triage.rules import Triage
from opwright.tools.errors import Blocked, RequestError
from opwright.tools.options import Options
from opwright.tools.report import STAGES, OpReport, Report, Speed, StageReport
from test_cli import COMMAND, run_json

ROOT = Path(__file__).parent.parent
BRANCH = "opwright/issue-7"
LOG = "```\n-- No conversion rule found for operations: {}\n```"


@pytest.fixture
def github(tmp_path, monkeypatch):
    server = GitHub(tmp_path)
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("GITHUB_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GITHUB_API_URL", f"{server.url}/api/v3")
    monkeypatch.setenv("GITHUB_TOKEN", WRITE)
    # PyGithub leaves a second between writes, as GitHub asks. The local server does not.
    monkeypatch.setattr("github.Requester.Requester._Requester__deferRequest", lambda *_: None)
    yield server
    server.close()


def event(title="It does not load", body=None, sender="maintainer", comment=None, **fields):
    payload = {"repository": {"full_name": "acme/ops"}, "sender": user(sender)}
    payload["issue"] = {"number": 7, "title": title, "body": body}
    if comment:
        payload |= {"action": "created", "comment": {"body": comment}}
    else:
        payload |= {"action": "labeled", "label": {"name": "OpWright"}}
    path = Path(f"event-{len(list(Path().glob('event-*')))}.json")
    path.write_text(json.dumps(payload | fields), encoding="utf-8-sig")
    return str(path)


def run(source, dry_run=False, into="opwright_ops"):
    return run_step(source, "opwright", Options(into=into), Path("bundle"), dry_run).document


def publish(source, into="opwright_ops"):
    return publish_step(source, "opwright", Path(into), Path("bundle"), False).document


def bundle(files=None, **fields):
    """What a run could have left, for the tests of publishing."""
    stages = {stage: StageReport(result="passed", author="draft") for stage in STAGES}
    op = OpReport(op="Det", state="fully_enabled", stages=stages, **fields)
    return Bundle(
        repository="acme/ops",
        number=7,
        triage=Triage(ops=["Det"], framework="onnx", kind="missing"),
        report=Report(run="1", workspace="opwright_ops", ops=[op]),
        proposed=["Det"],
        files=files or {"ops/det/translator.cpp": "// one\n"},
    )


@pytest.fixture
def ready(github):
    """An event whose bundle waits to be published."""
    bundle().write(Path("bundle"))
    return event()


def test_a_missing_op_becomes_a_verified_branch_and_a_second_delivery_changes_nothing(github, tmp_path):
    source, into = event(body=LOG.format("SwiGLU, com.example.Secret")), ("--into", "deploy/my ops")
    outputs = {"GITHUB_OUTPUT": str(tmp_path / "outputs"), "GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    ran = run_json(tmp_path, "issue", source, *into, status=1, GITHUB_TOKEN=READ, **outputs)
    assert [(op["op"], op["state"]) for op in ran["ops"]] == [("SwiGLU", "fully_enabled")]
    assert list(ran["not_run"]) == ["com.example.Secret"] and ran["usage"]["model_calls"] == 0
    assert not github.writes and list(github.branches) == ["trunk"]

    run_json(tmp_path, "publish", source, *into, **outputs)
    (pull,), (comment,) = github.pulls, github.comments
    assert (pull["draft"], pull["head"], pull["base"], pull["title"]) == (True, BRANCH, "trunk", "Enable SwiGLU")
    total = ran["ops"][0]["cases"]["passed"]
    for text in (
        "AI-generated",
        "Part of #7",
        f"| {total} | 0 | {total} |",
        "| frontend | passed | drafted",
        "Not run:",
    ):
        assert text in pull["body"]
    assert pull["html_url"] in comment["body"] and "`com.example.Secret`: not tried" in comment["body"]
    assert f"outcome=published\nbranch={BRANCH}\npull-request-url={pull['html_url']}" in Path("outputs").read_text()
    assert "AI-generated" in Path("summary").read_text()

    git(tmp_path, "clone", "--branch", BRANCH, github.bare, "review")
    changed = git("review", "diff", "--name-only", "origin/trunk").split("\n")
    assert all(path.startswith("deploy/my ops/") and "/build/" not in path for path in changed)
    assert run_json(tmp_path, "verify", "review/deploy/my ops")["ops"][0]["state"] == "fully_enabled"

    before = github.branches, github.writes
    shutil.copytree("opwright_bundle", "bundle")
    assert publish(source, into[1])["outcome"] == run(source, into=into[1])["outcome"] == "ignored"
    assert (github.branches, github.writes) == before

    # A later request builds on the branch, and the pull request still tells who wrote what.
    again = event(comment="/opwright enable relu")
    later = run(again, into=into[1])
    assert [op["op"] for op in later["ops"]] == ["Relu", "SwiGLU"] and not later["files"]
    assert later["ops"][1]["stages"]["frontend"]["author"] == "draft"
    publish(again, into[1])
    assert (github.branches, len(github.pulls), len(github.comments)) == (before[0], 1, 1)
    assert "`Relu` already works" in comment["body"] and pull["html_url"] in comment["body"]


@pytest.mark.parametrize(
    ("fields", "answer"),
    [
        ({"body": LOG.format("Relu-14")}, "`Relu` already works"),
        ({"title": "Relu gives wrong results"}, "`Relu`: not reproduced"),
        ({"title": "[PDPD FE] Support pool3d", "body": "No creator found for pool3d node."}, "is not a framework"),
        ({"title": "Cannot convert someone/tiny-net"}, "names no operator"),
        ({"title": "Typo in the README"}, "nothing was run"),
        ({"body": LOG.format(", ".join(f"Op{n}" for n in range(30)))}, "20 is the limit"),
        ({"comment": "/opwright enable Rellu"}, "Did you mean Relu"),
        ({"comment": "/opwright enable event-0.json"}, "op names only"),
        ({"comment": "/opwright enable Relu --max-tokens 9"}, "cannot be part of a request"),
        ({"comment": "/opwright dance"}, "The command is"),
        ({"body": LOG.format("Det"), "comment": "/opwright enable Relu\r\nThanks, Det can wait"}, "`Relu` already"),
    ],
)
def test_what_needs_no_code_gets_one_short_comment(github, fields, answer):
    source = event(**fields)
    run(source)
    publish(source)
    (comment,) = github.comments
    assert answer in comment["body"] and len(comment["body"]) < 700
    assert not github.pulls and list(github.branches) == ["trunk"]


def test_a_framework_whose_extra_is_absent_gets_its_install_line(github, monkeypatch):
    monkeypatch.setattr("opwright.tools.extras.find_spec", lambda _: None)
    source = event(body=LOG.format("aten::lgamma"))
    run(source)
    publish(source)
    assert "not tried" in github.comments[0]["body"] and "opwright[torch]" in github.comments[0]["body"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fields", "op"),
    [
        ({"body": LOG.format("aten::lgamma")}, "aten::lgamma"),
        ({"title": "[TF FE] Support MatrixDiagV3"}, "MatrixDiagV3"),
    ],
)
def test_an_op_of_another_framework_becomes_a_pull_request(github, fields, op):
    pytest.importorskip("torch" if "::" in op else "tensorflow")
    source = event(**fields)
    run(source)
    publish(source)
    assert f"`{op}`: `fully_enabled`" in github.comments[0]["body"] and len(github.pulls) == 1


@pytest.mark.parametrize(
    "fields",
    [
        {"sender": "visitor"},
        {"sender": "stranger", "comment": "/opwright enable Det"},
        {"sender": "helper[bot]"},
        {"action": "opened"},
        {"label": {"name": "bug"}},
        {"comment": "> /opwright enable Det"},
        {"comment": "/opwrights enable Det"},
        {"comment": "/opwright enable Det", "action": "edited"},
        {"issue": {"number": 7, "title": "Det", "pull_request": {"url": "x"}}},
    ],
)
def test_other_people_and_events_start_nothing(github, ready, fields):
    github.permissions["helper[bot]"] = "admin"
    source = event(**fields)
    assert publish(source)["outcome"] == run(source)["outcome"] == "ignored"
    assert not github.writes and list(github.branches) == ["trunk"] and not Path("bundle/bundle.json").exists()


def test_a_url_and_a_dispatch_fetch_the_issue(github, monkeypatch):
    github.issue["title"] = "Support com.microsoft.Absent"
    assert run(f"{github.url}/acme/ops/issues/7#top")["triage"]["ops"] == ["com.microsoft.Absent"]
    payload = {"repository": {"full_name": "acme/ops"}, "sender": user("maintainer"), "inputs": {"issue": "7"}}
    Path("dispatch.json").write_text(json.dumps(payload))
    outcomes = []
    for run_id in "112":
        monkeypatch.setenv("GITHUB_RUN_ID", run_id)
        outcomes.append(publish("dispatch.json")["outcome"])
    assert outcomes == ["published", "ignored", "published"] and len(github.comments) == 1
    assert run("dispatch.json")["outcome"] == "ignored"


def test_a_dry_run_needs_no_token_and_sends_nothing(github, monkeypatch, capsys):
    monkeypatch.delenv("GITHUB_TOKEN")
    assert run(event(body=LOG.format("Relu")), dry_run=True)["outcome"] == "dry-run"
    assert not github.calls and not Path("bundle").exists()
    bundle(speed=Speed(elements=10, stock_ms=2, kernel_ms=0.5)).write(Path("bundle"))
    publish_step(event(), "opwright", Path("ops"), Path("bundle"), True)
    shown = capsys.readouterr().out
    assert all(text in shown for text in ("already works", "Closes #7", "0.5 ms", BRANCH, "ops/det/translator.cpp"))
    assert not github.calls


def test_bad_input_names_its_cause(github, ready, monkeypatch):
    Path("list.json").write_text("[]")
    Path("text.json").write_text("hello")
    for source, cause in {
        "absent.json": "cannot be read",
        "list.json": "is no issues",
        "text.json": "not JSON",
        event(repository={"full_name": "../x"}): "no valid repository",
        event(issue={"number": 8, "title": "x"}): "another issue",
        f"{github.url}/acme/ops/pull/7": "not an issue's URL",
        f"{github.url.replace('127.0.0.1', 'localhost')}/acme/ops/issues/7": "set GITHUB_API_URL",
    }.items():
        with pytest.raises(RequestError, match=cause):
            publish(source)
    for folder in ("../ops", "/ops", ".github/workflows"):
        with pytest.raises(RequestError, match="--into"):
            publish(ready, folder)
    assert not github.calls
    with pytest.raises(Blocked, match=r"HTTP 404.*issue's number"):
        run(f"{github.url}/acme/ops/issues/8")
    monkeypatch.setenv("GITHUB_TOKEN", "expired")
    with pytest.raises(Blocked, match=r"HTTP 401.*GITHUB_TOKEN"):
        run(ready)


@pytest.mark.parametrize("path", ["../README.md", "/README.md", ".github/workflows/x.yml", "ops/.git/config", ""])
def test_a_bundle_cannot_write_outside_the_workspace(github, ready, path):
    bundle().model_copy(update={"files": {path: "x"}}).write(Path("bundle"))
    with pytest.raises(RequestError, match="not a plain relative path"):
        publish(ready, ".")


@pytest.mark.parametrize("token", [WRITE, PERSONAL])
def test_the_status_comment_is_found_on_a_later_page_and_cannot_be_forged(github, ready, monkeypatch, token):
    monkeypatch.setenv("GITHUB_TOKEN", token)
    for _ in range(120):
        github.add_comment("me too", user("visitor"))
    publish(ready)
    ours = github.comments[-1]
    ours["user"], author = user("visitor"), ours["user"]
    assert publish(ready)["outcome"] == "published" and github.comments[-1]["user"] == author
    forged = ours["body"]
    publish(event(comment="/opwright enable"))
    assert len(github.comments) == 122 and ours["body"] == forged != github.comments[-1]["body"]
    assert publish(ready)["outcome"] == "ignored"  # the older event is still remembered


def test_concurrent_deliveries_make_no_duplicate(github, ready, tmp_path):
    bundle({"ops/det/translator.cpp": "// other\n"}).write(Path("other"))
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(lambda name: run_json(tmp_path, "publish", ready, "--bundle", name), ["bundle", "other", "bundle"])
        )
    assert len(github.pulls) == len(github.comments) == 1
    assert git(github.bare, "rev-list", "--count", f"trunk..{BRANCH}") == "1"


def test_a_rival_between_the_look_and_the_write_makes_no_duplicate(github, ready):
    github.before["POST pulls"] = lambda: github.add_pull(head=BRANCH) and None
    github.before["POST comments"] = lambda: github.add_comment("<!-- opwright status: -->\nold") and None
    publish(ready)
    (pull,), (comment,) = github.pulls, github.comments
    assert pull["html_url"] in comment["body"]


def test_a_persons_commit_is_never_overwritten(github, ready):
    github.before["PUSH"] = lambda: github.commit(BRANCH, "NOTES.md", "mine")
    publish(ready)
    assert git(github.bare, "show", f"{BRANCH}:NOTES.md") == "mine"
    github.commit(BRANCH, "opwright_ops/ops/det/translator.cpp", "// by hand")
    assert "changed in the repository" in publish(event(comment="/opwright enable"))["error"]
    assert git(github.bare, "show", f"{BRANCH}:opwright_ops/ops/det/translator.cpp") == "// by hand"


def test_new_files_update_the_one_pull_request(github, ready):
    publish(ready)
    second = bundle({"ops/det/translator.cpp": None, "ops/det/expansion.json": "{}"}, limits=["only small ones"])
    second.base = git(github.bare, "rev-parse", f"{BRANCH}:opwright_ops")
    second.write(Path("bundle"))
    publish(event(comment="/opwright enable"))
    assert ["only small ones" in pull["body"] for pull in github.pulls] == [True]
    assert git(github.bare, "ls-tree", "--name-only", f"{BRANCH}:opwright_ops/ops/det") == "expansion.json"


@pytest.mark.parametrize(
    ("status", "message"),
    [(403, "GitHub Actions is not permitted to create pull requests"), (422, "Draft pull requests are not supported")],
)
def test_a_refused_pull_request_is_explained_and_can_be_retried(github, ready, status, message):
    github.before["POST pulls"] = lambda: (status, {"message": message})
    assert f"HTTP {status}: {message}" in publish(ready)["error"] and message in github.comments[0]["body"]
    assert publish(ready)["pull_request_url"] in github.comments[0]["body"]
    assert len(github.comments) == 1 and git(github.bare, "rev-list", "--count", f"trunk..{BRANCH}") == "1"


@pytest.mark.parametrize(
    ("status", "message", "headers", "wait"),
    [
        (403, "API rate limit exceeded for installation", {"X-RateLimit-Reset": 300}, 300),
        (429, "API rate limit exceeded for installation", {"X-RateLimit-Reset": 300}, 300),
        (429, "You have exceeded a secondary rate limit.", {"Retry-After": 17}, 17),
        (403, "You have exceeded a secondary rate limit.", {}, 60),
    ],
)
def test_a_rate_limit_is_waited_out(github, ready, monkeypatch, status, message, headers, wait):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    headers = {name: value + int(time.time()) * ("Reset" in name) for name, value in headers.items()}
    github.before["POST comments"] = lambda: (status, {"message": message}, headers)
    publish(ready)
    assert len(github.comments) == 1 and wait * 0.8 <= max(waits) <= wait + 1


def test_a_long_rate_limit_stops_the_step(github, ready):
    reset = {"X-RateLimit-Reset": int(time.time()) + 3000}
    github.before["GET permission"] = lambda: (403, {"message": "API rate limit exceeded"}, reset)
    with pytest.raises(Blocked, match=r"rate limit.*later"):
        publish(ready)


def test_a_huge_report_is_cut_to_fit(github, ready):
    bundle(limits=["限" * 400] * 500).write(Path("bundle"))
    publish(ready)
    assert github.pulls[0]["body"].endswith(pages.CUT) and "AI-generated" in github.pulls[0]["body"]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.sampled_from(["@victim", "`", "``", "\n", "\r", "|", "\\", "<img>", "[a](b)", "#1", " "])).map("".join)
)
def test_quoted_text_stays_inside_a_code_span(text):
    hostile = bundle(reason=text, limits=[text]).model_copy(update={"not_run": {text: text}, "proposed": ["Det", text]})
    hostile.ops[0].stages["gpu"] = StageReport(result="failed", reason=text, device=text)
    for page in (pages.comment(hostile, error=text), pages.pull_request(hostile), pages.title(hostile)):
        blocks = MarkdownIt().enable("table").parse(page)
        tokens = [token for block in blocks for token in block.children or [block] if token.type != "code_inline"]
        assert not any(token.type.startswith(("html", "link", "image")) or "@" in token.content for token in tokens)


def test_only_the_publish_job_can_write_and_no_script_holds_an_expression():
    workflow, action = (yaml.safe_load((ROOT / name).read_text()) for name in ("examples/opwright.yml", "action.yml"))
    assert workflow["permissions"] == {} and set(workflow["jobs"]["run"]["permissions"].values()) == {"read"}
    assert "secrets" not in json.dumps(workflow["jobs"]["publish"])
    steps = [*action["runs"]["steps"], *(step for job in workflow["jobs"].values() for step in job["steps"])]
    assert not any("${{" in step.get("run", "") for step in steps)


def test_the_actions_script_runs_both_steps(github, tmp_path):
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    (step,) = action["runs"]["steps"]
    launcher = tmp_path / "action/bin/opwright"  # the real one would install a second copy
    launcher.parent.mkdir(parents=True)
    launcher.write_text(f"#!{COMMAND[0]}\n{COMMAND[2]}")
    launcher.chmod(0o755)
    source = event("Support com.microsoft.Absent $(touch pwned)")

    def perform(name, token):
        inputs = {key: each.get("default") for key, each in action["inputs"].items()} | {"step": name, "token": token}
        env = {key: inputs[value.split()[1].removeprefix("inputs.")] for key, value in step["env"].items()}
        env |= {"GITHUB_ACTION_PATH": "action", "GITHUB_EVENT_PATH": source, "GITHUB_OUTPUT": f"{name}-{token}"}
        return subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], env=os.environ | env).returncode

    assert perform("run", "expired") != 0
    assert perform("run", READ) == perform("publish", WRITE) == 0
    assert Path(f"run-{READ}").read_text() == "outcome=bundled\n"
    assert "com.microsoft.Absent" in github.comments[0]["body"] and not Path("pwned").exists()


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_workflow_passes_actionlint_against_the_action(tmp_path):
    git(tmp_path, "init")
    shutil.copy(ROOT / "action.yml", tmp_path)
    workflow = tmp_path / ".github/workflows/opwright.yml"
    workflow.parent.mkdir(parents=True)
    workflow.write_text((ROOT / "examples/opwright.yml").read_text().replace("OWNER/opwright@COMMIT", "./"))
    checked = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout
