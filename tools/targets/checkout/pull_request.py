"""The text of a pull request: what changed, who wrote it, and what was and was not run."""

import re
from pathlib import Path

import jinja2

from ...drafts.source import comment
from ...report import OpReport
from .branch import Branch

TRAILER = "Assisted-by"

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    undefined=jinja2.StrictUndefined,
)
_templates.filters["first_line"] = lambda text: " ".join(str(text).splitlines()[:2])[:400]
# A user's or a model's words make no markup, mention nobody and close no issue.
_templates.filters["text"] = lambda text: re.sub(r"[@#]", "\\g<0>&#8203;", re.sub(r"[\\`*\[\]<>&|]", r"\\\g<0>", text))


def pull_request(branch: Branch, op: OpReport, title: str | None) -> str:
    entries = branch.log(f"%s%n%(trailers:key={TRAILER},valueonly,separator=%x2C)")
    commits = [entry.partition("\n")[::2] for entry in entries]
    spec = branch.record.spec
    return _templates.get_template("pull_request.md.j2").render(
        title=title or commits[0][0],
        summary=comment(spec) if spec.doc.strip() else "",
        commits=commits,
        op=op,
        base=branch.base[:12],
    )
