"""Draft an op's OpenCL kernel, with a plain reference beside it, and its custom-layer XML."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from .forms import Fold, context
from .graph import Lowered
from .source import render


class Running(NamedTuple):
    """How a kernel holds a fold while it runs."""

    name: str
    type: str
    start: str
    term: str
    combine: Callable[[str, str], str]
    value: Callable[[str], str]  # as a float
    exchange: str  # the function of support/lines.cl that passes it between work items


def draft(lowered: Lowered) -> dict[str, str]:
    given = context(lowered, "opencl")
    template = "gpu.cl" if given["form"] == "elementwise" else "gpu.lines.cl"
    return render("gpu.cl", template, **given, running=_running, reads=_reads) | render("gpu.xml", **given)


def _running(fold: Fold) -> Running:
    name = f"Running_{fold.name}"
    if fold.kind == "product":  # the one fold whose parts can overflow although the whole does not
        start, term = f"Factor({fold.start})", f"Factor({fold.operand})"
        return Running(name, "Product", start, term, "Times({}, {})".format, "ValueOf({})".format, "ExchangeProduct")
    return Running(name, "float", fold.start, fold.operand, fold.combine.format, str, "Exchange")


def _reads(statements: Iterable[str], name: str) -> bool:
    return any(re.search(rf"\b{name}\b", text) for text in statements)
