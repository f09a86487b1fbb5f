"""What every source checkout shares, on a checkout of ONNX that cannot be built: the owner's commands stand in."""

import random
import shlex
import shutil
from pathlib import Path

import pytest
from filelock import FileLock
from model_server import ModelServer, call, results, turn
from opwright import contribute
from opwright.evals.checkouts import make_checkout
from opwright.tools.errors import Blocked, RequestError
from opwright.tools.frameworks import framework
from opwright.tools.frameworks.onnx.definition import spec_from_definition
from opwright.tools.options import Options
from opwright.tools.targets import status_in
from opwright.tools.targets.checkout.counting import count_tests
from opwright.tools.targets.checkout.tree import Tree, matches, without_comments
from opwright.tools.workspace.cache import cache_dir, digest
from scripted import GIVE_UP, contents, git

RIPPLE = """<domain: "com.example", opset_import: ["" : 22], doc_string: "x + sin(ωx), @someone. Fixes #1 <b>.">
Ripple <rate: float = 2.0> (X) => (Y) {
    rate_f32 = Constant <value_float: float = @rate> ()
    r = CastLike (rate_f32, X)
    angle = Mul (r, X)
    wave = Sin (angle)
    Y = Add (X, wave)
}
"""


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    return make_checkout("onnx", tmp_path_factory.mktemp("pristine") / "onnx")


@pytest.fixture
def checkout(pristine, tmp_path):
    git(tmp_path, "clone", "--quiet", str(pristine), "my ônnx")
    return tmp_path / "my ônnx"


def enable(into, definition=RIPPLE, **options):
    spec = spec_from_definition(definition) if isinstance(definition, str) else definition
    (op,) = contribute.enable([spec], Options(into=into, **options), lambda _: None).ops
    return op


def verify(into):
    (op,) = contribute.verify(into, lambda _: None).ops
    return op


def test_an_op_gets_a_branch_and_is_blocked_without_a_build(checkout):
    (checkout / "onnx/helper.py").write_text("# the user's unfinished work\n")
    (checkout / "notes.txt").write_text("staged\n")
    git(checkout, "add", "notes.txt")

    def users():
        return contents(checkout), git(checkout, "status", "--porcelain=2", "--branch")

    before = users()
    op = enable(checkout)
    work, worktree = op.checkout, Path(op.checkout.worktree)
    assert (op.state, op.ok, work.validation.result) == ("blocked", False, "blocked")
    assert "opwright.build" in op.reason and "cmake" in work.validation.commands[0]
    assert {name: stage.result for name, stage in op.stages.items() if stage.result != "skipped"} == {"core": "blocked"}
    assert [part for part, present in work.parts.items() if not present] == ["docs"]
    assert status_in(worktree, "Ripple") == {"target": "onnx", "parts": work.parts}
    assert not any(status_in(checkout, "Ripple")["parts"].values())
    assert len(work.commits) == len(work.patches) == len([s for s in work.steps.values() if s.author == "draft"]) >= 3
    assert users() == before and not git(worktree, "status", "--porcelain")

    text = Path(work.pull_request).read_text(encoding="utf-8")
    ran, not_run = text.split("## What was not run")
    assert "AI agent" in text and "Not ready to merge" in ran and "- build" in not_run and "- build" not in ran
    assert "x + sin(ωx)" in text and "Ripple (opwright, generated)" not in text
    assert "@someone" not in text and "#1" not in text and " <b>" not in text

    output = contents(worktree.parent)
    again = enable(checkout)
    assert (again.checkout.commits, contents(worktree.parent)) == (work.commits, output)

    git(checkout, "reset", "--hard")
    git(checkout, "am", *work.patches)
    assert git(checkout, "rev-parse", "HEAD^{tree}") == git(worktree, "rev-parse", "HEAD^{tree}")

    with pytest.raises(RequestError, match="another definition"):
        enable(checkout, RIPPLE.replace("Sin", "Cos"))


@pytest.fixture(scope="module")
def complete(pristine, tmp_path_factory):
    """A branch that completes an op which the installed ONNX has, so that package can stand in for a build."""
    folder = tmp_path_factory.mktemp("complete") / "onnx"
    git(folder.parent, "clone", "--quiet", str(pristine), "onnx")
    git(folder, "rm", "--quiet", "onnx/reference/ops/op_swish.py")
    git(folder, "commit", "--quiet", "-m", "Lose a reference")
    op = enable(folder, framework("onnx").spec("Swish"))
    assert {name: step.author for name, step in op.checkout.steps.items()} == {
        "schema": "existing",
        "reference": "draft",
        "tests": "draft",
    }
    return folder


