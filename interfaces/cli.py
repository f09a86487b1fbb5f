"""The command line. Each command imports what it needs when it runs, which keeps `--help` instant."""

import json
import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, NoReturn, TextIO

import typer

from ..tools.errors import Blocked, RequestError
from . import cli_analyze, cli_bench, cli_eval, cli_gpu, cli_headless
from .command import EPILOG, WORKSPACE, AlsoInto, Into, Jobs, Model, NoDrafts, Outcome, Scheduler, reported, screen

INTERRUPTED = 130
Full = Annotated[bool, typer.Option("--full", help="Run every case, not a seeded sample.")]

app = typer.Typer(add_completion=False, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]})
app.add_typer(cli_analyze.app)
app.add_typer(cli_headless.app)
app.add_typer(cli_eval.app)
app.add_typer(cli_bench.app)
app.command(epilog=EPILOG)(cli_gpu.tune)


@app.callback(invoke_without_command=True, epilog=EPILOG)
def chat(context: typer.Context, into: Into = WORKSPACE, model: Model = None, no_drafts: NoDrafts = False) -> Any:
    """Enable operators in OpenVINO, and prove it with real builds. With no command, opens a chat."""
    if command := context.invoked_subcommand:
        for name in context.params:
            if (source := context.get_parameter_source(name)) and source.name == "COMMANDLINE":
                raise RequestError(f"Put --{name.replace('_', '-')} after '{command}'.")
        return None
    from ..tools.options import Options
    from .chat import converse

    return Outcome(*converse(Options(into=into, model=model or None, drafts=not no_drafts), screen()))


@app.command(epilog=EPILOG)
def enable(
    request: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="REQUEST...", help="Op names, a sentence, a model (file, folder or Hugging Face id), or op specs."
        ),
    ] = None,
    into: Into = WORKSPACE,
    source: Annotated[str, typer.Option("--from", metavar="FRAMEWORK", help="onnx, pytorch or tensorflow.")] = "onnx",
    stages: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="all, or some of core,frontend,cpu,gpu,fusion; also for an op that works."),
    ] = None,
    inputs: Annotated[Path | None, typer.Option(metavar="FILE.npz", help="Real inputs for the model.")] = None,
    reference: Annotated[
        Path | None,
        typer.Option(metavar="FILE.py", help="A NumPy function that a custom op must match."),
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Every op of the framework that fails today.")] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    full: Full = False,
    tune: Annotated[bool, typer.Option("--tune", help="Try other CPU kernels; keep what is right and faster.")] = False,
    no_drafts: NoDrafts = False,
    scaffold: Annotated[
        bool | None,
        typer.Option(
            "--scaffold/--no-scaffold", help="Leave a placeholder where nothing passes; the default in a checkout."
        ),
    ] = None,
    commit: Annotated[bool, typer.Option("--commit", help="Also commit inside your own repository.")] = False,
    model: Model = None,
    trust: cli_analyze.Trust = False,
    packages: cli_analyze.Packages = None,
    max_steps: Annotated[int | None, typer.Option(min=1, metavar="N", help="Model calls for one agent.")] = None,
    max_tokens: Annotated[int | None, typer.Option(min=1, metavar="N", help="Tokens for the whole run.")] = None,
    max_seconds: Annotated[int | None, typer.Option(min=1, metavar="N", help="No model call starts later.")] = None,
) -> Outcome:
    """Make ops work in OpenVINO."""
    from ..tools.options import Budget, Options
    from ..tools.report import Progress, Report
    from ..tools.targets import is_checkout
    from .op_names import OpNames
    from .progress import watch
    from .requests import Request, parse_arguments, parse_stages, parse_with_reference

    if bool(request) == every:
        raise RequestError("Give either a request, such as an op's name, or --all. See --help.")
    if every and is_checkout(into):
        raise RequestError("--all is for a workspace. In a checkout each op gets a branch, so name the ops.")
    asked = () if stages is None else parse_stages(stages)
    if reference and is_checkout(into):
        raise RequestError("--reference is for a workspace. In a checkout, a new op needs its .onnxtxt definition.")
    if reference:
        wanted = parse_with_reference(request or [], OpNames(into=into), reference)
    else:
        wanted = parse_arguments(request, OpNames(source.lower(), into)) if request else Request(())
    options = Options(
        into=into,
        stages=asked or wanted.stages or (("cpu", "fusion") if tune else ()),
        tune=tune,
        for_speed=not every,
        jobs=jobs or (min(len(os.sched_getaffinity(0)), 8) if every else 1),
        scheduler=scheduler,
        full=full,
        drafts=not no_drafts,
        scaffold=is_checkout(into) if scaffold is None else scaffold,
        commit=commit,
        model=model or None,
        budget=Budget.given(steps=max_steps, tokens=max_tokens, seconds=max_seconds),
    )
    if inputs and not wanted.model:
        raise RequestError("--inputs is for a model file, and the request names none.")

    def work(progress: Progress) -> Report:
        from .. import sweep

        specs = tuple(sweep.failing(source.lower(), options, progress)) if every else wanted.specs
        whole = wanted._replace(specs=specs, inputs=inputs or wanted.inputs, trusted=trust, packages=packages)
        return whole.fulfil(options, progress)

    report = watch(work)
    outcome = reported(report)
    if working := [
        op.op for op in report.ops if op.state == "already_supported" and not (options.stages or op.checkout)
    ]:
        screen().say(f"To build {', '.join(working)} anyway, run the same command with --stages all.")
    return outcome


