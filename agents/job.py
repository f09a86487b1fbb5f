"""One op's work in one run: what its agents share."""

import threading
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ..tools import catalog
from ..tools.cases import Suite
from ..tools.drafts.decomposition import is_plain_decomposition
from ..tools.drafts.graph import Lowered, lower
from ..tools.errors import Blocked
from ..tools.frameworks import framework
from ..tools.gate.gate import Gate
from ..tools.options import Options
from ..tools.report import Event
from ..tools.spec import OpSpec
from ..tools.targets.target import Parts, Target, expansion_uses
from .session import Session


@dataclass
class Job:
    spec: OpSpec
    target: Target
    options: Options
    session: Session
    scratch: Path  # outlives a kill, so that a resumed agent finds its files
    run: str | None = None  # the name of its run
    tried: set[str] = field(default_factory=set)  # ops that its definition uses, and that have had their turn
    _gates: dict[int, Gate] = field(default_factory=dict)
    _lowered: dict[str, Lowered] = field(default_factory=dict)
    _lock: threading.RLock = field(default_factory=threading.RLock)

    @property
    def entry(self) -> Parts:
        """The op's files in the catalog, if this run may use them."""
        return catalog.entry(self.spec) if self.options.drafts and self.options.catalog else {}

    def gate(self, seed: int) -> Gate:
        with self._lock:
            if seed not in self._gates:
                suite = framework(self.spec.framework).suite(self.spec, seed, self.options.full, self.options.cuts)
                if not suite.cases:
                    raise Blocked(" ".join([f"There is no case to check {self.spec.op} with.", *suite.limits]))
                self._gates[seed] = self._new_gate(self.spec, suite)
            return self._gates[seed]

    def _new_gate(self, spec: OpSpec, suite: Suite) -> Gate:
        return Gate(spec, suite, self.target, trusted=not self.session.model)

    def lowered(self, spec: OpSpec, built_in: bool) -> Lowered:
        """`spec` is this job's, perhaps with a definition that an agent wrote since."""
        key = f"{built_in} {spec.definition}"
        with self._lock:
            if key not in self._lowered:
                others = any(other.op != spec.op for other in self.target.specs())
                self._lowered[key] = lower(
                    spec, built_in, self.target.package(spec, {}, whole=True) if others else None
                )
            return self._lowered[key]

    def harm_to_users(self, parts: Parts, seed: int) -> str | None:
        """The first case that `parts` would break among the ops whose expansions use this one."""
        if framework(self.spec.framework).decomposes and is_plain_decomposition(parts):
            return None  # their expansions took it apart in the same way before
        for other in self.target.specs():
            files = self.target.read(other)
            if other.op != self.spec.op and self.spec.op in {other.shares, *expansion_uses(files)}:
                self.tell("gate", "running", f"checking {other.op} again, which uses it")
                gate = self._new_gate(other, framework(other.framework).suite(other, seed))
                after = gate.in_package(self.target.package(self.spec, parts, whole=True))
                before = gate.check("frontend", files) if after.failures else after
                if broken := [text for name, text in after.failures.items() if name in before.passed]:
                    return f"it would break {other.op}, which uses it: {broken[0]}"
        return None

    def build_ahead(self, parts: Parts, also_sanitized: bool = False) -> None:
        """Fill the object cache on a core that would be idle. The check that needs the result reports any error."""

        def build(sanitize: bool) -> None:
            with suppress(Exception):
                self.target.package(self.spec, parts, sanitize=sanitize)

        for sanitize in {False, also_sanitized}:
            threading.Thread(target=build, args=[sanitize], daemon=True).start()

    def tell(self, agent: str, status: Literal["running", "passed", "failed", "skipped", "blocked"], text: str) -> None:
        self.session.progress(Event(self.spec.op, agent, status, text))
        self.session.transcript.add(f"{self.spec.op} {agent}", status, text)
