"""Make one model run: find the ops that it lacks or gets wrong, enable them, and check the whole of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, cast

from . import accelerate, sweep
from .agents.run import Run
from .agents.session import Guest
from .analysis import FATAL, Question, direct, try_strategy
from .tools.errors import RequestError
from .tools.frameworks.onnx.model_file import ModelFile
from .tools.gate.blame import Blamed, examine, failing_own_tests, known_spec
from .tools.gate.model_check import ModelCheck
from .tools.models.routing import Finding
from .tools.models.source import TAKES, Source, locate
from .tools.models.strategies import Strategy, plan, with_a_workspace
from .tools.models.trials import Trials
from .tools.options import Options
from .tools.report import Event, ModelReport, OpReport, Progress, Report, Usage
from .tools.spec import OpSpec
from .tools.targets.extension.workspace import Extension
from .tools.targets.target import Package

MOST_ROUNDS = 4  # a wrong op may hide behind one that stops the conversion, or behind another wrong one


def enable_model(
    model: Path,
    inputs: Path | None,
    given: Sequence[OpSpec],
    options: Options,
    progress: Progress,
    *,
    trusted: bool = False,
    packages: Path | None = None,
    guest: Guest | None = None,
) -> Report:
    """`given` are the request's own specs, such as those of custom ops. They are enabled in any case."""
    source = locate(model, trusted)
    if source.kind in ("log", "ir"):
        raise RequestError(f"{model} is no model of a source framework. {TAKES} For this file, try opwright analyze.")
    with Run.open([], options, progress) as run:
        question = Question(str(model), options.into, inputs, trusted, packages)
        work = _Work(
            run, question, source, given, guest, ModelReport(path=str(model), inputs=str(inputs or "generated"))
        )
        if source.kind == "onnx":
            work.on_onnx()
        else:
            work.by_strategies()
        return work.report()


