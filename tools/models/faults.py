"""Classify a failure, and tell its cause from what only follows from it."""

import re
import tomllib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..frameworks import FRAMEWORKS
from ..gate.verdict import missing_ops
from .messages import FAILED_NODE, FOLLOW_ON, NO_TRANSLATOR, TRANSLATOR_FAILED, canonical, listed, phrase
from .routing import Class, Confidence, Finding

FAULTS: dict[Class, dict[str, Any]] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))  # type: ignore[assignment]
FRONTENDS = {name: listing.title for name, listing in FRAMEWORKS.items()}
FAILED = re.compile(r"Conversion is failed for: (.*)|conversion failed for (\w+) operation", re.IGNORECASE)
CLUTTER = re.compile(
    r"(Exception from|Check '.{0,300}?' failed at) \S+:\d+:|FrontEnd API failed with \w+:|Summary:|\x1b\[[\d;]*m"
    r"|Model wasn't fully converted\.( Failed operations detailed log:)?"
    r"|(?s:(RuntimeError: )?The following operation failed in the TorchScript interpreter.*\n(?=\w+Error: ))"
)
# These are about the process or its packages, so they hold in whichever phase they turn up.
ANYWHERE = ("resources", "transformers-too-old", "missing-dependency", "unsupported-architecture")


@dataclass(frozen=True)
class Evidence:
    """What a failed attempt left."""

    error: str
    phase: str | None = None  # None for a log that someone else made
    framework: str | None = None  # of the frontend that read the model
    exporter: str = "the exporter"
    cause: str | None = None  # the innermost error, where one wraps another
    # The ops that fail when they run alone, on the source framework's values: the phase, and what went wrong.
    alone: Mapping[str, tuple[str, str]] = field(default_factory=dict)


def classify(evidence: Evidence) -> list[Finding]:
    """Each cause, the surest first."""
    absent, named = _ops_named(evidence)
    if not absent and evidence.phase == "convert":  # another fault may stop the frontend before it gets to them
        absent = _spelt(missing_ops([fault for _, fault in evidence.alone.values()])) & set(evidence.alone)
    missing = {op for op in absent if not FOLLOW_ON.fullmatch(op)}
    findings = []
    if missing:
        cause = f"OpenVINO has no conversion rule for {', '.join(sorted(missing))}"
        findings.append(finding("missing-rule", cause, evidence, "high", missing))
    for op, (phase, fault) in sorted(evidence.alone.items()):
        # Alone, an op lacks the constants around it, so a stop counts only if the whole model stops in the same way.
        confirmed = {"compare": True, "run": evidence.phase == "run", "convert": op in named or not (named | absent)}
        if op not in missing and confirmed.get(phase) and (phase == "compare" or phase == evidence.phase):
            findings.append(finding(_of_phase(phase), f"{op}, run alone: {gist(fault)}", evidence, "high", [op]))
    if not findings:
        fault, confidence = _class_of(evidence)
        ops = {op for op in named if fault == "frontend-error" and not FOLLOW_ON.fullmatch(op)}
        findings.append(finding(fault, gist(evidence.cause or evidence.error), evidence, confidence, ops))
    findings[0].follow_on = sorted((absent | named) - {op for each in findings for op in each.ops})
    return findings


def finding(fault: Class, cause: str, evidence: Evidence, confidence: Confidence, ops: Collection[str] = ()) -> Finding:
    entry = FAULTS[fault]
    words = {"frontend": FRONTENDS.get(evidence.framework or "", "model"), "exporter": evidence.exporter}
    opless = not ops and entry["owner"].startswith("opwright")
    return Finding(
        fault=fault,
        cause=cause,
        component=entry["component"].format(**words),
        owner="OpenVINO's maintainers" if opless else entry["owner"].format(**words),
        confidence=confidence,
        framework=evidence.framework,
        ops=sorted(ops),
        hints=[entry["hint"]] if "hint" in entry else [],
    )


def gist(error: str, most: int = 300) -> str:
    """What an error says, on one line, without the places in the source that raised it."""
    text = " ".join(CLUTTER.sub("", error[:20_000]).split())
    return text if len(text) <= most else f"{text[: most - 3]}..."


def _ops_named(evidence: Evidence) -> tuple[set[str], set[str]]:
    """Those with no translator, and those whose translator failed."""
    error = evidence.error
    if evidence.phase is None:  # any text may stand around the names
        absent, failed = listed(error, NO_TRANSLATOR), listed(error, TRANSLATOR_FAILED) or listed(error, FAILED_NODE)
        return set(map(canonical, absent)), set(map(canonical, failed))
    failed = [op for groups in FAILED.findall(error) for op in "".join(groups).split(",")]
    return _spelt(missing_ops([error])), _spelt(failed)


def _class_of(evidence: Evidence) -> tuple[Class, Confidence]:
    """A known phase outweighs words, except for those that an exporter passes on from OpenVINO's conversion."""
    matching = [
        fault
        for fault, entry in FAULTS.items()
        if "pattern" in entry and phrase(entry["pattern"]).search(evidence.error)
    ]
    if sure := [fault for fault in matching if fault in ANYWHERE]:
        return sure[0], "high"
    if evidence.phase is None:
        return (matching[0], "medium") if matching else ("unknown", "low")
    if evidence.phase in ("capture", "convert") and matching[:1] in (["frontend-error"], ["ir-validation"]):
        return matching[0], "medium"
    fault = _of_phase(evidence.phase)
    return fault, "low" if fault == "unknown" else "high" if fault in matching else "medium"


def _of_phase(phase: str) -> Class:
    return next((fault for fault, entry in FAULTS.items() if phase in entry.get("phases", ())), "unknown")


def _spelt(names: Iterable[str]) -> set[str]:
    """`aten.var.correction` is aten::var, and `Det-22` is Det."""
    bare = (re.sub(r"<built-in \w+ (\w+).*>|-\w+$", r"\1", name.strip()) for name in names)
    return {re.sub(r"^(aten|prims|\w+(?=\.\w+\.default))\.(\w+)\.\w+$", r"\1::\2", name) for name in bare if name}
