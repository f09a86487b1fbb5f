"""Enable many ops in one go: each is a run of its own, so they can go side by side and finish one by one."""

import traceback
from collections.abc import Iterator, Sequence
from functools import reduce
from pathlib import Path
from typing import NamedTuple

from . import contribute, orchestrator
from .agents.run import Run
from .agents.session import Guest
from .tools import catalog
from .tools.errors import Blocked, RequestError
from .tools.executor import completed
from .tools.frameworks import framework
from .tools.gate.stock import run_tests
from .tools.options import Options
from .tools.report import Event, Progress, Report, Usage
from .tools.spec import OpSpec
from .tools.targets import is_checkout
from .tools.workspace.cache import write_if_changed


class Share(NamedTuple):
    spec: OpSpec
    options: Options
    run_folder: Path


def failing(source: str, options: Options, progress: Progress) -> list[OpSpec]:
    """The ops that fail one of the framework's own tests on the stock wheel, and those that the catalog holds."""
    progress(Event(source, "survey", "running", "running the framework's tests on the stock wheel"))
    specs = [framework(source).spec(op) for op in framework(source).names()]
    verdicts = run_tests([(spec, framework(source).tests(spec)) for spec in specs])
    known = catalog.ops(source) if options.drafts else []
    chosen = [spec for spec in specs if verdicts[spec.op].failures or spec.op in known]
    progress(Event(source, "survey", "passed", f"{len(chosen)} of {len(specs)} ops to work on"))
    # Other ops' expansions may use these.
    return sorted(chosen, key=lambda spec: (spec.op not in known, not spec.elementwise))


def enable(specs: Sequence[OpSpec], options: Options, progress: Progress, guest: Guest | None = None) -> Report:
    """The same call finishes an interrupted run, and does not repeat the ops that had finished."""
    if is_checkout(options.into) and not guest:
        return contribute.enable(specs, options, progress)
    if guest or len(specs) == 1 or (options.jobs == 1 and not options.scheduler):
        return orchestrator.enable(specs, options, progress, guest)
    with Run.open(specs, options, progress) as run:
        kept = {spec.op: run.folder / f"{spec.slug}.report" for spec in specs}
        reports = {op: Report.model_validate_json(path.read_bytes()) for op, path in kept.items() if path.exists()}

        def usage() -> Usage:
            return reduce(Usage.plus, (each.usage for each in reports.values()), Usage()).model_copy(
                update={"seconds": run.session.usage.seconds}
            )

        def shares() -> Iterator[Share]:
            for spec in [spec for spec in specs if spec.op not in reports]:
                progress(Event(spec.op, "enable", "running", "started"))
                alone = {"into": run.target.root, "budget": options.budget.less(usage()), "jobs": 1, "scheduler": None}
                yield Share(spec, options.model_copy(update=alone), run.folder)

        for share, report in completed(_enable_one, shares(), options.jobs, options.scheduler):
            write_if_changed(kept[share.spec.op], report.model_dump_json().encode())
            reports[share.spec.op], op = report, report.ops[0]
            text = f"{op.state} ({len(reports)} of {len(specs)} ops)"
            progress(Event(op.op, "enable", "passed" if op.ok else "failed", text))
            run.session.transcript.add(op.op, text, f"Its transcript: {report.transcript}")
        ops = {spec.op: reports[spec.op].ops[0] for spec in specs}
        needed = {op.op: op for report in reports.values() for op in report.ops if op.op not in ops}
        return run.finish([*ops.values(), *needed.values()]).model_copy(update={"usage": usage()})


def verify(into: Path, progress: Progress, *, full: bool = False, seed: int | None = None) -> Report:
    if is_checkout(into):
        return contribute.verify(into, progress)
    return orchestrator.verify(into, progress, full=full, seed=seed)


def resume(into: Path, progress: Progress) -> Report:
    if is_checkout(into):
        raise RequestError("In a checkout, repeat the enable command: it goes on from the last step that it committed.")
    return enable(*Run.interrupted(into), progress)


def _enable_one(share: Share) -> Report:
    if not share.run_folder.exists():
        raise Blocked("Dask workers must see the workspace and opwright's cache at the same paths as this machine.")
    try:
        return orchestrator.enable([share.spec], share.options, lambda _: None)
    except (Blocked, RequestError, OSError):
        raise
    except Exception as error:  # the other ops go on
        traceback.print_exc()
        op = orchestrator.blocked(share.spec, share.options, f"opwright has a bug, please report it: {error!r}")
        return Report(run=share.run_folder.name, workspace=str(share.options.into), ops=[op])
