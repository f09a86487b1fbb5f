"""Show what profiling a model found."""

from ..tools.acceleration import Acceleration, Timing
from .screen import Screen


def show_acceleration(screen: Screen, found: Acceleration) -> None:
    for spot in found.hotspots:
        uses = f"{spot.count} use{'s' * (spot.count != 1)}"
        lines = [spot.subgraph, f"{spot.share:.1%} of the time in {uses}, as {spot.runs_as}"]
        if spot.timing:
            lines.append(f"{spot.fusion}, on {spot.checked} cut out with the model's values: {_describe(spot.timing)}")
        if spot.kept:
            lines.append(f"the stock graph stays: {spot.kept}")
        screen.row("kept" if spot.kept else "fused", "\n".join(lines), "" if spot.kept else "green")
    if found.rest:
        screen.row("the rest", found.rest)
    for timing in found.timings:
        screen.row("whole model", f"at {timing.precision}, with fuse=True: {_describe(timing)}")
    if found.reason:
        screen.row("speed", found.reason)


def _describe(timing: Timing) -> str:
    return f"{timing.stock_ms:.4g} ms before, {timing.fused_ms:.4g} ms after ({timing.speedup:.2f}x)"
