"""Draft the custom op and its CPU kernel: two settings for one formula."""

from .forms import context
from .graph import Lowered
from .lines import programs
from .source import render


def core(lowered: Lowered) -> dict[str, str]:
    given = context(lowered, "reference")
    return render("op.hpp", **given) | render("op.cpp", **given)


def cpu(lowered: Lowered) -> dict[str, str]:
    given = context(lowered, "cpu")
    if given["form"] == "elementwise":
        return render("cpu.cpp", **given)
    return render("cpu.cpp", "cpu_lines.cpp", **given, programs=programs(lowered))