# With the tree's own package removed, `import onnx` finds the installed one.
SWISH_TESTS = "python -m pytest -q -p no:cacheprovider tests/python/shape_inference_test.py -k"


@pytest.mark.parametrize(
    ("build", "test", "state", "said"),
    [
        ("rm -r onnx", f"rm -r onnx; {SWISH_TESTS} swish", "fully_enabled", None),
        ("rm -r onnx", "echo '[==========] 0 tests from 0 test suites ran.'", "failed", "zero tests"),
        ("true", "echo '3 passed in 0.1s'", "blocked", "does not hold the change"),
        pytest.param("rm -r onnx", "true", "failed", "zero tests", marks=pytest.mark.slow),
        pytest.param("rm -r onnx", "echo '1 failed, 2 passed in 1s'", "failed", "tests failed", marks=pytest.mark.slow),
        pytest.param("echo 'x.cc:1: error: no'; false", "true", "failed", "error: no", marks=pytest.mark.slow),
        pytest.param("cat {checkout}/.git/config", "true", "failed", "build failed", marks=pytest.mark.slow),
    ],
)
def test_only_a_build_that_holds_the_change_and_tests_that_ran_pass(complete, build, test, state, said):
    git(complete, "config", "opwright.build", build.format(checkout=complete))
    git(complete, "config", "opwright.test", test)
    op = verify(complete)
    assert (op.state, op.ok) == (state, state == "fully_enabled"), op.reason
    assert said in op.reason if said else op.checkout.validation.tests == 3
    assert (op.stages["core"].result == "passed") == op.ok


def test_an_op_with_every_part_leaves_nothing_behind(checkout):
    op = enable(checkout, framework("onnx").spec("Relu"))
    assert (op.state, op.checkout.branch, op.checkout.validation.result) == ("already_supported", None, "blocked")
    assert [path.name for path in checkout.parent.iterdir()] == [checkout.name]
    assert "opwright" not in git(checkout, "branch")


@pytest.mark.slow
def test_verify_finds_a_doubled_registration_and_enable_keeps_uncommitted_edits(checkout):
    worktree = Path(enable(checkout).checkout.worktree)
    sets = worktree / "onnx/defs/operator_sets.h"
    line = next(line for line in sets.read_text().splitlines(True) if "fn(" in line and "Ripple" in line)
    sets.write_text(edited := sets.read_text().replace(line, line * 2))
    op = verify(worktree)
    assert op.state == "failed" and "lists it 2 times" in op.reason
    with pytest.raises(RequestError, match="not committed"):
        enable(checkout)
    assert sets.read_text() == edited


@pytest.mark.slow
def test_a_file_that_git_does_not_track_counts_for_verify_and_never_for_a_branch(checkout):
    work = enable(checkout).checkout
    worktree, node_tests = Path(work.worktree), "onnx/backend/test/case/node/ripple.py"
    git(worktree, "rm", "--quiet", "--cached", node_tests)
    git(worktree, "commit", "--quiet", "-m", "Forget a file")
    git(checkout, "config", "opwright.build", f"ls {node_tests}; false")
    op = verify(worktree)
    assert op.reason.endswith(f"\n{node_tests}") and not op.checkout.patches and "uncommitted" in op.notes[0]
    git(worktree, "add", "--intent-to-add", node_tests)
    assert verify(worktree).reason == op.reason

    git(worktree, "reset", "--quiet")
    (worktree / node_tests).write_text(mine := (worktree / node_tests).read_text() + "# mine\n")
    with pytest.raises(Blocked, match="in the way"):
        enable(checkout)
    (worktree / node_tests).rename(worktree / "notes.txt")
    assert len(enable(checkout).checkout.patches) == len(work.patches) + 2
    assert git(worktree, "status", "--porcelain").strip() == "?? notes.txt"
    assert (worktree / "notes.txt").read_text() == mine


@pytest.mark.slow
def test_a_run_says_that_it_waits_for_another(checkout):
    other, said = FileLock(cache_dir("locks") / digest([str(checkout.resolve())])), []
    other.acquire()

    def progress(event):
        said.append(event.text)
        other.release()

    contribute.enable([framework("onnx").spec("Relu")], Options(into=checkout), progress)
    assert "waiting for another run" in said[0]


