"""The scripts in bin/, with a real venv and pip, on a stand-in project that installs offline in a second."""

import os
import platform
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from opwright.tools import extras
from opwright.tools.errors import Blocked

BIN = Path(__file__).parent.parent / "bin"
PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
# Builds a wheel whose commands print how they were called. Files in the project make it hang or fail.
BACKEND = """
import pathlib, time, zipfile

TOOL = '''
import os, sys
def main():
    name = os.path.basename(sys.argv[0])
    print(name, sys.argv[1:], os.getcwd(), sys.stdin.read())
    return 3 if name == os.environ.get("FAILING") else 0
'''

def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    with open("builds", "a") as log:
        log.write("x")
    while pathlib.Path("hang").exists():
        time.sleep(0.05)
    needs = "Requires-Dist: absent; extra == 'opencl'\\n" if pathlib.Path("no-runtime").exists() else ""
    files = {
        "METADATA": "Metadata-Version: 2.1\\nName: standin\\nVersion: 1\\n"
        "Provides-Extra: dask\\nProvides-Extra: dev\\nProvides-Extra: opencl\\n" + needs,
        "WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
        "entry_points.txt": "[console_scripts]\\n"
        + "".join(f"{name} = standin:main\\n" for name in ("opwright", "ruff", "mypy", "pytest")),
        "RECORD": "",
    }
    with zipfile.ZipFile(f"{wheel_directory}/standin-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("standin.py", TOOL)
        for name, text in files.items():
            wheel.writestr(f"standin-1.dist-info/{name}", text)
    return "standin-1-py3-none-any.whl"
"""
ENV = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "PIP_NO_INDEX": "1", "PIP_NO_CACHE_DIR": "1"}


@pytest.fixture
def clone(tmp_path):
    root = tmp_path / "my clone"
    shutil.copytree(BIN, root / "bin")
    (root / "pyproject.toml").write_text(PYPROJECT)
    (root / "backend.py").write_text(BACKEND)
    return root


def call(script, *arguments, cwd="/", stdin="", **env):
    return subprocess.run([script, *arguments], cwd=cwd, input=stdin, env=ENV | env, capture_output=True, text=True)


def builds(clone):
    return len((clone / "builds").read_text())


def test_sets_up_once_for_two_callers_and_again_when_pyproject_changes(clone, tmp_path):
    link = tmp_path / "link"
    link.symlink_to(clone / "bin/opwright")
    with ThreadPoolExecutor() as pool:
        for done in pool.map(lambda _: call(link, "status", "a b", cwd=tmp_path, stdin="piped"), range(2)):
            assert done.stdout == f"opwright ['status', 'a b'] {tmp_path} piped\n", done.stderr
    assert builds(clone) == 1

    again = call(link, "doctor", FAILING="opwright")
    assert (again.returncode, again.stderr, builds(clone)) == (3, "", 1)

    (clone / "pyproject.toml").write_text(PYPROJECT + "# changed\n")
    assert call(link, "doctor").returncode == 0
    assert builds(clone) == 2


def test_a_killed_install_is_retried(clone):
    (clone / "hang").touch()
    with subprocess.Popen([clone / "bin/opwright", "doctor"], env=ENV, start_new_session=True) as first:
        while not (clone / "builds").exists():
            assert first.poll() is None
            time.sleep(0.05)
        os.killpg(first.pid, signal.SIGKILL)
    (clone / "hang").unlink()
    half_installed = next(clone.glob(".venv/lib/*/site-packages")) / "numpy-2.dist-info"
    half_installed.mkdir()

    assert call(clone / "bin/opwright", "doctor").stdout.startswith("opwright ['doctor']")
    assert not half_installed.exists()


@pytest.mark.skipif(
    platform.machine() != "x86_64" or any(Path("/etc/OpenCL/vendors").glob("*.icd")),
    reason="the OpenCL extra is never installed on this machine",
)
def test_opencl_is_announced_and_installed_only_when_needed(clone):
    script = clone / "bin/opwright"
    for arguments in (["--help"], ["enable", "--help"], ["status", "enable"], ["doctor"], ["convert", "m.onnx"]):
        assert "OpenCL" not in call(script, *arguments).stderr
    assert call(script, "enable", "Det", OPWRIGHT_NO_OPENCL="1").stderr == ""

    (clone / "no-runtime").touch()
    chat = call(script)
    assert "going on without OpenCL" in chat.stderr
    assert (chat.returncode, chat.stdout) == (0, "opwright [] / \n")

    (clone / "no-runtime").unlink()
    notice, _ = call(script, "enable", "Det").stderr.split("installing opwright[opencl]")
    assert all(fact in notice for fact in ("GB", "License", "OPWRIGHT_NO_OPENCL=1"))
    assert call(script, "verify").stderr == ""


@pytest.mark.parametrize(
    ("python", "advice"),
    [
        ('[ "$1" = --version ] && echo Python 3.9.2', "3.11 or later is needed, and PATH has Python 3.9.2"),
        ('[ "$1" = -c ]', "apt-get install python3-venv"),
    ],
)
def test_an_unfit_python_gets_advice(clone, tmp_path, python, advice):
    for tool in ("bash", "flock", "readlink", "rm"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    (tmp_path / "python3").write_text(f"#!/bin/sh\n{python}\n")
    (tmp_path / "python3").chmod(0o755)
    done = call(clone / "bin/opwright", "--help", PATH=str(tmp_path))
    assert (done.returncode, done.stdout) == (1, "")
    assert advice in done.stderr


def test_the_checks_run_in_order_and_a_failure_stops_them(clone):
    script = clone / "bin/test"
    lines = call(script, "-k", "a b").stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["ruff", "ruff", "mypy", "pytest"]
    assert lines[-1] == f"pytest ['-n', '2', '--dist', 'loadgroup', '-m', 'not slow', '-k', 'a b'] {clone} "
    assert "pytest ['-n', '2', '--dist', 'loadgroup']" in call(script, "--slow").stdout

    failed = call(script, FAILING="mypy")
    assert failed.returncode == 3
    assert "pytest [" not in failed.stdout


def test_a_scheduler_brings_the_dask_extra(clone):
    call(clone / "bin/opwright", "eval", OPWRIGHT_NO_OPENCL="1")
    assert not (clone / ".venv/dask.stamp").exists()
    assert (
        "installing opwright[dask]"
        in call(clone / "bin/opwright", "eval", "--scheduler=here", OPWRIGHT_NO_OPENCL="1").stderr
    )


def test_an_extra_that_a_running_command_asks_for_is_installed(clone, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda _: (clone / ".venv/dask.stamp").exists())
    with pytest.raises(Blocked, match=r"-m pip install 'opwright\[dask\]'$"):
        extras.require("dask", "This")
    for name, value in (ENV | {"OPWRIGHT_INSTALLER": str(clone / "bin/opwright")}).items():
        monkeypatch.setenv(name, value)
    extras.require("dask", "This")
    assert builds(clone) == 1
