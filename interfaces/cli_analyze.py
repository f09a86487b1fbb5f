"""The commands that take a whole model, and the check of a finished fix."""

from pathlib import Path
from typing import Annotated

import typer

from .command import EPILOG, WORKSPACE, AlsoInto, Into, Model, Outcome, screen

KINDS = "A Hugging Face id or folder, an ONNX file, a .pt2, a TorchScript file or a SavedModel"
Inputs = Annotated[Path | None, typer.Option(metavar="FILE.npz", help="Real inputs for the model.")]
Trust = Annotated[
    bool, typer.Option("--trust-remote-code", help="Run the model's own Python code and pickles, in the sandbox.")
]
Packages = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Load the model with the packages of `pip install --target DIR`.")
]
Strategies = Annotated[
    str | None, typer.Option("--strategy", metavar="LIST", help="Try only these, such as trace,export or optimum-int8.")
]

app = typer.Typer()


@app.command(epilog=EPILOG)
def analyze(
    subject: Annotated[str, typer.Argument(metavar="MODEL", help=f"{KINDS}; also an IR, or an error's .log.")],
    into: Into = WORKSPACE,
    inputs: Inputs = None,
    strategies: Strategies = None,
    first: Annotated[bool, typer.Option("--first", help="Stop at the first strategy that works.")] = False,
    probe: Annotated[bool, typer.Option("--probe", help="Only describe it; no weights are downloaded.")] = False,
    trust: Trust = False,
    packages: Packages = None,
    model: Model = None,
) -> Outcome:
    """Find out whether a model runs in OpenVINO, why not, and who should act."""
    from .. import analysis
    from .progress import watch
    from .render_analysis import show_analysis

    question = analysis.Question(subject, into, inputs, trust, packages)
    report = watch(lambda tell: analysis.analyze(question, tell, strategies=strategies, first=first, probe_only=probe))
    if model:
        from ..agents.analyst import advise

        watch(lambda progress: advise(report, model, progress))
    show_analysis(screen(), report)
    return Outcome(report.model_dump(mode="json"), 0 if report.ok or (probe and not report.findings) else 1)


@app.command(epilog=EPILOG)
def convert(
    model: Annotated[str, typer.Argument(metavar="MODEL", help=f"{KINDS}.")],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="OUT.xml", help="Where to save the IR.")],
    into: Into = WORKSPACE,
    fuse: Annotated[bool, typer.Option("--fuse", help="Use the workspace's kernels where they are faster.")] = False,
    inputs: Inputs = None,
    strategies: Strategies = None,
    trust: Trust = False,
    packages: Packages = None,
) -> Outcome:
    """Convert a model to OpenVINO IR with a workspace."""
    from .convert import convert_file, show_conversion

    conversion = convert_file(
        model, output, into, fuse=fuse, strategies=strategies, inputs=inputs, trusted=trust, packages=packages
    )
    show_conversion(screen(), conversion)
    return Outcome(conversion.model_dump(mode="json"))


@app.command(epilog=EPILOG)
def presubmit(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="A workspace, or a checkout.")] = WORKSPACE,
    original: Annotated[
        str | None, typer.Option(metavar="MODEL", help="The model that failed, which must now run right.")
    ] = None,
    inputs: Inputs = None,
    trust: Trust = False,
    into: AlsoInto = None,
) -> Outcome:
    """Check that a finished fix is ready for review. Changes no source file."""
    from ..analysis import Question
    from ..presubmit import check
    from .progress import watch
    from .render_analysis import show_presubmission

    folder = into or folder
    question = Question(original, folder, inputs, trust) if original else None
    result = watch(lambda progress: check(folder, question, progress))
    show_presubmission(screen(), result)
    return Outcome(result.model_dump(mode="json"), 0 if result.ready else 1)