@pytest.mark.slow
def test_a_deleted_worktree_comes_back_and_a_branch_in_use_is_left_alone(checkout):
    work = enable(checkout).checkout
    shutil.rmtree(Path(work.worktree).parent)
    assert enable(checkout).checkout.commits == work.commits
    git(checkout, "worktree", "remove", work.worktree)
    git(checkout, "switch", work.branch)
    with pytest.raises(RequestError, match="leaves alone"):
        enable(checkout)


@pytest.mark.slow
def test_a_moved_checkout_is_told_the_command_that_mends_it(checkout, tmp_path_factory):
    work = enable(checkout).checkout
    moved = checkout.parent.rename(tmp_path_factory.mktemp("elsewhere") / "a folder")
    worktree = moved / Path(work.worktree).relative_to(checkout.parent)
    for place in (moved / checkout.name, worktree):
        with pytest.raises(RequestError, match="worktree repair") as refusal:
            verify(place)
    git(moved / checkout.name, *shlex.split(str(refusal.value).partition(": git ")[2]))
    assert verify(worktree).checkout.commits == work.commits


@pytest.mark.slow
def test_a_build_reads_the_checkout_s_submodules_and_keeps_its_folder(checkout, tmp_path):
    git(tmp_path, "init", "--quiet", "library")
    (tmp_path / "library/answer").write_text("42")
    git(tmp_path / "library", "add", "answer")
    git(tmp_path / "library", "commit", "--quiet", "-m", "Answer")
    git(
        checkout,
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        "--quiet",
        str(tmp_path / "library"),
        "third/lib",
    )
    git(checkout, "commit", "--quiet", "-m", "Use a library")
    git(checkout, "config", "opwright.build", 'cat third/lib/answer >> "$BUILD/log"; cat "$BUILD/log"; false')
    assert enable(checkout).reason.endswith("\n42")
    assert verify(checkout).reason.endswith("\n4242")
    assert (checkout / "third/lib/answer").read_text() == "42"


@pytest.mark.slow
def test_files_keep_their_line_endings(checkout):
    for name in ("onnx/defs/operator_sets.h", "onnx/reference/ops/_op_list.py"):
        path = checkout / name
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    git(checkout, "commit", "--quiet", "-am", "Save on Windows")
    work = enable(checkout).checkout
    worktree = Path(work.worktree)
    saved = (worktree / "onnx/defs/operator_sets.h").read_bytes()
    assert saved.startswith(b"\xef\xbb\xbf") and saved.count(b"\n") == saved.count(b"\r\n") and b"Ripple" in saved
    assert git(worktree, "diff", "--numstat", "HEAD~2", "--", "onnx/reference/ops/_op_list.py")[:3] == "2\t0"
    git(checkout, "am", "--keep-cr", *work.patches)
    assert (checkout / "onnx/defs/operator_sets.h").read_bytes() == saved


@pytest.mark.slow
@pytest.mark.parametrize(("options", "state"), [({}, "scaffolded"), ({"scaffold": False}, "failed")])
def test_a_placeholder_is_the_default_where_nothing_passes(checkout, options, state):
    git(checkout, "rm", "--quiet", "onnx/reference/ops/op_hardmax.py")
    git(checkout, "commit", "--quiet", "-m", "Lose a reference")
    op = enable(checkout, framework("onnx").spec("Hardmax"), **options)
    assert (op.state, op.ok) == (state, False) and "needs a model" in op.reason
    assert (op.checkout.branch is None) == (state == "failed")
    assert enable(checkout, framework("onnx").spec("Hardmax"), **options).checkout.commits == op.checkout.commits


SWISH = """from __future__ import annotations

import numpy as np

from onnx.reference.op_run import OpRun


class Swish(OpRun):
    def _run(self, x, alpha=None):
        return ((x / (1 + np.exp(-{} * x.astype(np.float64)))).astype(x.dtype),)
"""


