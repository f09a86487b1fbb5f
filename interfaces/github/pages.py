"""The comment and the pull request, as Markdown."""

import re
from pathlib import Path

import jinja2

from ..render import AUTHORS, MEANINGS
from ..screen import printable
from .bundle import Bundle

MAX_BYTES = 64_000  # GitHub takes 65,536 characters, and the comment's marker needs some
CUT = "\n\nThe rest does not fit here. The run's bundle has the whole report.\n"


def code(text: object, limit: int = 400) -> str:
    """Text from an issue, a log or a model, as one code span: GitHub reads no mention, link or markup in it."""
    line = printable(" ".join(str(text).split())).replace("`", "'").replace("|", "\N{BROKEN BAR}")
    return f"`{line[:limit] or ' '}{'...' * (len(line) > limit)}`"


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_templates.filters["code"] = code
_templates.globals.update(authors=AUTHORS, meanings=MEANINGS)


def title(bundle: Bundle) -> str:
    names = [re.sub(r"[^\w.:]", "", op)[:60] for op in bundle.proposed]
    return f"Enable {', '.join(names[:3])}" + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def pull_request(bundle: Bundle) -> str:
    return _page("pull_request.md.j2", bundle=bundle)


def comment(bundle: Bundle, pull_request_url: str | None = None, error: str | None = None) -> str:
    not_run: dict[str, list[str]] = {}
    for what, why in bundle.not_run.items():
        not_run.setdefault(why, []).append(what)
    return _page("comment.md.j2", bundle=bundle, url=pull_request_url, error=error, not_run=not_run)


def _page(template: str, **context: object) -> str:
    text = re.sub(r"\n{3,}", "\n\n", _templates.get_template(template).render(context)).strip() + "\n"
    if len(data := text.encode()) <= MAX_BYTES:
        return text
    end = data.rindex(b"\n", 0, MAX_BYTES - len(CUT))  # of a line, so that no span is left open
    return data[:end].decode() + CUT
