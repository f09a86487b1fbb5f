"""The templates of a checkout's modules, and the names that they are given."""

from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

import jinja2

from ...drafts.source import comment, element_type, literal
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
    templates.filters |= {"literal": literal, "element_type": element_type, "comment": comment, **filters}
    templates.globals |= {"year": date.today().year, "placeholder": PLACEHOLDER}

    def render(template: str, /, **context: Any) -> str:
        return templates.get_template(f"{template}.j2").render(**context)

    return render


def camel_case(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in name.split("_"))
