"""A report in words: the state, the evidence, and how to load the result."""

import json
import keyword
import re
import sys
from collections import defaultdict
from importlib.machinery import PathFinder
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..tools.report import Cases, Contribution, ModelReport, OpReport, Report, Speed, StageReport, State
from .render_acceleration import show_acceleration
from .screen import Screen

if TYPE_CHECKING:
    from ..evals.conformance import Conformance

COLOURS = {"passed": "green", "failed": "red", "skipped": "dim", "blocked": "yellow"}
MEANINGS: dict[State, str] = {
    "already_supported": "It already works in stock OpenVINO, so nothing was written.",
    "fully_enabled": "Every case passes.",
    "partially_repaired": "More cases pass than before, but some still fail.",
    "scaffolded": "It does NOT work yet: a placeholder stops conversion with a clear message.",
    "blocked": "The check could not run, so nothing is claimed.",
    "failed": "It does NOT work: nothing passed the gate.",
}
IN_A_CHECKOUT: dict[State, str] = MEANINGS | {
    "already_supported": "The checkout has every part of it, so nothing was written, built or tested.",
    "fully_enabled": "The branch builds, and the project's tests pass.",
    "blocked": "It has NOT been validated: the project's build and tests did not all run.",
    "scaffolded": "It does NOT work yet: the branch holds a placeholder.",
    "failed": "It does NOT work: a step or the project's tests failed.",
}
MODEL_RESULTS = {
    "passed": "it converts, and its saved IR gives the reference's outputs",
    "failed": "it does NOT run right",
    "blocked": "it converts and runs, but its outputs could not be checked",
}
AUTHORS = {
    "draft": "drafted",
    "catalog": "from the catalog",
    "model": "written by the model",
    "existing": "existing code",
}
FAILURES_SHOWN = 5
MOST_IN_FULL = 12  # ops in one report


def show_report(screen: Screen, report: Report) -> None:
    if len(report.ops) > MOST_IN_FULL and not report.ops[0].checkout:
        _show_overview(screen, report.ops)
    else:
        for op in report.ops:
            screen.say()
            show_op(screen, op)
    if report.model:
        _show_model(screen, report.model)
    elif not report.ops:
        screen.say(f"{report.workspace} holds no ops, so nothing was checked.")
    usage = report.usage
    cost = (
        f"{_count(usage.model_calls, 'model call')}, {usage.tokens:,} tokens" if usage.model_calls else "no model calls"
    )
    screen.say()
    screen.say(f"{usage.seconds:.1f} s, {cost}.", "dim")
    if report.transcript:
        screen.verbatim(f"Transcript: {report.transcript}", "dim")
    usable = [op for op in report.ops if op.state in ("fully_enabled", "partially_repaired") and not op.checkout]
    model = report.model if report.model and report.model.with_workspace and report.model.result == "passed" else None
    if report.model and report.model.result == "failed":
        if left := [op.op for op in report.ops if not op.ok]:
            screen.say(f"The model still needs {', '.join(left)}. The workspace keeps what passed.", "bold")
    elif report.model and report.model.command:
        screen.say("Convert it:", "bold")
        screen.verbatim(report.model.command)
    elif usable or model:
        library = any("library" in op.works_with for op in usable) if usable else _has_ops(report)
        screen.say("Load the result:", "bold")
        fuse = bool(model and model.acceleration and model.acceleration.timings)
        library = library or (fuse and _has_ops(report))
        screen.verbatim(load_lines(Path(report.workspace), library, model.path if model else "model.onnx", fuse))


def _has_ops(report: Report) -> bool:
    return Path(report.workspace, "ops").is_dir()


def _show_model(screen: Screen, model: ModelReport) -> None:
    screen.say()
    in_parts = model.result == "passed" and model.judged_by == "subgraphs"
    headline = "it runs, and its ops are right when judged by subgraph" if in_parts else MODEL_RESULTS[model.result]
    screen.say(f"{model.path}: {headline}", f"bold {COLOURS[model.result]}")
    if model.reason:
        screen.row("reason", model.reason)
    if model.reference:
        screen.row("reference", f"{model.reference}, on {model.inputs} inputs")
    if model.strategy:
        screen.row("strategy", model.strategy)
    for cut in model.cuts[:FAILURES_SHOWN] if model.result == "failed" else ():
        screen.row("cut out", cut)
    if model.acceleration:
        show_acceleration(screen, model.acceleration)


