"""The text of a pull request: what changed, who wrote it, and what was and was not run."""

import re

from ...report import OpReport
from .branch import Branch
from .rendering import renderer

TRAILER = "Assisted-by"


def _briefly(text: str) -> str:
    return " ".join(str(text).splitlines()[:2])[:400]


def _as_text(text: str) -> str:
    """A user's or a model's words make no markup, mention nobody and close no issue."""
    return re.sub(r"[@#]", "\\g<0>&#8203;", re.sub(r"[\\`*\[\]<>&|~]", r"\\\g<0>", text))


_render = renderer(__file__, briefly=_briefly, text=_as_text)


def pull_request(branch: Branch, op: OpReport, title: str | None) -> str:
    entries = branch.log(f"%s%n%(trailers:key={TRAILER},valueonly,separator=%x2C)")
    commits = [entry.partition("\n")[::2] for entry in entries]
    title = title or commits[0][0]
    return _render(
        "pull_request.md", title=title, spec=branch.record.spec, commits=commits, op=op, base=branch.base[:12]
    )
