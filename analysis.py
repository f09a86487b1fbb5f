"""The analyst: probe a model, try the ways to convert it, and route each failure to whoever can cure it."""

import re
import shlex
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .tools import catalog
from .tools.errors import Blocked
from .tools.frameworks import FRAMEWORKS
from .tools.frameworks.onnx.model_file import ModelFile
from .tools.gate.blame import examine, failing_own_tests, known_spec
from .tools.gate.model_check import ModelCheck
from .tools.models.faults import FAULTS, Evidence, classify, finding, gist
from .tools.models.log_file import read_log
from .tools.models.routing import Analysis, Attempt, Finding
from .tools.models.source import FLAG, locate
from .tools.models.strategies import Strategy, plan, usual
from .tools.models.trials import Trials
from .tools.options import Options
from .tools.report import Event, ModelReport, Progress
from .tools.targets import open_target
from .tools.targets.target import Package

OP_FAULTS = ("missing-rule", "frontend-error", "accuracy", "runtime-error")
FATAL = ("unsupported-architecture", "transformers-too-old", "missing-dependency")  # when the probe finds them


@dataclass(frozen=True)
class Question:
    """A model, and what was said about it."""

    model: str
    into: Path = Options().into
    inputs: Path | None = None
    trusted: bool = False
    packages: Path | None = None

    def command(self, verb: str, *more: str) -> str:
        """The command that takes this model further."""
        words = ["opwright", verb, f"./{self.model}" if self.model.startswith("-") else self.model, *more]
        words += ["--inputs", str(self.inputs)] if self.inputs else []
        words += [FLAG] if self.trusted else []
        words += ["--packages", str(self.packages)] if self.packages else []
        return shlex.join(words + (["--into", str(self.into)] if self.into != Options().into else []))

    def conversion(self, strategy: Strategy, trials: Trials) -> str:
        if not strategy.weights:
            choice = ["--strategy", strategy.name] if len(plan(trials.profile)) > 1 else []
            return self.command("convert", "-o", "model.xml", *choice)
        task = trials.profile.task or "auto"
        generates = task == "text-generation" or "encoder-decoder" in trials.profile.traits
        words = ["--model", trials.source.repository or self.model, "--library", "transformers"]
        words += ["--task", f"{task}-with-past" if generates else task, "--weight-format", strategy.weights]
        return shlex.join(["optimum-cli", "export", "openvino", *words, *[FLAG] * self.trusted, "exported"])


def analyze(
    question: Question,
    progress: Progress,
    *,
    strategies: str | None = None,
    first: bool = False,
    probe_only: bool = False,
    usual_only: bool = False,
) -> Analysis:
    """With `first`, it stops at the first strategy that works. It changes no workspace."""
    source = locate(question.model, question.trusted)
    trials = Trials(source, question.inputs, question.packages)
    report = Analysis(model=question.model, profile=trials.profile)
    strategies = usual(trials.profile) if usual_only else strategies
    plan(trials.profile, strategies)  # a misspelt one is refused at once
    if source.kind == "log":
        return _routed(report, classify(read_log(source)), question, trials)

    def tell(step: str, status: Literal["running", "passed", "failed", "skipped", "blocked"], text: str) -> None:
        progress(Event(source.repository or source.path.name, step, status, text))

    tell("probe", "running", "reading its description")
    findings = trials.probe(exporter=any(each.weights for each in plan(trials.profile, strategies)))
    report.profile = trials.profile
    tell("probe", "failed" if findings else "passed", findings[0].cause if findings else f"kind: {source.kind}")
    if probe_only or any(each.fault in FATAL for each in findings):
        return _routed(report, findings, question, trials)
    trials.prepare()
    target = open_target(question.into)
    package = target.as_built() if (target.root / "manifest.json").exists() else None
    report.workspace = str(question.into) if package else None
    report.inputs = str(question.inputs or "generated")
    for strategy in plan(trials.profile, strategies):
        tell(strategy.name, "running", "converting it, and comparing its outputs")
        attempt = try_strategy(question, trials, strategy, package)
        tell(strategy.name, attempt.result, attempt.reason or "its outputs match")
        report.attempts.append(attempt)
        findings += attempt.findings
        if first and attempt.result == "passed":
            break
    report.reference = trials.reference_name
    return _routed(report, findings, question, trials)


