"""What a person sees: the report, the load lines and the progress."""

import os
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

import pytest
from opwright.interfaces.progress import Board, Lines, watch
from opwright.interfaces.render import load_lines, show_report
from opwright.interfaces.screen import Screen
from opwright.tools.report import STAGES, Cases, Event, OpReport, Progress, Report, Speed, StageReport
from rich.console import Console

HOSTILE = "[bold red]x[/] [/oops] :smile: \x1b[2J\x1b]0;title\x07 \x9b1m \r \u202e \udcff"


def shown(capsys: pytest.CaptureFixture[str], **fields: Any) -> str:
    skipped = dict.fromkeys(STAGES, StageReport(result="skipped", reason="not needed"))
    op = OpReport(op="Log1p", **fields | {"stages": skipped | fields.get("stages", {})})
    screen = Screen()
    screen.console.width = 80
    show_report(screen, Report(run="r", workspace="opwright_ops", ops=[op]))
    return capsys.readouterr().out


def test_the_report_gives_the_evidence_in_80_columns(capsys: pytest.CaptureFixture[str]) -> None:
    text = shown(
        capsys,
        state="fully_enabled",
        route="kernel",
        cases=Cases(passed=74, passed_before=3, framework_tests=2, coverage={"shapes": 9}),
        seed=41,
        works_with=["python", "library"],
        limits=["the CPU plugin computes f64 as f32, " * 5],
        notes=["your edit was kept"],
        speed=Speed(elements=4_000_000, stock_ms=9, kernel_ms=2),
        stages={
            "core": StageReport(result="passed", author="catalog"),
            "gpu": StageReport(result="passed", author="model", cases=12, device="Xeon", plugin_ran=False),
        },
    )
    for fact in (
        *("Log1p: fully_enabled", "74 of 74 pass (3 before)", "2 from the framework", "shapes 9", "seed 41"),
        *("from the catalog", "passed 12 cases, written by the model", ": not needed", "f64 as f32"),
        *("device: Xeon", "GPU plugin did not run", "4.5x faster", "your edit was kept"),
    ):
        assert fact in text
    assert max(map(len, text.splitlines())) <= 80
    assert text.splitlines()[-3:] == [
        "import openvino as ov, opwright_ops",
        'model = opwright_ops.convert_model("model.onnx")',
        "core = ov.Core(); core.add_extension(opwright_ops.LIBRARY)",
    ]


@pytest.mark.parametrize("state", ["scaffolded", "failed", "blocked"])
def test_what_does_not_work_is_never_shown_as_support(state: str, capsys: pytest.CaptureFixture[str]) -> None:
    text = shown(capsys, state=state, reason="the cause", cases=Cases(failed=7, failures=[f"f{n}" for n in range(7)]))
    assert "does NOT work" in text or "nothing is claimed" in text
    assert "the cause" in text and "0 of 7" in text and "f4" in text and "2 more" in text
    assert "import" not in text


def test_an_expansion_is_not_loaded_through_the_library(capsys: pytest.CaptureFixture[str]) -> None:
    text = shown(capsys, state="fully_enabled", route="expansion", works_with=["python"])
    assert "convert_model(" in text and "LIBRARY" not in text


def test_other_peoples_text_stays_text(capsys: pytest.CaptureFixture[str]) -> None:
    report = shown(capsys, state="failed", reason=HOSTILE, notes=[HOSTILE], cases=Cases(failures=[HOSTILE]))
    watch(lambda progress: progress(Event("Op", "cpu", "running", HOSTILE)))
    board = Board()
    board.update(Event("Op", "cpu", "failed", HOSTILE))
    Console(width=200).print(board)
    for text in (report, *capsys.readouterr()):
        assert "[bold red]x[/] [/oops] :smile:" in text
        assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize("into", ["ops", "far away/ops", "my-ops", "v1.2", "it's é", "json", "class", "numpy", "."])
def test_the_load_lines_load_that_folder(into: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    folder = Path(into)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "__init__.py").write_text("from .inner import convert_model")
    (folder / "inner.py").write_text("def convert_model(path): print('converted', path)")
    code = load_lines(folder, library=False)
    env = os.environ | {"OPENVINO_TELEMETRY_OPTOUT": "1"}
    # A folder named numpy in the current folder would break OpenVINO itself.
    flags = ["-P"] if into in ("json", "numpy") else []
    result = subprocess.run([sys.executable, *flags, "-c", code], capture_output=True, text=True, env=env)
    assert result.stdout == "converted model.onnx\n", result.stderr


def test_the_board_has_a_line_for_each_agent(capsys: pytest.CaptureFixture[str]) -> None:
    board = Board()
    board.update(Event("Log1p", "cpu", "running", "drafting"))
    board.update(Event("Log1p", "gpu", "running", "compiling " * 30))
    board.update(Event("Log1p", "cpu", "passed", "74 cases"))
    Console(width=80).print(board)
    cpu, gpu = capsys.readouterr().out.splitlines()
    assert cpu.startswith("✓ Log1p cpu 74 cases") and "Log1p gpu compiling" in gpu
    assert len(gpu) <= 80


def test_piped_progress_keeps_lines_whole_across_threads(capsys: pytest.CaptureFixture[str]) -> None:
    def work(progress: Progress) -> str:
        events = [Event("Op", f"agent{n}", "running", "two\nlines") for n in range(20)]
        threads = [threading.Thread(target=progress, args=(event,)) for event in events]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        return "result"

    assert watch(work) == "result"
    out, err = capsys.readouterr()
    assert not out
    assert sorted(err.splitlines()) == sorted(f"Op agent{n} running: two lines" for n in range(20))


def test_a_quiet_step_in_a_pipe_says_that_it_goes_on(monkeypatch, capsys):
    lines = Lines(Console(stderr=True))
    lines.update(Event("Det", "cpu", "running", "building"))
    lines.remind()
    assert "still at work" not in capsys.readouterr().err
    monkeypatch.setattr("opwright.interfaces.progress.QUIET_SECONDS", 0)
    lines.remind()
    assert "Det cpu running: still at work" in capsys.readouterr().err
