"""The command that tunes a workspace's GPU kernels."""

import math
import re
from typing import Annotated

import typer

from ..tools.errors import RequestError
from .command import WORKSPACE, Into, Outcome, screen

MOST_ELEMENTS = 1 << 26


def tune(
    ops: Annotated[list[str] | None, typer.Argument(metavar="[OP]...", help="By default, all with a kernel.")] = None,
    into: Into = WORKSPACE,
    shape: Annotated[
        list[str] | None, typer.Option(metavar="4096x512", help="An input's shape to tune for; once for each input.")
    ] = None,
) -> Outcome:
    """Tune the GPU kernels' local work sizes on the device at hand."""
    from .. import tuning
    from .progress import watch
    from .render import describe_stage

    shapes = [_shape(text) for text in shape] if shape else None
    results = watch(lambda progress: tuning.tune(into, ops or (), shapes, progress))
    for result in results:
        screen().say(result.op, "bold")
        screen().row("gpu", describe_stage(result.gpu))
        if result.local_size:
            tried = ", ".join(f"{size}: {time:,.1f} µs" for size, time in result.microseconds.items())
            screen().row("local", f"{result.local_size} ({tried})")
        for note in [*([str(result.in_plugin)] if result.in_plugin else []), *result.notes]:
            screen().row("note", note)
    passed = all(result.gpu.result == "passed" for result in results)
    return Outcome({"ops": [result.model_dump(mode="json") for result in results]}, 0 if passed else 1)


def _shape(text: str) -> list[int]:
    sizes = re.split(r"\s*[x,]\s*", text.strip("[]() ").lower())
    if len(sizes) > 4 or not all(re.fullmatch(r"[1-9][0-9]{0,9}", size) for size in sizes):
        raise RequestError(f"{text!r} is not a shape. Give one to four sizes above 0, such as 4096x512.")
    if math.prod(map(int, sizes)) > MOST_ELEMENTS:
        raise RequestError(f"The shape {text} has more than {MOST_ELEMENTS:,} elements.")
    return [int(size) for size in sizes]