@app.command(epilog=EPILOG)
def verify(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="The workspace.")] = WORKSPACE,
    full: Full = False,
    seed: Annotated[int | None, typer.Option(min=0, metavar="N", help="Replay the cases of a report.")] = None,
    into: AlsoInto = None,
) -> Outcome:
    """Rebuild a workspace and check every op in it."""
    from .. import sweep
    from .progress import watch

    return reported(watch(lambda progress: sweep.verify(into or folder, progress, full=full, seed=seed)))


@app.command(epilog=EPILOG)
def status(op: Annotated[str, typer.Argument(metavar="OP", help="The op's name.")], into: Into = WORKSPACE) -> Outcome:
    """Show which parts of an op exist."""
    from ..tools.targets import status_in
    from .op_names import OpNames
    from .render import show_status

    name = OpNames(into=into).for_status(op)
    parts = status_in(into, name)
    show_status(screen(), name, parts)
    return Outcome(parts)


@app.command(epilog=EPILOG)
def promote(op: Annotated[str, typer.Argument(metavar="OP", help="The op's name.")], into: Into = WORKSPACE) -> Outcome:
    """Check an op that a model wrote, and add it to your catalog."""
    from .. import promotion
    from .op_names import OpNames
    from .progress import watch

    name = OpNames(into=into).resolve(op)
    return reported(watch(lambda progress: promotion.promote(name, into, progress)))


@app.command(epilog=EPILOG)
def conformance(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="The workspace.")] = WORKSPACE,
    atol: Annotated[float, typer.Option(min=0, metavar="X", help="Add this to each test's own tolerance.")] = 0,
    source: Annotated[str, typer.Option("--from", metavar="FRAMEWORK", help="onnx or pytorch.")] = "onnx",
    into: AlsoInto = None,
) -> Outcome:
    """Count a framework's own tests that pass with a workspace, and without it."""
    from ..evals import conformance, conformance_pytorch
    from .render import show_conformance

    if source.lower() not in ("onnx", "pytorch"):
        raise RequestError(f"There are no tests of {source} to count. Give onnx or pytorch.")
    if atol and source.lower() != "onnx":
        raise RequestError("--atol is for ONNX's tests.")
    screen(stderr=True).say("Running the framework's tests with and without the workspace; this takes minutes.")
    folder = into or folder
    counted = conformance.count(folder, atol) if source.lower() == "onnx" else conformance_pytorch.count(folder)
    show_conformance(screen(), counted)
    return Outcome(counted.model_dump(), 1 if counted.regressions or counted.newly_wrong else 0)


@app.command(epilog=EPILOG)
def resume(into: Into = WORKSPACE) -> Outcome:
    """Finish an interrupted run."""
    from .. import sweep
    from .progress import watch

    return reported(watch(lambda progress: sweep.resume(into, progress)))


@app.command(epilog=EPILOG)
def doctor(model: Model = None) -> Outcome:
    """Check the set-up, and give the fix for each fault."""
    from .doctor import diagnose, show_diagnosis

    diagnosis = diagnose(model)
    show_diagnosis(screen(), diagnosis)
    return Outcome(diagnosis.model_dump(), 0 if diagnosis.ok else 1)


def main() -> NoReturn:
    # Importing openvino sends an event unless this comes first.
    os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", ORT_DISABLE_TELEMETRY="1")
    os.environ["GIT_PYTHON_REFRESH"] = "quiet"  # or a missing git breaks an import, even for `doctor`
    arguments = [argument for argument in sys.argv[1:] if argument != "--json"]
    as_json = "--json" in sys.argv[1:] and not {"-h", "--help"} & set(arguments)
    with _document_stream(as_json) as stream:
        outcome = _run(arguments)
        if stream:
            print(json.dumps(outcome.document, indent=2), file=stream)
    if outcome.status == INTERRUPTED:
        _abandon_run()
    sys.exit(outcome.status)


def _run(arguments: Sequence[str]) -> Outcome:
    try:
        result = typer.main.get_command(app).main(arguments, "opwright", standalone_mode=False)
    except typer.TyperException as error:
        return _failure(f"{error.format_message().rstrip('.')}. See --help.", 2)
    except RequestError as error:
        return _failure(str(error), 2)
    except (Blocked, OSError) as error:
        return _failure(str(error), 1)
    except Exception as error:
        traceback.print_exc()
        return _failure(f"opwright has a bug, please report it: {error!r}", 1)
    if result == INTERRUPTED:  # Typer's answer to Ctrl-C
        return _failure("Interrupted. To finish a run, repeat it or use opwright resume [--into].", INTERRUPTED)
    return result if isinstance(result, Outcome) else Outcome({})


@contextmanager
def _document_stream(as_json: bool) -> Iterator[TextIO | None]:
    """Keep standard output for the JSON document: whatever else writes there, native code too, reaches stderr."""
    if not as_json:
        yield None
        return
    with suppress(BrokenPipeError), os.fdopen(os.dup(1), "w") as stream:
        os.dup2(2, 1)
        yield stream


def _abandon_run() -> NoReturn:
    """Leave without waiting for the agents' threads. Checkpoints make that safe."""
    from ..tools.workspace import sandbox

    sys.stdout.flush()
    sandbox.stop_all()
    os._exit(INTERRUPTED)


def _failure(message: str, status: int) -> Outcome:
    screen(stderr=True).error(message)
    return Outcome({"error": message}, status)