@pytest.mark.slow
def test_a_model_is_held_to_the_gate_and_its_repair_joins_its_commit(checkout, monkeypatch):
    path = "onnx/reference/ops/op_swish.py"
    git(checkout, "rm", "--quiet", path)
    git(checkout, "commit", "--quiet", "-m", "Lose a reference")
    git(checkout, "config", "opwright.build", f"grep -q mended {path}; rm -r onnx")
    git(checkout, "config", "opwright.test", f"rm -r onnx; {SWISH_TESTS} swish")
    done, answers = call("finish", outcome="done", summary="It passes."), {}

    def edit(name, old, new):
        return call("edit_file", path=f"tests/python/{name}", old=old, new=new)

    upgrade = '    def test_Swish(self):\n        self._test_op_upgrade("Swish", 24, [[2]], [[2]])\n\n'
    plays = {
        "reference": [
            call("write_file", path="onnx/helper.py", content=""),
            call("write_file", path=path, content=SWISH.format("1")) + done,
            call("write_file", path=path, content=SWISH.format("alpha")) + done,
        ],
        "tests": [
            edit("version_converter/automatic_upgrade_test.py", "    def test_Relu", f"{upgrade}    def test_Relu")
            + edit("shape_inference_test.py", "def test_relu(self)", 'def test_swish(self, op="Swish")')
            + done,
            edit("shape_inference_test.py", "    def test_swish", "    def test_relu(self): ...\n\n    def test_swish")
            + done,
        ],
        "repair": [call("write_file", path=path, content=SWISH.format("alpha") + "\n\n# mended\n") + done],
    }

    def script(request):
        step = request["messages"][1]["content"].split('"')[1]
        if turn(request):
            answers[step, turn(request)] = results(request)[-1]
        return plays[step][turn(request)] if turn(request) < len(plays[step]) else GIVE_UP

    with ModelServer(script) as server:
        server.configure(monkeypatch)
        op = enable(checkout, framework("onnx").spec("Swish"), model="scripted", drafts=False)
    assert "not yours to write" in answers["reference", 1]
    assert "the definition gives" in answers["reference", 2]
    assert "has lost 1 of the tests" in answers["tests", 1]
    assert (op.state, op.stages["core"].author, len(op.checkout.commits)) == ("fully_enabled", "model", 2), op.reason
    assert "mended" in Path(op.checkout.patches[0]).read_text()
    assert "written by the model scripted" in Path(op.checkout.pull_request).read_text()


def test_a_folder_that_git_does_not_track_is_refused_with_the_fix(tmp_path):
    (tmp_path / "onnx/defs").mkdir(parents=True)
    assert not any(status_in(tmp_path, "Relu")["parts"].values())
    with pytest.raises(RequestError, match="git init"):
        enable(tmp_path)


@pytest.mark.parametrize(
    ("output", "count"),
    [
        ("\x1b[32m\x1b[1m7 passed\x1b[0m, 2 skipped, 90 deselected\x1b[0m in 1.20s\x1b[0m", (7, 0, False)),
        ("==== 1 failed, 2 passed, 1 error in 63.00s (0:01:03) ====", (2, 1, False)),
        ("4 passed in 1s\n12 deselected in 0.2s", (4, 0, True)),
        ("3 skipped in 0.1s", (0, 0, False)),
        (
            "[==========] 5 tests from 1 test suite ran.\r\n[  PASSED  ] 4 tests.\r\n[  FAILED  ] 1 test, listed",
            (4, 1, False),
        ),
        ("100% tests passed, 0 tests failed out of 12", (12, 0, False)),
        ("Total Discovered Tests: 9\n  Unsupported: 2 (22%)\n  Passed     : 7 (78%)", (7, 0, False)),
        ("Ran 5 tests in 0.1s\n\nOK (skipped=5)", (0, 0, False)),
        ("the build passed 3 checks", (0, 0, False)),
    ],
)
def test_tests_are_counted_as_each_runner_prints_them(output, count):
    assert count_tests(output) == count


def test_blanking_comments_keeps_code_strings_and_offsets():
    code = ["f(1);", '"a // b"', 'R"X(/* )" )X"', "'\"'", "x = 1'000;", "\n"]
    comments = ["// gone\n", "/* gone\n gone */", "\n#if 0\ngone\n#endif\n"]
    for seed in range(200):
        pieces = random.Random(seed).choices(code + comments, k=8)
        text = " ".join(pieces)
        left = without_comments(text, ".cc")
        assert len(left) == len(text) and "gone" not in left
        assert left.split() == " ".join(piece for piece in pieces if piece in code).split()


def test_a_tree_shows_its_edits_and_hides_what_it_lacks(tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "a/b/old.cc").write_text("Old")
    (tmp_path / "a/gone.cc").write_text("Gone")
    tree = Tree(tmp_path, {"a/new.cc": "// Old\nNew"}, {"a/gone.cc"})
    assert tree.glob("a/**/*.cc") == ["a/b/old.cc", "a/new.cc"]
    assert tree.find(r"\bOld\b", "a/**/*.cc") == ["a/b/old.cc"] and tree.read("a/gone.cc") == ""
    assert not matches("a/b/old.cc", "a/*.cc")
