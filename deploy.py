"""Make one model run: find the ops that it lacks or gets wrong, enable them, and check the whole of it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from . import sweep
from .agents.run import Run
from .tools.frameworks.onnx.model_file import ModelFile
from .tools.gate.blame import examine, failing_own_tests, known_spec
from .tools.gate.model_check import ModelCheck
from .tools.options import Options
from .tools.report import Event, ModelReport, OpReport, Progress, Report, Usage
from .tools.spec import OpSpec

MOST_ROUNDS = 4  # a wrong op may hide behind one that stops the conversion, or behind another wrong one


def enable_model(
    path: Path, inputs: Path | None, given: Sequence[OpSpec], options: Options, progress: Progress
) -> Report:
    """`given` are the request's own specs, such as those of custom ops. They are enabled in any case."""
    with Run.open([], options, progress) as run:
        known = {spec.op: spec for spec in [*(each for each in run.target.specs() if not each.standard), *given]}
        model = ModelFile(path, list(known.values()))
        check = ModelCheck(model, model.inputs(inputs))
        found = ModelReport(path=str(path), inputs=str(inputs) if inputs else "generated")
        ops: dict[str, OpReport] = {}
        spent, tried = Usage(), set[tuple[object, ...]]()

        def tell(status: Literal["running", "passed", "failed", "blocked"], text: str) -> None:
            progress(Event(path.name, "model", status, text))
            run.session.transcript.add(path.name, status, text)

        for remaining in reversed(range(MOST_ROUNDS + 1)):
            package = run.target.as_built() if run.target.specs() or model.has_functions else None
            tell("running", "converting it, and comparing its outputs with the reference's")
            blamed, stop = examine(check, package, found)
            if found.result == "failed" and not package and not (stop and stop.names_missing_ops):
                # The workspace's convert_model repairs some faults of the stock one with no op at all.
                repaired = found.model_copy()
                again = examine(check, empty := run.target.as_built(), repaired)
                if repaired.result == "passed" or (stop and not again.stop):
                    run.target.create()
                    package, found, blamed = empty, repaired, again.blamed
            if found.result == "failed" and not blamed:
                blamed = failing_own_tests(check, package)
            wanted: dict[str, list[Path]] = {spec.op: [] for spec in given if spec.op not in ops}
            wanted |= blamed
            specs = [spec for op in sorted(wanted) if (spec := known.get(op) or known_spec(op))]
            work = {(spec.op, *wanted[spec.op]) for spec in specs}
            if not remaining or work <= tried:
                break
            tell("running", f"enabling {', '.join(spec.op for spec in specs)}")
            tried |= work
            found.cuts += [str(folder) for spec in specs for folder in wanted[spec.op] if str(folder) not in found.cuts]
            update = {"cuts": tuple(map(Path, found.cuts)), "budget": options.budget.less(spent)}
            report = sweep.enable(specs, options.model_copy(update=update), progress)
            ops |= {op.op: op for op in report.ops}
            spent = spent.plus(report.usage)
            run.session.transcript.add(path.name, "enabled", f"Its transcript: {report.transcript}")

        if found.result == "passed":
            # A node may stop only when it is cut out, as Identity does on strings. The model has now cleared its op.
            ops = {name: op for name, op in ops.items() if op.state != "failed" or name in known}
        if model.has_functions and found.result == "passed":
            run.target.create()  # OpenVINO cannot read local functions, which the workspace's convert_model inlines
        found.with_workspace = package is not None
        if undefined := sorted(op for op in blamed if op not in {spec.op for spec in specs}):
            found.reason = f"ONNX does not define {', '.join(undefined)}: give each as an .onnxtxt file too"
        for op in [op for op in ops.values() if op.op in blamed and op.ok]:
            op.state, op.works_with = "failed", []
            op.reason = f"its own cases pass, but its use in {path.name} is still wrong"
        tell(found.result, found.reason or f"its outputs match those of {found.reference}")
        usage = spent.model_copy(update={"seconds": run.session.usage.seconds})
        return run.finish(list(ops.values())).model_copy(update={"model": found, "usage": usage})