@dataclass
class _Work:
    run: Run
    question: Question
    source: Source
    given: Sequence[OpSpec]
    guest: Guest | None
    found: ModelReport
    ops: dict[str, OpReport] = field(default_factory=dict)
    spent: Usage = field(default_factory=Usage)
    tried: set[tuple[object, ...]] = field(default_factory=set)

    def __post_init__(self) -> None:
        own = [spec for spec in self.run.target.specs() if not spec.standard]
        self.known = {spec.op: spec for spec in [*own, *self.given]}

    def on_onnx(self) -> None:
        found, target = self.found, self.run.target
        model = ModelFile(self.source.path, list(self.known.values()))
        check = ModelCheck(model, model.inputs(self.question.inputs))
        found.path = str(self.source.path) if self.source.repository else found.path
        # OpenVINO cannot read local functions, which the workspace's convert_model inlines.
        found.with_workspace = model.has_functions
        blamed = self.repair(partial(self._examine_onnx, check), "onnx")
        if undefined := sorted(op for op in blamed if op not in self.known and not known_spec(op)):
            found.reason = f"ONNX does not define {', '.join(undefined)}: give each as an .onnxtxt file too"
        if found.result == "passed" and found.with_workspace:
            target.create()
        if found.result == "passed" and {"cpu", "fusion"} <= set(self.run.options.stages):
            progress = self.run.session.progress
            self._keep(accelerate.accelerate(check, found, cast(Extension, target), self._options, progress))

    def by_strategies(self) -> None:
        """The usual capture first, so that the workspace's convert_model takes the model as it is."""
        found, trials = self.found, Trials(self.source, self.question.inputs, self.question.packages)
        self.tell("running", "reading its description")
        if fatal := [each for each in trials.probe(exporter=False) if each.fault in FATAL]:
            direct(fatal[0], self.question)
            found.result, found.reason = "failed", _explained(fatal)
            return
        trials.prepare()
        every, failures = plan(trials.profile), list[str]()
        # optimum-intel is the last resort, since no op can be enabled for it.
        for strategy in with_a_workspace(every) + [each for each in every if each.weights == "fp16"]:
            self.repair(partial(self._examine_by, trials, strategy), strategy.framework or "")
            if found.result != "failed":
                found.command = self.question.conversion(strategy, trials)
                found.strategy, found.reference = strategy.name, trials.reference_name
                found.reason = "; ".join(filter(None, [found.reason, *failures])) or None
                return
            failures.append(f"by {strategy.name}, {found.reason}")
            if trials.reference.stop:
                break
        found.reason = "; ".join(failures)

    def repair(self, look: Callable[[Package | None], Blamed], framework: str) -> Blamed:
        """`look` records how the model fares. Returns the ops that are still to blame."""
        found, target = self.found, self.run.target
        for remaining in reversed(range(MOST_ROUNDS + 1)):
            found.with_workspace |= bool(target.specs())
            self.tell("running", "converting it, and comparing its outputs with the reference's")
            blamed = look(target.as_built() if found.with_workspace else None)
            wanted: Blamed = {spec.op: [] for spec in self.given if spec.op not in self.ops} | blamed
            specs = [spec for op in sorted(wanted) if (spec := self.known.get(op) or known_spec(op, framework))]
            work = {(spec.op, *wanted[spec.op]) for spec in specs}
            if not remaining or work <= self.tried:
                break
            self.tell("running", f"enabling {', '.join(spec.op for spec in specs)}")
            self.tried |= work
            found.cuts += [str(folder) for spec in specs for folder in wanted[spec.op] if str(folder) not in found.cuts]
            options = self._options.model_copy(update={"cuts": tuple(map(Path, found.cuts))})
            self._keep(sweep.enable(specs, options, self.run.session.progress, self.guest))
        suspects = [op for op in self.ops.values() if op.op in blamed]
        for op in suspects if all(op.ok for op in suspects) else ():  # otherwise those that failed explain it
            op.state, op.works_with = "failed", []
            op.reason = f"its own cases pass, but its use in {Path(self.source.name).name} is still wrong"
        return blamed

    def report(self) -> Report:
        found, ops = self.found, list(self.ops.values())
        if found.result == "passed":
            # A node may stop only when it is cut out, as Identity does on strings. The model has now cleared its op.
            ops = [op for op in ops if op.state != "failed" or op.op in self.known]
        self.tell(found.result, found.reason or f"its outputs match those of {found.reference}")
        usage = self.spent.model_copy(update={"seconds": self.run.session.usage.seconds})
        return self.run.finish(ops).model_copy(update={"model": found, "usage": usage})

    def tell(self, status: Literal["running", "passed", "failed", "blocked"], text: str) -> None:
        name = self.source.repository or self.source.path.name
        self.run.session.progress(Event(name, "model", status, text))
        self.run.session.transcript.add(name, status, text)

    def _examine_onnx(self, check: ModelCheck, package: Package | None) -> Blamed:
        found = self.found
        blamed, stop, _ = examine(check, package, found)
        if found.result == "failed" and not package and not (stop and stop.names_missing_ops):
            # The workspace's convert_model repairs some faults of the stock one with no op at all.
            repaired = found.model_copy()
            again = examine(check, empty := self.run.target.as_built(), repaired)
            if repaired.result == "passed" or (stop and not again.stop):
                package, blamed, found.with_workspace = empty, again.blamed, True
                found.result, found.reason, found.judged_by = repaired.result, repaired.reason, repaired.judged_by
                found.reference = repaired.reference
        return failing_own_tests(check, package) if found.result == "failed" and not blamed else blamed

    def _examine_by(self, trials: Trials, strategy: Strategy, package: Package | None) -> Blamed:
        attempt = try_strategy(self.question, trials, strategy, package, thorough=False)
        self.found.result = "failed" if attempt.result == "skipped" else attempt.result
        self.found.reason = _explained(attempt.findings) or attempt.reason
        return {op: [] for each in attempt.findings if each.op_gap and not strategy.weights for op in each.ops}

    @property
    def _options(self) -> Options:
        return self.run.options.model_copy(update={"budget": self.run.options.budget.less(self.spent)})

    def _keep(self, report: Report) -> None:
        self.ops |= {op.op: op for op in report.ops}
        self.spent = self.spent.plus(report.usage)
        if report.transcript:
            self.run.session.transcript.add(self.source.path.name, "enabled", f"Its transcript: {report.transcript}")


def _explained(findings: list[Finding]) -> str:
    return "; ".join(
        each.cause
        if each.op_gap
        else " ".join(
            [f"{each.cause} (no op gap: {each.fault}, for {each.owner})", *each.hints, each.next or ""]
        ).strip()
        for each in findings
    )