def try_strategy(
    question: Question, trials: Trials, strategy: Strategy, package: Package | None, thorough: bool = True
) -> Attempt:
    if trials.source.kind == "onnx":
        attempt = _try_onnx(question, trials, package)
    else:
        attempt = trials.attempt(strategy, package, thorough=thorough)
    foreign = [op for op in trials.profile.ops if not op.startswith(("aten::", "prim", "higher_order::"))]
    if attempt.phase == "load" and attempt.findings[0].fault == "missing-dependency" and foreign:
        attempt.findings[0].cause = f"PyTorch cannot load it without the library of the custom op {', '.join(foreign)}"
    attempt.command = question.conversion(strategy, trials)
    for each in attempt.findings:
        each.strategies = [strategy.name]
        direct(each, question)
    return attempt


def direct(found: Finding, question: Question) -> None:
    """Say whether enabling ops would cure it, and what to run next."""
    custom = [op for op in found.ops if _is_custom(op, found.framework)]
    found.op_gap = found.fault in OP_FAULTS and bool(found.ops)
    found.similar_fixes = _similar_fixes(found.ops)
    if found.op_gap:
        found.owner, found.next = "opwright's frontend agent", question.command("enable")
    if custom and found.framework == "onnx":
        found.hints.append(f"ONNX does not define {', '.join(custom)}: write each as a function in an .onnxtxt file.")
        found.owner, found.next = "you, and then opwright's frontend agent", question.command("enable", "OP.onnxtxt")
    elif custom:
        found.hints.append(
            f"{', '.join(custom)}: no op of PyTorch's own. Rewrite it with those, or give a decomposition."
        )
        if custom == found.ops:
            found.op_gap, found.owner, found.next = False, "the model's author", None
    elif found.fault == "missing-dependency":
        if module := re.search(r"(?:No module named '|pip install |requires the )(?!following)(\w[\w-]*)", found.cause):
            found.hints.append(
                f"Install the package that provides {module[1]}, or put {module[1]}.py beside the model."
            )
        elif re.search(r"\bop(erator)?\b", found.cause, re.IGNORECASE):
            found.hints.append("Save the model with that custom op decomposed into the framework's own.")
        found.next = found.next or question.command("analyze")
    elif found.fault == "accuracy" and any(name.startswith("optimum-int") for name in found.strategies):
        found.component, found.owner = "weight compression (NNCF)", "you"
        found.hints.append("Use wider weights, or compress with a data set.")
    elif not found.op_gap and "next" in FAULTS[found.fault]:
        found.next = FAULTS[found.fault]["next"].format(analyze=question.command("analyze"))
    elif not found.op_gap:
        found.next = f"{question.command('analyze', '--json')} > for_the_bug_report.json"


def _try_onnx(question: Question, trials: Trials, package: Package | None) -> Attempt:
    started, found = time.monotonic(), ModelReport(path=question.model, inputs="")
    model = ModelFile(trials.source.path, open_target(question.into).specs())
    check = ModelCheck(model, model.inputs(question.inputs))
    blamed, stop, errors = examine(check, package, found)
    attempt = Attempt(strategy="onnx", result=found.result, reason=found.reason and gist(found.reason, 600))
    if found.result == "failed":
        attempt.phase = stop.phase if stop else "compare"
        alone = {op: (attempt.phase, errors.get(op) or found.reason or "") for op, cuts in blamed.items() if cuts}
        evidence = Evidence(stop.log if stop else found.reason or "", attempt.phase, "onnx", alone=alone)
        attempt.findings, attempt.log_tail = classify(evidence), evidence.error[-3000:]
        if not blamed and (invalid := _why_invalid(check)):
            attempt.findings = [finding("source-model", invalid, evidence, "high")]
        elif not attempt.findings[0].ops:
            attempt.findings[0].ops, attempt.findings[0].confidence = sorted(failing_own_tests(check, package)), "low"
    trials.reference_name = check.reference
    attempt.ir_files = [] if attempt.phase == "convert" else ["model.bin", "model.xml"]
    attempt.seconds = round(time.monotonic() - started, 1)
    return attempt


