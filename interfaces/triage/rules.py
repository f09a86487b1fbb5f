"""Triage without a model. OpenVINO's own messages count most, then the title, then the rest."""

from typing import Literal

from pydantic import BaseModel

from ...tools.models.messages import framework_of, frontends, logged_ops
from ..op_names import OpNames
from .cues import cue, mentioned
from .prose import named_ops
from .spellings import QUALIFIED
from .text import Issue

Kind = Literal["missing", "wrong", "not-an-op-gap", "needs-model"]


class Triage(BaseModel):
    ops: list[str] = []
    framework: str | None
    kind: Kind


def by_rules(issue: Issue) -> Triage:
    source, names = _framework(issue), OpNames()
    if ops := logged_ops(issue.code) or logged_ops(issue.prose) or logged_ops(issue.title):
        return _about(ops, "missing", source, names)
    if is_about_something_else(issue):
        return Triage(framework=source, kind="not-an-op-gap")
    wrong = cue("wrong").search(issue.title) or (
        cue("wrong").search(issue.prose) and not cue("missing").search(issue.title.rpartition("]")[2])
    )
    only_asks = cue("question").search(issue.title) and not (wrong or cue("missing").search(issue.words))
    if not only_asks and (ops := named_ops(issue, source, names)):
        return _about(ops, "wrong" if wrong else "missing", source, names)
    fails_to_convert = cue("conversion").search(issue.words) and cue("missing").search(issue.words)
    about_a_model = cue("model").search(issue.whole) and (wrong or fails_to_convert)
    return Triage(framework=source, kind="needs-model" if about_a_model else "not-an-op-gap")


def is_about_something_else(issue: Issue) -> bool:
    subject = cue("other_subject").search(issue.title) and not any(
        cue(name).search(issue.title) for name in ("wrong", "gap")
    )
    return bool(subject or cue("other_error").search(issue.whole))


def _framework(issue: Issue) -> str | None:
    """People pick the framework that they trained in, so the form counts for less than what OpenVINO read."""
    signs = (
        frontends(issue.whole),
        [framework_of(name) for name in QUALIFIED.findall(issue.title)],
        mentioned(issue.title),
        ["onnx"] if ".onnx" in issue.whole else [],
        mentioned(issue.stated_framework),
        [framework_of(name) for name in QUALIFIED.findall(issue.whole)],
        mentioned(issue.whole),
    )
    return next((found[0] for found in signs if found), None)


def _about(ops: list[str], kind: Kind, source: str | None, names: OpNames) -> Triage:
    if spelt := next(filter(None, map(framework_of, ops)), None):
        source = spelt
    elif source in (None, "pytorch"):  # PyTorch's ops never come bare
        source = "onnx" if all(map(names.find, ops)) else None
    if source == "onnx":
        ops = [found[0] if len(found := names.find(op)) == 1 and "." not in op else op for op in ops]
    return Triage(ops=list(dict.fromkeys(ops)), framework=source, kind=kind)