def _show_overview(screen: Screen, ops: list[OpReport]) -> None:
    """Those that work by name alone, then what is left and why."""
    done = [op for op in ops if op.ok]
    for route in dict.fromkeys(op.route for op in done):
        names = [op.op for op in done if op.route == route]
        screen.say()
        screen.say(f"Every case passes, by the {route} route: {_count(len(names), 'op')}", "bold green")
        screen.say(", ".join(names))
    if left := [op for op in ops if not op.ok]:
        screen.say()
        screen.say(f"Left: {_count(len(left), 'op')}. --json gives each op's cases and limits.", "bold yellow")
    for op in left:
        screen.say(f"{op.op}: {op.state}, {op.cases.passed} of {op.cases.passed + op.cases.failed} cases pass")
        screen.row("why", (op.reason or "a stage that was asked for did not pass")[:300], "dim")


def show_status(screen: Screen, op: str, status: dict[str, Any]) -> None:
    kind = "workspace" if status["target"] == "extension" else "checkout"
    screen.say(f"{op}: its parts in this {status['target']} {kind}", "bold")
    if state := status.get("state"):
        screen.row("recorded", f"{state}, by the run that wrote them; verify checks them now")
    width = max(map(len, status["parts"]), default=0)
    for part, present in status["parts"].items():
        screen.row(part.ljust(width), "present" if present else "absent", "green" if present else "dim")


def show_conformance(screen: Screen, counted: "Conformance") -> None:
    screen.say(f"Of {counted.tests:,} tests:", "bold")
    for name, score in counted.scores.items():
        screen.say(f"  {name}: {len(score.passed):,} pass, {len(score.wrong)} are silently wrong")
    for source, tests in counted.gained.items():
        screen.row("gained", f"{tests}: {source}")
    screen.row("regressed", ", ".join(counted.regressions) or "none")
    screen.row("now wrong", ", ".join(counted.newly_wrong) or "none")


def describe_stage(stage: StageReport) -> str:
    words = [f"passed {_count(stage.cases, 'case')}" if stage.result == "passed" and stage.cases else stage.result]
    if stage.author:
        words.append(AUTHORS[stage.author])
    text = ", ".join(words) + (f": {stage.reason}" if stage.reason else "")
    if stage.device:
        plugin = "ran" if stage.plugin_ran else "did not run"
        text += f"\nOpenCL device: {stage.device}\nOpenVINO's GPU plugin {plugin}"
        text += "".join(f"\n{check.name} {check.result}: {check.detail}" for check in stage.checks or ())
        text += f"\n{stage.times}" if stage.times else ""
    return text


def load_lines(workspace: Path, library: bool, model: str = "model.onnx", fuse: bool = False) -> str:
    """Python that loads the workspace when run from the current folder."""
    folder = workspace.resolve()
    if _importable(folder):
        name, lines = folder.name, [f"import openvino as ov, {folder.name}"]
        if folder.parent != Path.cwd():
            lines.insert(0, f"import sys; sys.path.append({str(folder.parent)!r})")
    else:
        name = "ops"
        lines = [
            "import importlib.util as util, sys, openvino as ov",
            f"spec = util.spec_from_file_location('opwright_ops', {str(folder / '__init__.py')!r})",
            "ops = sys.modules[spec.name] = util.module_from_spec(spec)",
            "spec.loader.exec_module(ops)",
        ]
    lines.append(f"model = {name}.convert_model({json.dumps(model, ensure_ascii=False)}{', fuse=True' * fuse})")
    lines.append(f"core = ov.Core(); core.add_extension({name}.LIBRARY)" if library else "core = ov.Core()")
    return "\n".join(lines)


def _importable(folder: Path) -> bool:
    """Whether `import NAME` finds this folder, and not a module of the same name."""
    name = folder.name
    if not name.isidentifier() or keyword.iskeyword(name) or name in {*sys.stdlib_module_names, "ov", "model", "core"}:
        return False
    rival = PathFinder.find_spec(name)
    return rival is None or rival.origin in (None, str(folder / "__init__.py"))


