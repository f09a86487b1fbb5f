"""The benchmark's chart: each workload's speed-up over the faster of ONNX Runtime and PyTorch."""

from pathlib import Path
from statistics import geometric_mean

import matplotlib
from matplotlib.figure import Figure

from .results import Results

BAR, INK = "#7fb2e5", "#1b3a5c"


def draw(results: Results, path: Path) -> None:
    rows, mean = results.rows, results.geometric_mean
    figure = Figure(figsize=(8.5, 1.6 + 0.3 * len(rows)), layout="constrained")
    axes = figure.subplots()
    means = [geometric_mean(row.speedups) for row in rows]
    axes.barh([row.title for row in rows], [each - 1 for each in means], left=1, color=BAR, height=0.65)
    for position, (row, each) in enumerate(zip(rows, means, strict=True)):
        axes.plot(row.speedups, [position] * len(row.races), "o", color=INK, markersize=3.5)
        axes.text(1.08 * max(1, *row.speedups), position, f"{each:.1f}x", va="center", color=INK)
    axes.axvline(1, color="black", linewidth=1)
    axes.axvline(mean, color=INK, linestyle="--", linewidth=1, zorder=0)
    axes.set_xscale("log")
    axes.set_xticks(ticks := [0.5, 1, 2, 3, 5, 10, 20, 50, 100], [f"{tick:g}x" for tick in ticks])
    axes.set_xlim(min(0.9, 0.9 * results.least), 1.5 * max(1, *(max(row.speedups) for row in rows)))
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("A dot for each shape, of 100k to 4M elements. The dashed line is the geometric mean.")
    figure.suptitle(
        f"{mean:.1f}x the faster of ONNX Runtime and PyTorch\n"
        f"f32, {results.threads} threads of {results.processor} with {results.instruction_set}, seed {results.seed}"
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "opwright"}):
        figure.savefig(path)
