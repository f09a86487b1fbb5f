"""Where a run and an outside agent meet. The run waits in its own thread while the agent works on a stage."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from langchain_core.tools import BaseTool

from ...agents.loop import Finish
from ...tools.errors import RequestError
from ...tools.models.routing import Analysis
from ...tools.report import Event, Progress, Report

PATIENCE = 40.0  # seconds; many clients give up on a call after 60
CANCELLED = "The run was cancelled. Ops that had finished stay in the workspace."


@dataclass(frozen=True)
class Assignment:
    op: str
    stage: str
    brief: str
    tools: dict[str, BaseTool]
    accept: Callable[[Finish], str | None]
    ending: Future[Finish] = field(default_factory=Future)


class Desk:
    """One run at a time, and one of its stages at a time."""

    name = "MCP client"

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._in_use = threading.Lock()  # a client may send calls side by side
        self._run: Future[Report | Analysis] | None = None
        self._assignments: list[Assignment] = []  # the CPU and GPU stages come together
        self._latest = ""
        self._cancelled = False

    def start(self, work: Callable[[Progress], Report | Analysis]) -> dict[str, Any]:
        run: Future[Report | Analysis] = Future()

        def complete() -> None:
            try:
                run.set_result(work(self._note))
            except BaseException as error:
                run.set_exception(error)
            with self._changed:
                self._changed.notify_all()

        with self._changed:
            if self._run and not self._run.done():
                raise RequestError("A run is under way. Call `wait` to see where it stands, or `cancel`.")
            self._run, self._latest, self._cancelled = run, "", False
        threading.Thread(target=complete, daemon=True).start()
        return self.wait()

    def wait(self) -> dict[str, Any]:
        with self._changed:
            if not (run := self._run):
                raise RequestError("There is no run. Call `enable` first.")
            self._changed.wait_for(lambda: self._assignments or run.done(), PATIENCE)
            if self._assignments:
                first = self._assignments[0]
                return {"status": "your_turn", "op": first.op, "stage": first.stage, "brief": first.brief}
        if not run.done():
            return {"status": "running", "latest": self._latest}
        if self._cancelled and run.exception():
            return {"status": "cancelled"}
        return {"status": "finished", "ok": run.result().ok, "report": run.result().model_dump(mode="json")}

    def work(
        self,
        *,
        op: str,
        agent: str,
        system: str,
        task: str,
        tools: Sequence[BaseTool],
        accept: Callable[[Finish], str | None],
    ) -> Finish:
        """The run's side: hand a stage over, and wait for its end."""
        assignment = Assignment(op, agent, f"{system}\n\n{task}", {tool.name: tool for tool in tools}, accept)
        with self._changed:
            if self._cancelled:
                raise RequestError(CANCELLED)
            self._assignments.append(assignment)
            self._changed.notify_all()
        return assignment.ending.result()

    def use(self, tool: str, arguments: dict[str, Any]) -> str:
        with self._in_use:
            tools = self._current().tools
            if tool not in tools:
                raise RequestError(f"This task has no {tool}. Its tools: {', '.join(tools)}, finish.")
            return str(tools[tool].invoke(arguments))

    def finish(self, claim: Finish) -> dict[str, Any]:
        with self._in_use:
            assignment = self._current()
            if (findings := assignment.accept(claim)) is not None:
                return {"status": "rejected", "findings": findings}
            with self._changed:
                self._assignments.remove(assignment)
            assignment.ending.set_result(claim)
        return self.wait()

    def cancel(self) -> dict[str, Any]:
        with self._in_use, self._changed:
            self._cancelled = True
            while self._assignments:
                self._assignments.pop().ending.set_exception(RequestError(CANCELLED))
        return self.wait()

    def _current(self) -> Assignment:
        with self._changed:
            if not self._assignments:
                raise RequestError("No stage is open. `enable` opens one where it needs you, or with write=true.")
            return self._assignments[0]

    def _note(self, event: Event) -> None:
        if self._cancelled:
            raise RequestError(CANCELLED)
        self._latest = f"{event.op} {event.agent} {event.status}: {event.text}"
