"""The templates of a checkout's modules, and the names that they are given."""

import re
import textwrap
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

import jinja2

from ...drafts.source import comment, element_type, literal
from ...spec import OpSpec
from .project import PLACEHOLDER


def renderer(module: str, **filters: Callable[..., str]) -> Callable[..., str]:
    """Renders `templates/NAME.j2` beside the file `module`."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(module).with_name("templates")),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters |= {"literal": literal, "element_type": element_type, "comment": comment, "summary": summary}
    templates.filters |= filters
    templates.globals |= {"year": date.today().year, "placeholder": PLACEHOLDER}

    def render(template: str, /, **context: Any) -> str:
        return templates.get_template(f"{template}.j2").render(**context)

    return render


def summary(spec: OpSpec) -> str:
    """The first paragraph of the op's prose, on one line. It may hold a formula, so every printable character stays."""
    paragraph = re.split(r"\n\s*\n", spec.doc.strip())[0]
    return "".join(filter(str.isprintable, textwrap.shorten(paragraph, 600)))


def camel_case(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in name.split("_"))
