"""The command that measures the speed of enabled ops."""

import os
import secrets
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ..tools.errors import RequestError
from .command import EPILOG, Outcome, screen

CHARTS = (".svg", ".png", ".pdf")

app = typer.Typer()


@app.command(epilog=EPILOG)
def bench(
    only: Annotated[list[str] | None, typer.Option(metavar="OP", help="Just this op. May be repeated.")] = None,
    chart: Annotated[Path, typer.Option(metavar="FILE", dir_okay=False, help="The chart.")] = Path("speed.svg"),
    seed: Annotated[int | None, typer.Option(min=0, metavar="N", help="Draws the shapes; new in each run.")] = None,
    threads: Annotated[int | None, typer.Option(min=1, metavar="N", help="For every runtime (all cores).")] = None,
    into: Annotated[Path | None, typer.Option(metavar="DIR", help="Enable the ops here, and keep them.")] = None,
) -> Outcome:
    """Time enabled ops beside ONNX Runtime, PyTorch and the stock graph, and draw a chart."""
    cores = len(os.sched_getaffinity(0))
    if chart.suffix.lower() not in CHARTS:
        raise RequestError(f"The chart's name must end in {', '.join(CHARTS)}.")
    if not os.access(next(folder for folder in chart.absolute().parents if folder.exists()), os.W_OK):
        raise RequestError(f"{chart} cannot be written.")
    if threads and threads > cores:
        raise RequestError(f"--threads is at most {cores} here: OpenVINO would use no more, and the others would.")
    from tempfile import TemporaryDirectory

    from ..evals.speed.run import benchmark
    from .progress import watch
    from .render_bench import show_results

    seed = secrets.randbelow(10**6) if seed is None else seed
    with TemporaryDirectory(prefix="opwright-") as scratch:
        results = watch(partial(benchmark, only or (), into or Path(scratch, "ops"), seed, threads or cores))
    from ..evals.speed.chart import draw

    draw(results, chart)
    results.chart = str(chart)
    show_results(screen(), results)
    return Outcome(results.model_dump(mode="json"))