def _why_invalid(check: ModelCheck) -> str | None:
    try:
        _ = check.expected
    except Blocked as cause:
        return gist(str(cause))
    return None


def _routed(report: Analysis, findings: list[Finding], question: Question, trials: Trials) -> Analysis:
    for each in findings:
        if not each.strategies:
            direct(each, question)
    report.findings = sorted(_merged(findings), key=lambda each: not each.op_gap)
    report.works = [attempt.strategy for attempt in report.attempts if attempt.result == "passed"]
    report.missing_ops = sorted({op for each in findings if each.fault == "missing-rule" for op in each.ops})
    gaps = [each for each in report.findings if each.op_gap]
    report.op_gap = bool(gaps)
    default = usual(trials.profile)
    running = [attempt for attempt in report.attempts if attempt.result in ("passed", "blocked")]
    best = min(running, key=lambda each: (each.result != "passed", each.strategy != default), default=None)
    urgent = [each for each in gaps if default in each.strategies] if best else report.findings
    if urgent:
        report.owner, report.next = urgent[0].owner, urgent[0].next
    elif best:
        report.owner, report.next = "you", best.command
    if trials.source.kind == "log":  # there is no model to name
        for each in report.findings:
            source = ["--from", each.framework] if each.framework else []
            each.next = shlex.join(["opwright", "enable", *each.ops, *source]) if each.op_gap else None
        report.next = report.findings[0].next
    report.summary = " ".join(_sentences(report, gaps, best))
    if not report.attempts and not report.findings:
        flags = [FLAG] if report.profile.remote_code and not question.trusted else []
        report.owner, report.next = "you", question.command("analyze", *flags)
    return report


def _sentences(report: Analysis, gaps: list[Finding], best: Attempt | None) -> list[str]:
    said = []
    if report.works:
        said.append(f"Its outputs match {report.reference}'s by: {', '.join(report.works)}.")
    elif best:
        said.append(f"It runs by {best.strategy}, but nothing is claimed of its outputs.")
    elif any(attempt.result == "failed" for attempt in report.attempts):
        said.append("No strategy gives a model that runs right.")
    elif report.profile.kind != "log":
        said.append("No conversion was tried.")
    if gaps:
        said.append(f"Ops to enable: {', '.join(dict.fromkeys(op for each in gaps for op in each.ops))}.")
    if others := [each.fault for each in report.findings if not each.op_gap]:
        lead = "Other faults, which are no op gap" if gaps else "No op gap, so enabling ops would not cure it"
        said.append(f"{lead}: {', '.join(dict.fromkeys(others))}.")
    return said


def _merged(findings: list[Finding]) -> list[Finding]:
    """One cause often stops several strategies."""
    merged: dict[tuple[str, ...], Finding] = {}
    for each in findings:
        kept = merged.setdefault((each.fault, each.component, *(each.ops or [each.cause])), each.model_copy())
        kept.strategies = list(dict.fromkeys(kept.strategies + each.strategies))
        kept.follow_on = sorted({*kept.follow_on, *each.follow_on})
    return list(merged.values())


def _is_custom(op: str, source: str | None) -> bool:
    if source == "onnx":
        return not known_spec(op)
    return source == "pytorch" and not op.startswith("aten::")


def _similar_fixes(ops: list[str]) -> list[str]:
    def bare(op: str) -> str:
        return re.sub(r".*[.:]|_|V\d$", "", op).lower()

    return [known for source in FRAMEWORKS for known in catalog.ops(source) if bare(known) in map(bare, ops)]
