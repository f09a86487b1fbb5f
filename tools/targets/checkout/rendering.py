"""The templates of a project's module."""

from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

import jinja2

from ...drafts.source import comment, element_type, literal
from .project import PLACEHOLDER


def renderer(module: str) -> Callable[..., str]:
    """Renders `templates/NAME.j2` beside the file `module`."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(module).with_name("templates")),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters |= {"literal": literal, "element_type": element_type, "comment": comment}

    def render(template: str, /, **context: Any) -> str:
        return templates.get_template(f"{template}.j2").render(
            year=date.today().year, placeholder=PLACEHOLDER, **context
        )

    return render
