"""The routing report and the pre-submission check, for people."""

from typing import TYPE_CHECKING

from ..tools.models.routing import Analysis, Finding
from .render import COLOURS
from .screen import Screen

if TYPE_CHECKING:
    from ..presubmit import Presubmission

MOST_OPS_SHOWN = 40


def show_analysis(screen: Screen, report: Analysis) -> None:
    _show_profile(screen, report)
    if report.attempts:
        screen.say()
        means = f"the workspace {report.workspace}" if report.workspace else "stock OpenVINO"
        screen.say(f"Attempts, with {means}, on {report.inputs} inputs", "bold")
    width = max((len(attempt.strategy) for attempt in report.attempts), default=0)
    for attempt in report.attempts:
        faults = ", ".join(dict.fromkeys(each.fault for each in attempt.findings))
        error = attempt.result == "passed" and attempt.relative_error is not None
        detail = faults or (f"relative error {attempt.relative_error:g}" if error else attempt.reason)
        text = f"{attempt.result} in {attempt.seconds:.0f} s" + (f": {detail}" if detail else "")
        screen.row(attempt.strategy.ljust(width), text, COLOURS[attempt.result])
    for each in report.findings:
        _show_finding(screen, each)
    screen.say()
    screen.say(report.summary, "bold")
    if report.owner:
        screen.say(f"Who should act: {report.owner}." + (" Next:" if report.next else ""))
    if report.next:
        screen.verbatim(report.next)


def show_presubmission(screen: Screen, result: "Presubmission") -> None:
    for item in result.checks:
        screen.row(item.result, f"{item.op or 'all'}, {item.name}: {item.detail}", COLOURS[item.result])
    screen.say("Ready for review." if result.ready else "NOT ready for review.", "bold")


def _show_profile(screen: Screen, report: Analysis) -> None:
    profile = report.profile
    sizes = [f"{profile.parameters:,} parameters"] if profile.parameters else []
    sizes += [f"{profile.bytes / 1e6:,.1f} MB"] if profile.bytes and profile.bytes >= 50_000 else []
    supported = {True: "has a configuration for it", False: "has NO configuration for it", None: None}
    rows = {
        "kind": ", ".join(filter(None, [profile.kind, profile.architecture, profile.task, *profile.traits])),
        "size": ", ".join(sizes),
        "tokenizer": profile.tokenizer,
        "optimum": supported[profile.exporter_support],
        "code": "it brings Python code of its own" if profile.remote_code else None,
        "ops": ", ".join(profile.ops) if len(profile.ops) <= MOST_OPS_SHOWN else f"{len(profile.ops)} kinds",
        "versions": ", ".join(f"{name} {version}" for name, version in profile.versions.items()),
    }
    screen.say(report.model, "bold")
    _show_rows(screen, rows)


def _show_finding(screen: Screen, finding: Finding) -> None:
    screen.say()
    where = f", under {', '.join(finding.strategies)}" if finding.strategies else ""
    screen.say(f"{finding.fault}{where} ({finding.confidence} confidence)", "bold red")
    rows = {
        "cause": finding.cause,
        "ops": ", ".join(finding.ops),
        "follow-on": ", ".join(finding.follow_on),
        "in": finding.component,
        "owner": finding.owner,
        "catalog": ", ".join(finding.similar_fixes),
        "hint": " ".join(finding.hints),
        "model": finding.opinion,
    }
    _show_rows(screen, rows)


def _show_rows(screen: Screen, rows: dict[str, str | None]) -> None:
    for label, text in rows.items():
        if text:
            screen.row(label, text)
