"""What an earlier version stored opens whole."""

import json
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import git
import pytest
from opwright import orchestrator
from opwright.agents.run import Run
from opwright.tools.frameworks import framework
from opwright.tools.options import Options
from opwright.tools.targets import open_target
from opwright.tools.targets.extension import layout
from opwright.tools.workspace.cache import cache_dir

FORMAT_1 = "357459d"  # the commit that released it
NEW = layout.skeleton()


@pytest.fixture
def older(tmp_path, monkeypatch):
    """A workspace whose README had another first line, and which held a file that is gone now."""
    old = {**NEW, "README.md": NEW["README.md"].replace("# OpenVINO operators", "# Old"), "testing/gone.py": "\n"}
    del old["pytorch/traits.py"]
    with monkeypatch.context() as patch:
        patch.setattr(layout, "skeleton", lambda: old)
        open_target(tmp_path / "ops").create()
    return tmp_path / "ops"


def test_files_that_were_not_edited_are_replaced(older):
    assert len(open_target(older).refresh()) == 1
    assert all((older / name).read_text() == text for name, text in NEW.items())
    assert not (older / "testing/gone.py").exists()
    assert not git.Repo(older).is_dirty(untracked_files=True)
    assert open_target(older).refresh() == []


def test_what_only_reads_a_workspace_builds_on_this_version_s_files_and_the_owner_s(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(layout, "skeleton", lambda: {**NEW, "expansion.py": "old\n"})
        open_target(tmp_path).create()
    (tmp_path / "rewrites.py").write_text("ours\n")
    package = open_target(tmp_path).as_built()
    assert (package["expansion.py"].decode(), package["rewrites.py"]) == (NEW["expansion.py"], b"ours\n")
    assert (tmp_path / "expansion.py").read_text() == "old\n"


def test_a_second_workspace_loads_its_own_modules(tmp_path):
    for name in ("first", "second"):
        open_target(tmp_path / name).create()
        package = open_target(tmp_path / name).load()
        assert Path(import_module(".known_sizes", package.__name__).__file__).parent.name == name


def test_a_shared_file_that_its_owner_deleted_comes_back(older):
    (older / "pytest.ini").unlink()
    open_target(older).refresh()
    assert (older / "pytest.ini").read_text() == NEW["pytest.ini"]


def test_an_edit_is_merged(older):
    (older / "README.md").write_text((older / "README.md").read_text() + "\nOur own words.\n")
    assert "merged" in open_target(older).refresh()[1]
    assert (older / "README.md").read_text() == NEW["README.md"] + "\nOur own words.\n"


def test_an_edit_that_cannot_be_merged_is_kept_beside_the_new_file(older):
    (older / "README.md").write_text(ours := (older / "README.md").read_text().replace("# Old", "# Ours"))
    assert "README.md.orig" in open_target(older).refresh()[1]
    assert (older / "README.md.orig").read_text() == ours


def test_an_interrupted_run_of_format_1_is_taken_up(tmp_path):
    specs, options = [framework("onnx").spec("Relu")], Options(into=tmp_path / "ops")
    folder = cache_dir("unfinished", f"named-after-other-fields-{tmp_path.name}")
    request = {"specs": [specs[0].model_dump()], "options": options.model_dump(mode="json")}
    (folder / "request.json").write_text(json.dumps(request))
    (folder / "relu.report").write_text("kept")
    with Run.open(*Run.interrupted(options.into), print) as run:
        assert (run.folder / "relu.report").read_text() == "kept"
    assert not folder.exists()


@pytest.mark.slow
def test_a_workspace_that_the_first_release_wrote_still_passes(tmp_path):
    subprocess.run(["git", "clone", "-q", Path(__file__).parents[1], tmp_path / "opwright"], check=True)
    if subprocess.run(["git", "-C", tmp_path / "opwright", "checkout", "-q", FORMAT_1]).returncode:
        pytest.skip("this clone lacks the project's history")
    command = [sys.executable, "-c", "from opwright.interfaces.cli import main; main()", "enable", "--stages", "all"]
    for op in ("Log1p", "CumProd"):
        subprocess.run([*command, op], cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)}, check=False)
    assert json.loads((tmp_path / "opwright_ops/manifest.json").read_bytes())["format"] == 1
    report = orchestrator.verify(tmp_path / "opwright_ops", print)
    assert [(op.op, op.state) for op in report.ops] == [("CumProd", "fully_enabled"), ("Log1p", "fully_enabled")]
