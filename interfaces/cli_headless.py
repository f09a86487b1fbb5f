"""The commands that serve issues and other agents."""

from pathlib import Path
from typing import Annotated

import typer

from .command import EPILOG, WORKSPACE, Into, Model, Outcome, screen

BUNDLE = Path("opwright_bundle")
LABEL = "opwright"

Source = Annotated[str, typer.Argument(metavar="EVENT|URL", help="An event file of GitHub Actions, or an issue's URL.")]
Folder = Annotated[Path, typer.Option("--into", metavar="DIR", help="The workspace's path in the repository.")]
Bundles = Annotated[Path, typer.Option("--bundle", metavar="DIR", help="What `issue` writes and `publish` sends.")]
Label = Annotated[str, typer.Option(metavar="NAME", help="The label that starts a run.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Print the comment and the pull request, and send nothing.")]

app = typer.Typer()


@app.command(epilog=EPILOG)
def triage(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="An issue; its first line is the title.")],
    model: Model = None,
) -> Outcome:
    """Say which ops an issue is about. Changes nothing."""
    from .triage import reader
    from .triage.text import Issue

    found = reader.triage(Issue.read(file), model or None)
    screen().row("kind", found.kind)
    screen().row("framework", found.framework or "unknown")
    screen().row("ops", ", ".join(found.ops) or "none")
    return Outcome(found.model_dump())


@app.command(epilog=EPILOG)
def issue(
    source: Source,
    into: Folder = WORKSPACE,
    bundle: Bundles = BUNDLE,
    label: Label = LABEL,
    dry_run: DryRun = False,
    model: Model = None,
    max_tokens: Annotated[int | None, typer.Option(min=1, metavar="N", help="Tokens for the whole run.")] = None,
) -> Outcome:
    """Work on a GitHub issue, and write a bundle for `publish`."""
    from ..tools.options import Budget, Options
    from .github.steps import run_step

    options = Options(into=into, model=model or None, budget=Budget.given(tokens=max_tokens))
    return run_step(source, label, options, bundle, dry_run)


@app.command(epilog=EPILOG)
def publish(
    source: Source, into: Folder = WORKSPACE, bundle: Bundles = BUNDLE, label: Label = LABEL, dry_run: DryRun = False
) -> Outcome:
    """Send a bundle to GitHub: a branch, a draft pull request and a comment."""
    from .github.steps import publish_step

    return publish_step(source, label, into, bundle, dry_run)


@app.command()
def mcp(into: Into = WORKSPACE) -> None:
    """Serve a coding agent over MCP, on standard input and output."""
    from .mcp.server import serve

    serve(into)
