"""What a chat can do and what it remembers, whether rules or a model read the person's words."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import count
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

from ..tools.errors import RequestError
from ..tools.models.routing import Analysis
from ..tools.models.source import SUFFIXES
from ..tools.models.strategies import STRATEGIES
from ..tools.options import Options
from ..tools.report import STAGES, OpReport, Report
from ..tools.targets import specs_in, status_in
from .op_names import OpNames
from .progress import watch
from .render import show_report, show_status
from .render_analysis import show_analysis
from .requests import Request
from .screen import Screen

if TYPE_CHECKING:
    from .convert import Conversion


class Offer(NamedTuple):
    question: str
    accept: Callable[[], object]  # what "yes" runs


class Conversation:
    """Every result is shown from here, out of its report, so nobody's words can stand in for a state."""

    def __init__(self, options: Options, screen: Screen) -> None:
        self.options = options
        self.screen = screen
        self.reports: list[Report] = []
        self.analyses: list[Analysis] = []
        self.last: Request | None = None  # what "it" means
        self.conversions: list[Conversion] = []
        self.offer: Offer | None = None

    @property
    def names(self) -> OpNames:
        """Read afresh, since a run may have added a custom op."""
        return OpNames(into=self.options.into)

    @property
    def latest(self) -> dict[str, OpReport]:
        """Each op's newest result."""
        return {op.op: op for report in self.reports for op in report.ops}

    def enable(self, request: Request) -> Report:
        options = self.options.model_copy(update={"stages": request.stages})
        report = self._keep(watch(lambda progress: request.fulfil(options, progress)))
        working = {op.op for op in report.ops if op.state == "already_supported" and not request.stages}
        self.last = request
        self.offer_to_enable(Request(tuple(spec for spec in request.specs if spec.op in working), STAGES))
        if request.model and (model := report.model) and model.result == "passed":
            faster = bool(model.acceleration and model.acceleration.timings)
            self._offer_to_convert(request, model.strategy, fuse=faster)
        return report

    def check(self, request: Request) -> Report:
        """Try ops on stock OpenVINO. With no drafts, no model and a scratch workspace, nothing can be written."""
        from .. import orchestrator

        with TemporaryDirectory() as scratch:
            options = Options(into=Path(scratch, "ops"), drafts=False)
            report = watch(lambda progress: orchestrator.enable(request.specs, options, progress))
        held = self.held()
        for op in report.ops:
            self.screen.say(_verdict(op), "bold")
            if op.op in held:
                self.screen.say(f'{self.options.into} has code for {op.op}; "verify" checks that code.')
        lacking = {op.op for op in report.ops if op.state == "failed"} - set(held)
        self.last = request
        self.offer_to_enable(Request(tuple(spec for spec in request.specs if spec.op in lacking)))
        return report

    def analyze(self, model: Path, inputs: Path | None = None) -> Analysis:
        """A model's own code never runs from a chat: that takes a flag on the command line."""
        from .. import analysis

        question = analysis.Question(str(model), self.options.into, inputs)
        report = watch(lambda progress: analysis.analyze(question, progress))
        show_analysis(self.screen, report)
        self.analyses.append(report)
        if report.profile.kind not in ("log", "ir"):
            self.last = Request((), model=model, inputs=inputs)
            if report.next == question.command("enable"):
                self.offer_to_enable(self.last)
            elif best := next((each for each in report.attempts if each.command == report.next), None):
                self._offer_to_convert(self.last, best.strategy)
        return report

    def convert(
        self, request: Request, output: Path | None = None, strategy: str | None = None, fuse: bool = False
    ) -> "Conversion":
        from .convert import LacksOps, convert_file, show_conversion

        if not (model := request.model):
            raise RequestError('Name a model, as in "convert model.onnx to model.xml".')
        output = (output or _free_name(model)).expanduser()
        settings: dict[str, Any] = {"fuse": fuse, "strategies": strategy, "inputs": request.inputs}
        self.last = request
        self.screen.say(f"Converting {model}; a large model takes minutes.", "dim")
        # A process can load the workspace's library only once, and the chat may rebuild it.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            converting = pool.submit(convert_file, model.expanduser(), output, self.options.into, **settings)
        try:
            self.conversions.append(converting.result())
        except LacksOps:
            self.offer_to_enable(request)
            raise
        show_conversion(self.screen, self.conversions[-1])
        return self.conversions[-1]

    def verify(self, full: bool = False) -> Report:
        from .. import sweep

        return self._keep(watch(lambda progress: sweep.verify(self.options.into, progress, full=full)))

    def resume(self) -> Report:
        from .. import sweep

        return self._keep(watch(lambda progress: sweep.resume(self.options.into, progress)))

    def status(self, ops: list[str]) -> dict[str, Any]:
        """The parts of these ops, or of all that the workspace holds."""
        statuses = {op: status_in(self.options.into, op) for op in ops or self.held()}
        for op, status in statuses.items():
            show_status(self.screen, op, status)
        if not statuses:
            self.screen.say(f"{self.options.into} holds no ops yet.")
        return statuses

    def held(self) -> list[str]:
        return [spec.op for spec in specs_in(self.options.into)]

    def offer_to_enable(self, request: Request) -> None:
        if what := ", ".join(spec.op for spec in request.specs) or request.model:
            anyway = f"Build {what} anyway, with all five stages (--stages all)?"
            self.offer = Offer(anyway if request.stages else f"Enable {what}?", partial(self.enable, request))

    def _offer_to_convert(self, request: Request, strategy: str | None, fuse: bool = False) -> None:
        if request.model and not (strategy and STRATEGIES[strategy].weights):  # optimum-intel saves its own
            output = _free_name(request.model)
            self.offer = Offer(f"Save its IR as {output}?", partial(self.convert, request, output, strategy, fuse))

    def _keep(self, report: Report) -> Report:
        self.reports.append(report)
        show_report(self.screen, report)
        return report


def _free_name(model: Path) -> Path:
    """For an IR in the current folder that overwrites nothing."""
    stem = model.stem if model.suffix.lower() in SUFFIXES else model.name or "model"
    names = (Path(f"{stem}{f'-{number}' if number > 1 else ''}.xml") for number in count(1))
    return next(path for path in names if not path.exists() and not path.with_suffix(".bin").exists())


def _verdict(op: OpReport) -> str:
    total = op.cases.passed + op.cases.failed
    if op.state == "already_supported":
        return f"Yes: {op.op} already works in stock OpenVINO. All {total} cases pass."
    if op.state == "failed" and total:
        return f"No: stock OpenVINO passes {op.cases.passed_before} of {total} cases of {op.op}."
    return f"I could not check {op.op}: {op.reason}"
