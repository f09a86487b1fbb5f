"""What every command shares: common options, and the outcome that it hands back."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

if TYPE_CHECKING:
    from ..tools.report import Report
    from .screen import Screen

WORKSPACE = Path("opwright_ops")
EPILOG = "With --json, standard output is one JSON document and everything else goes to standard error."

Into = Annotated[Path, typer.Option(metavar="DIR", help="The workspace, or a checkout of OpenVINO, ONNX or onnx-mlir.")]
# For a command whose argument is that folder: people type the option that the others take.
AlsoInto = Annotated[Path | None, typer.Option("--into", hidden=True)]
Model = Annotated[
    str | None, typer.Option(metavar="NAME", envvar="OPWRIGHT_MODEL", help="An OpenAI-compatible model for the agents.")
]
Jobs = Annotated[int | None, typer.Option(min=1, metavar="N", help="Work in N local processes.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask scheduler's cluster.")]
NoDrafts = Annotated[bool, typer.Option("--no-drafts", help="Use no drafts, expansions or catalog: only the model.")]


class Outcome(NamedTuple):
    """What a command leaves for scripts. It has told the person already."""

    document: dict[str, Any]
    status: int = 0


def reported(report: "Report") -> Outcome:
    from .render import show_report

    show_report(screen(), report)
    return Outcome(report.model_dump(mode="json"), 0 if report.ok else 1)


def screen(stderr: bool = False) -> "Screen":
    from .screen import Screen

    return Screen(stderr=stderr)
