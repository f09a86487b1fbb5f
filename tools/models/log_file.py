"""A saved error log, as evidence of a failure."""

import codecs
import re

from ..errors import RequestError
from ..frameworks import FRAMEWORKS
from . import messages
from .faults import Evidence
from .source import Source

TAIL_BYTES = 1 << 20  # the error is at the end
EXCEPTION = re.compile(r"^[\w.]*(?:Error|Exception|Failure)\b", re.MULTILINE)
MENTIONS = {"pytorch": r"aten(::|\.)", "tensorflow": r"[Tt]ensor[Ff]low"}


def read_log(source: Source) -> Evidence:
    with source.path.open("rb") as file:
        encoding = "utf-16-le" if file.read(2) == codecs.BOM_UTF16_LE else "utf-8"  # PowerShell redirects as the first
        file.seek(max(source.path.stat().st_size - TAIL_BYTES, 0))
        text = messages.plain(file.read().decode(encoding, errors="replace")).strip()
    if not text:
        raise RequestError(f"{source.name} is empty.")
    raised = [found.start() for found in EXCEPTION.finditer(text)]
    return Evidence(text, framework=_framework(text), cause=text[raised[-1] :] if raised else text[-300:])


def _framework(text: str) -> str | None:
    """How the failing ops are spelled counts most: a log may tell of several frontends."""
    names = messages.listed(text, messages.NO_TRANSLATOR, messages.TRANSLATOR_FAILED)
    spelled = (messages.framework_of(name) for name in names if messages.causes([name]))
    mentioned = (name for name, sign in MENTIONS.items() if re.search(sign, text))
    signs = [*spelled, *messages.frontends(text), *mentioned]
    return next((name for name in signs if name in FRAMEWORKS), None)
