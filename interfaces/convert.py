"""Convert a model to OpenVINO IR with a workspace."""

import re
import shlex
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from xml.etree import ElementTree

import openvino as ov
from pydantic import BaseModel

from ..analysis import FATAL, Question
from ..tools.errors import Blocked, RequestError
from ..tools.models.source import Source, is_archive_or_pickle, locate
from ..tools.models.strategies import plan, with_a_workspace
from ..tools.models.trials import Trials
from ..tools.options import Options
from ..tools.targets import open_target
from ..tools.targets.target import Package
from .op_names import OpNames
from .screen import Screen

UNREADABLE = "cannot be read as a model. It may be empty, cut short or no model at all."
LACKING = re.compile(r"(?:No conversion rule found for operations|Conversion is failed for): (.+)")
SOURCE_LOCATION = re.compile(r"^(Check '.*' failed at |Exception from |FrontEnd API failed with ).*\n", re.MULTILINE)


class LacksOps(Blocked):
    """Enabling ops may make the model convert."""


class Conversion(BaseModel):
    output: Path
    workspace: Path | None  # None: stock OpenVINO converted it
    custom_ops: list[str] = []
    library: Path | None = None  # set when the IR cannot be read without it
    strategy: str | None = None  # for a PyTorch or TensorFlow model
    reference: str | None = None  # the framework whose outputs the IR's were found to match
    unchecked: str | None = None  # why they could not be compared


def convert_file(
    name: str | Path,
    output: Path,
    into: Path,
    *,
    fuse: bool,
    strategies: str | None = None,
    inputs: Path | None = None,
    trusted: bool = False,
    packages: Path | None = None,
) -> Conversion:
    model = Path(name)
    if output.suffix != ".xml" or output.is_dir():
        raise RequestError(f"The output must be a file whose name ends in .xml, not {output}.")
    if model.resolve() in (output.resolve(), output.with_suffix(".bin").resolve()):
        raise RequestError(f"The output would overwrite {model}. Give it another name.")
    target = open_target(into)
    package = target.load() if (target.root / "manifest.json").exists() else None
    if not package and (fuse or into != Options().into):
        raise RequestError(f"{into} is not a workspace that holds ops. `opwright enable OP` makes one.")
    conversion = Conversion(output=output, workspace=into if package else None)
    source = None if model.is_file() and not is_archive_or_pickle(model) else locate(name, trusted)
    if source and source.kind != "onnx":
        question = Question(str(model), into, inputs, trusted, packages)
        _in_the_sandbox(question, source, strategies, target.as_built() if package else None, fuse, conversion)
    else:
        _by_openvino(source.path if source else model, output, into, package, fuse)
    conversion.custom_ops = _custom_ops(output)
    conversion.library = package.LIBRARY if package and conversion.custom_ops else None
    return conversion


def _by_openvino(model: Path, output: Path, into: Path, package: ModuleType | None, fuse: bool) -> None:
    """For a file that OpenVINO reads without running any of it."""
    # Asked first, since OpenVINO would go on to try other formats and fill the screen with their complaints.
    if model.suffix == ".onnx" and not ov.frontend.FrontEndManager().load_by_framework("onnx").supported(str(model)):
        raise RequestError(f"{model} {UNREADABLE}")
    try:
        converted = package.convert_model(str(model), fuse=fuse) if package else ov.convert_model(str(model))
    except Exception as error:  # OpenVINO's conversion errors share no base class
        raise _explain(error, model, into) from None
    output.parent.mkdir(parents=True, exist_ok=True)
    try:
        ov.save_model(converted, str(output), compress_to_fp16=False)
    except RuntimeError as error:
        raise Blocked(f"Cannot save {output}: {_cause(error)}") from None


def _in_the_sandbox(
    question: Question, source: Source, asked: str | None, package: Package | None, fuse: bool, result: Conversion
) -> None:
    """The first strategy whose outputs are not wrong gives the IR."""
    trials = Trials(source, question.inputs, question.packages)
    strategies = plan(trials.profile, asked)
    if asked and strategies != with_a_workspace(strategies):
        raise RequestError("optimum-intel writes a folder, not one IR. `opwright analyze` prints its command.")
    causes = [each.cause for each in trials.probe(exporter=False) if each.fault in FATAL]
    if not causes:
        trials.prepare()
    gap = False
    for strategy in [] if causes else with_a_workspace(strategies):
        with TemporaryDirectory(prefix="opwright-") as scratch:
            attempt = trials.attempt(strategy, package, thorough=False, fuse=fuse, keep=Path(scratch))
            if attempt.result in ("passed", "blocked"):
                result.output.parent.mkdir(parents=True, exist_ok=True)
                for suffix in (".bin", ".xml"):
                    shutil.copyfile(Path(scratch, f"model{suffix}"), result.output.with_suffix(suffix))
                result.strategy, result.unchecked = strategy.name, attempt.reason
                result.reference = None if attempt.reason else trials.reference_name
                return
        causes.append(f"By {strategy.name}: {'; '.join(each.cause for each in attempt.findings) or attempt.reason}")
        gap |= any(each.ops for each in attempt.findings)
    next_step = question.command("enable" if gap else "analyze")
    raise (LacksOps if gap else Blocked)(
        "\n".join([f"{source.name} does not convert to an IR that runs right.", *causes, f"Try: {next_step}"])
    )


def show_conversion(screen: Screen, conversion: Conversion) -> None:
    means = f"the workspace {conversion.workspace}" if conversion.workspace else "stock OpenVINO (no workspace here)"
    screen.say(f"Saved {conversion.output}, converted with {means}.", "bold green")
    if conversion.strategy:
        compared = conversion.unchecked or f"its outputs match {conversion.reference}'s"
        screen.say(f"By the strategy {conversion.strategy}, {compared}.")
    if conversion.library:
        screen.say(f"The IR holds {', '.join(conversion.custom_ops)}, so it needs the library. Before reading it:")
        screen.verbatim(f"core.add_extension({str(conversion.library)!r})")
    else:
        screen.say("The IR holds only stock ops: it runs anywhere, with no extension.")


def _custom_ops(ir: Path) -> list[str]:
    """Read from the saved file, which also shows the bodies of loops and branches."""
    layers = ElementTree.parse(ir).iter("layer")
    return sorted({layer.attrib["type"] for layer in layers if not layer.attrib["version"].startswith("opset")})


def _explain(error: Exception, model: Path, into: Path) -> Exception:
    cause = _cause(error)
    lacking = [op.strip() for ops in LACKING.findall(cause) for op in ops.split(",")]
    if not lacking:
        return RequestError(f"{model} {UNREADABLE}\n{cause}")
    names = OpNames(into=into)
    known = dict.fromkeys(op for word in lacking for op in names.find(word))
    lines = [f"{model} does not convert.", cause]
    if known:
        where = [] if into == Options().into else ["--into", str(into)]
        lines.append(f"Try: {shlex.join(['opwright', 'enable', *known, *where])}")
    if unknown := [word for word in lacking if not names.find(word)]:
        lines.append(f"ONNX does not define {', '.join(unknown)}. Write each as a function: opwright enable OP.onnxtxt")
    return (LacksOps if known else Blocked)("\n".join(lines))


def _cause(error: Exception) -> str:
    return SOURCE_LOCATION.sub("", str(error)).strip()[-2000:]
