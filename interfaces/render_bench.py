"""The benchmark's table, for a terminal. It is Markdown too."""

from statistics import geometric_mean

from ..evals.speed.results import Results, Row
from .screen import Screen

TIMED = {"opwright": "ms", "onnxruntime": "ORT", "pytorch": "PyTorch", "stock": "Stock", "copy": "Copy"}
HEADINGS = ["Workload", "Speed-up", "Least", "At 1k", "Largest shape", *TIMED.values(), "Memory"]


def show_results(screen: Screen, results: Results) -> None:
    table = [HEADINGS, *(_cells(row, results.memory_gb_per_s) for row in results.rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    table.insert(1, ["-" * width for width in widths])
    for cells in table:
        screen.verbatim(f"| {' | '.join(map(str.ljust, cells, widths))} |", style="")
    screen.say()
    screen.say(
        f"Over the faster of ONNX Runtime and PyTorch: a geometric mean of {results.geometric_mean:.1f}x, "
        f"and at least {results.least:.2f}x on every shape.",
        "bold",
    )
    if results.least_when_small:
        screen.say(f"At 1k elements, over the stock graph: at least {results.least_when_small:.2f}x.", "bold")
    if unfused := sorted({row.op for row in results.rows if not all(race.fused for race in row.races)}):
        screen.say(f"fuse=True kept the stock graph for {', '.join(unfused)}.", "yellow")
    screen.say(
        "Speed-up is the geometric mean of three shapes. The times are milliseconds on the largest; Copy moves as many "
        f"bytes as the op. Memory is the op's share of {results.memory_gb_per_s:.0f} GB/s, the speed of a copy that no "
        "cache holds.",
        "dim",
    )
    versions = ", ".join(f"{name} {number}" for name, number in results.versions.items())
    screen.say(
        f"{results.threads} threads of {results.processor} with {results.instruction_set}; {versions}; "
        f"--seed {results.seed}",
        "dim",
    )
    screen.verbatim(f"Chart: {results.chart}")


def _cells(row: Row, memory_gb_per_s: float) -> list[str]:
    largest, small = row.races[-1], row.small.over("stock")
    return [
        row.title,
        f"{geometric_mean(row.speedups):.1f}x",
        f"{min(row.speedups):.1f}x",
        f"{small:.2f}x" if small else "-",
        " x ".join(map(str, largest.shape)),
        *(f"{float(f'{largest.ms[name]:.3g}'):g}" if name in largest.ms else "-" for name in TIMED),
        f"{largest.gb_per_s / memory_gb_per_s:.0%}",
    ]