def show_op(screen: Screen, op: OpReport, every_stage: bool = False) -> None:
    colour = "green" if op.ok else "red" if op.state == "failed" else "yellow"
    screen.say(f"{op.op}: {op.state}" + (f" ({op.route} route)" if op.route else ""), f"bold {colour}")
    screen.say((IN_A_CHECKOUT if op.checkout else MEANINGS)[op.state])
    if op.reason:
        screen.row("reason", op.reason, "" if op.ok else colour)
    _show_cases(screen, op.cases, op.seed)
    # Five lines of "skipped" say nothing about an op that needed no work.
    if op.checkout:
        _show_contribution(screen, op.op, op.checkout)
    elif every_stage or any(stage.result != "skipped" for stage in op.stages.values()):
        _show_stages(screen, op)
    if op.speed:
        screen.row("speed", _describe_speed(op.speed))
    if op.works_with == ["python"]:
        screen.row("loading", "only through the workspace's convert_model; the library alone does not apply it")
    for limit in op.limits:
        screen.row("limit", limit)
    for note in op.notes:
        screen.row("note", note)


def _show_stages(screen: Screen, op: OpReport) -> None:
    skipped = defaultdict(list)
    for name, stage in op.stages.items():
        if stage.result == "skipped":
            skipped[stage.reason].append(name)
        else:
            screen.row(name, describe_stage(stage), COLOURS[stage.result])
    for reason, names in skipped.items():
        screen.row("skipped", f"{', '.join(names)}: {reason}", COLOURS["skipped"])


def _show_contribution(screen: Screen, op: str, work: Contribution) -> None:
    for name, step in work.steps.items():
        done = f"complete, {AUTHORS[step.author or 'existing']}"
        screen.row("step", f"{name}: {done if step.result == 'passed' else describe_stage(step)}", COLOURS[step.result])
    for check in work.checks:
        if work.branch and not check.name.endswith("structure"):
            detail = f" ({check.detail.splitlines()[0]})" if check.detail and check.name != "build" else ""
            screen.row("check", f"{check.name}: {check.result}{detail}", COLOURS[check.result])
    if proof := work.extension:
        cases = f"{proof.cases.passed} of {proof.cases.passed + proof.cases.failed} cases pass"
        screen.row("extension", f"{proof.state} on the released wheel, {cases}; no evidence that the branch builds")
    if work.branch:
        screen.row("branch", "\n".join([work.branch, *work.commits]))
        screen.verbatim(f"Worktree: {work.worktree}")
    if work.patches:
        screen.verbatim(f"Patches: {Path(work.patches[0]).parent}\nPull request text: {work.pull_request}")
    if work.onward:
        screen.verbatim(f"To run it in OpenVINO: {work.onward}")
    if work.branch and work.validation.result == "blocked":
        screen.say("To validate it, run these in the worktree:", "bold")
        settings = f'export BUILD="$PWD/../build" JOBS="$(nproc)" OP={re.split("[.:]", op)[-1]}'
        screen.verbatim("\n".join([settings, *work.validation.commands]))


def _show_cases(screen: Screen, cases: Cases, seed: int | None) -> None:
    if total := cases.passed + cases.failed:
        own = f"; {cases.framework_tests} from the framework's tests" if cases.framework_tests else ""
        screen.row("cases", f"{cases.passed} of {total} pass ({cases.passed_before} before){own}")
    if cases.coverage:
        covered = ", ".join(f"{kind.replace('_', ' ')} {count}" for kind, count in cases.coverage.items())
        screen.row("coverage", covered + (f" (seed {seed})" if seed is not None else ""))
    for failure in cases.failures[:FAILURES_SHOWN]:
        screen.row("failure", failure, "red")
    if (more := len(cases.failures) - FAILURES_SHOWN) > 0:
        screen.row("", f"and {more} more, which --json lists")


def _describe_speed(speed: Speed) -> str:
    verdict = f"{speed.speedup:.1f}x faster" if speed.speedup >= 1 else f"{1 / speed.speedup:.1f}x slower"
    advice = f"fuse=True keeps the stock graph: {speed.kept}" if speed.kept else None
    return (
        f"kernel {speed.kernel_ms:.3g} ms, stock graph {speed.stock_ms:.3g} ms ({verdict})\n"
        f"at {speed.elements:,} elements; {advice or 'convert_model(..., fuse=True) applies fusions'}"
    )


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
