"""A run's own files: its request, checkpoints and scratch copies while it lasts, and its transcript after."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.pregel import Pregel

from ..tools.errors import RequestError
from ..tools.gate import memory
from ..tools.options import Options
from ..tools.report import OpReport, Progress, Report
from ..tools.spec import OpSpec
from ..tools.targets import open_target
from ..tools.targets.target import Target
from ..tools.workspace import build
from ..tools.workspace.cache import cache_dir, digest, run_name, write_if_changed
from .job import Job
from .session import Session


@dataclass
class Run:
    folder: Path
    options: Options
    target: Target
    session: Session
    checkpoints: SqliteSaver
    name: str = field(default_factory=run_name)
    notes: list[str] = field(default_factory=list)  # about the target as a whole

    @classmethod
    @contextmanager
    def open(cls, specs: Sequence[OpSpec], options: Options, progress: Progress) -> Iterator["Run"]:
        """The folder is named after the request, so the same request finds what an interrupted one left."""
        target = open_target(options.into)
        absolute = options.model_copy(update={"into": target.root})
        request = {
            "format": 2,
            "specs": [each.model_dump() for each in specs],
            "options": absolute.model_dump(mode="json"),
        }
        name = _name(specs, absolute)
        with FileLock(cache_dir("locks") / name):
            _adopt_format_1(name)
            folder = cache_dir("unfinished", name)
            if specs:
                write_if_changed(folder / "request.json", json.dumps(request).encode())
            session = Session(options.model, options.budget, folder / "transcript.md", progress)
            with SqliteSaver.from_conn_string(str(folder / "checkpoints.sqlite")) as checkpoints:
                try:
                    yield cls(folder, options, target, session, checkpoints, notes=target.refresh())
                except RequestError:
                    shutil.rmtree(folder)  # it would only be refused again
                    raise
            (folder / "request.json").unlink(missing_ok=True)
            shutil.rmtree(folder)

    @staticmethod
    def interrupted(into: Path) -> tuple[list[OpSpec], Options]:
        """The latest unfinished request for this target."""
        paths = sorted(cache_dir("unfinished").glob("*/request.json"), key=lambda path: -path.stat().st_mtime)
        requests = (_request(json.loads(path.read_bytes())) for path in paths)
        if not (found := [request for request in requests if request[1].into == open_target(into).root]):
            raise RequestError(f"No run into {into} was interrupted, so there is nothing to resume.")
        # Ops that run side by side have a request each, which is newer than the one that holds them all.
        latest = {spec.op for spec in found[0][0]}
        return max(found, key=lambda request: len(request[0]) * (latest <= {spec.op for spec in request[0]}))

    def job(self, spec: OpSpec, options: Options | None = None) -> Job:
        return Job(spec, self.target, options or self.options, self.session, self.folder / spec.slug, self.name)

    def complete(self, graph: Pregel[Any, Any, Any, Any], job: Job, attempt: int) -> dict[str, Any]:
        """Run the graph to its end, from its last checkpoint if it has one."""
        config = _thread(job, attempt)
        started = graph.get_state(config).created_at
        with self.session.interruptible():
            return dict(graph.invoke(None if started else {}, config, context=job, durability="sync"))

    def recall(self, job: Job) -> OpReport | None:
        """The gate's last word on this very request, if no file has changed since."""
        report = memory.recall(*self._key(job))
        if not report or self.checkpoints.get(_thread(job, 0)):  # a run that has begun may still have to commit
            return None
        try:
            self.target.build()
        except build.BuildError:
            return None
        for stage in report.stages.values():
            stage.author = stage.author and "existing"
        report.notes = ["nothing has changed since the gate passed these files; `opwright verify` checks them afresh"]
        job.tell("gate", "passed", report.notes[0])
        return report

    def remember(self, job: Job, report: OpReport) -> OpReport:
        if report.state == "fully_enabled" and all(s.result in ("passed", "skipped") for s in report.stages.values()):
            memory.remember(report, *self._key(job))
        return report

    def finish(self, ops: list[OpReport]) -> Report:
        kept = cache_dir("runs") / f"{self.name}.md"
        shutil.copyfile(self.folder / "transcript.md", kept)
        build.prune()
        for report in ops[:1]:
            report.notes += self.notes
        return Report(
            run=self.name, workspace=str(self.options.into), ops=ops, usage=self.session.usage, transcript=str(kept)
        )

    def _key(self, job: Job) -> tuple[str, ...]:
        own = job.spec.definition if job.spec.definition_source == "user" else ""
        asked = repr(
            [job.spec.types, job.options.model_dump(include={"stages", "cuts", "for_speed", "full", "commit", "tune"})]
        )
        return self.target.fingerprint(job.spec), job.spec.op, own or "", job.spec.reference or "", asked


def _thread(job: Job, attempt: int) -> RunnableConfig:
    return {"configurable": {"thread_id": f"{job.spec.op} {job.options.stages} {attempt}"}}


def _request(stored: dict[str, Any]) -> tuple[list[OpSpec], Options]:
    return [OpSpec.model_validate(spec) for spec in stored["specs"]], Options.model_validate(stored["options"])


def _name(specs: Sequence[OpSpec], options: Options) -> str:
    """Without defaults, so that a field that a later version adds changes no name."""
    asked = options.model_dump_json(exclude={"budget", "jobs", "scheduler"}, exclude_defaults=True)
    return digest([*(spec.model_dump_json(exclude_defaults=True) for spec in specs), asked])


def _adopt_format_1(name: str) -> None:
    """Those runs' folders were named after their defaults too."""
    for path in cache_dir("unfinished").glob("*/request.json"):
        with suppress(OSError):  # another run has just finished, or this request has a folder already
            stored = json.loads(path.read_bytes())
            if "format" not in stored and _name(*_request(stored)) == name:
                path.parent.rename(path.parent.with_name(name))
