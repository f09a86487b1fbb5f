"""Try strategies on one model. Each runs in a sandboxed process of its own, and is judged out here."""

import os
import shutil
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from ..cases import Array, read_inputs
from ..errors import Blocked, RequestError
from ..extras import install_line
from ..gate import jobs
from ..gate.model_check import MEMORY_MB, differs, machine_memory
from ..targets.target import Package
from .faults import Evidence, classify, finding, gist
from .profile import describe, read_config
from .routing import Attempt, Finding
from .source import Source, choose_weights, needs_trust
from .strategies import Strategy

SECONDS = 1800
COPIES = 3  # of the weights: as loaded, as converted and as compiled
TAIL = 3000  # characters of a log that the report holds
READ = 30_000  # bytes of a log that are classified
EXPORTERS = {"optimum-intel": ("optimum", "hub"), "torch.onnx": ("onnxscript", "torch")}  # a module, and its extra
REFERENCES = {"saved-model": "TensorFlow", "ir": None}
SETTINGS = {"HF_HUB_OFFLINE": "1", "USE_TF": "0", "TF_CPP_MIN_LOG_LEVEL": "3", "MALLOC_PERTURB_": "0", "NNCF_CI": "1"}
SETTINGS["OMP_WAIT_POLICY"] = "passive"  # spinning threads starve each other on a busy machine


@dataclass
class Job:
    """What a sandboxed process gave back or left behind."""

    result: jobs.Result = field(default_factory=jobs.Result)
    phase: str = "load"
    log: str = ""

    @property
    def error(self) -> str:
        """torch.export.load only logs why it failed, and then raises an error about an older format."""
        error = str(self.result.facts.get("error", self.result.error))
        return f"{error}\n{self.log}" if self.phase == "load" else error

    def evidence(self, strategy: Strategy | None = None) -> Evidence:
        found = Evidence(self.error, self.phase, cause=str(self.result.facts.get("cause") or self.error))
        return replace(found, framework=strategy.framework, exporter=strategy.exporter) if strategy else found


@dataclass(frozen=True)
class Reference:
    """The source framework's run."""

    names: list[str]  # of the inputs
    feeds: list[list[Array]]
    expected: list[list[Array]]  # for each feed
    lacking: str | None = None  # why there is nothing to compare with
    stop: Evidence | None = None  # the model does not even load
    outputs: list[str] = field(default_factory=list)


class Trials:
    def __init__(self, source: Source, inputs: Path | None = None, packages: Path | None = None) -> None:
        """`packages` is a folder of Python packages that take the place of the installed ones."""
        if packages and not packages.is_dir():
            raise RequestError(f"{packages} is no folder. Make one with: pip install --target {packages} PACKAGE")
        self.source, self.packages = source, packages and packages.resolve()
        self.given = read_inputs(inputs) if inputs else None
        self.profile = describe(source)
        self.reference_name = REFERENCES.get(source.kind, "PyTorch")

    def probe(self, exporter: bool) -> list[Finding]:
        """Complete a transformers model's profile, without its weights. With `exporter`, optimum-intel is asked too."""
        if self.source.kind != "transformers":
            return []
        config, job = read_config(self.source), self._run("probe", exporter=exporter)
        facts = job.result.facts
        self.profile = self.profile.model_validate(self.profile.model_dump() | facts.get("profile", {}))
        if job.result.error:
            return classify(job.evidence())
        if facts["known"]:
            broken = facts.get("tokenizer_error")
            return classify(Evidence(str(broken), "tokenizer")) if broken else []
        if self.profile.remote_code:
            return []
        made, here = str(config.get("transformers_version", "0")), self.profile.versions["transformers"]
        cause = f"transformers {here} does not know the model type {self.profile.model_type!r}"
        if _release(made) > _release(here):
            return [finding("transformers-too-old", f"{cause}, saved by {made}", Evidence(""), "high")]
        unknown = finding("unsupported-architecture", f"{cause}, and it brings no code", Evidence(""), "high")
        return [unknown.model_copy(update={"component": "transformers", "owner": "the model's author"})]

    def prepare(self) -> None:
        """Refuse what may not or cannot run here, and only then download the weights."""
        source = self.source
        if self.profile.remote_code and not source.trusted:
            raise needs_trust(source.name, "needs Python code of its own")
        if (needed := COPIES * self._weight_bytes) > (memory := machine_memory()):
            raise Blocked(
                f"{source.name} is too large for this machine: converting it takes about {needed / 2**30:.0f} GB of "
                f"memory, and there are {memory / 2**30:.0f} GB. `opwright analyze --probe` needs no weights."
            )
        if source.kind == "transformers":
            files = choose_weights(source.name, [*{*source.weights, *os.listdir(source.path)}], source.trusted)  # noqa: PTH208
            if source.weights:
                from .hub import with_weights

                self.source = with_weights(source, files)
                self.profile.bytes = self.source.bytes

    @cached_property
    def reference(self) -> Reference:
        job = self._run("reference", given=self.given)
        facts, arrays = job.result.facts, job.result.outputs
        if not job.result.error:
            names, outputs = list(map(str, facts["names"])), list(map(str, facts["output_names"]))
            return Reference(names, arrays[::2], arrays[1::2], facts.get("lacking"), outputs=outputs)
        if "Weights only load failed" in job.error and not self.source.trusted:
            raise needs_trust(self.source.name, "holds pickled objects, which can run any code")
        if job.result.facts.get("refused") or (job.phase == "reference" and self.given):
            raise RequestError(f"{self.source.name}: {gist(job.evidence().cause or '')}")
        lacking = f"it does not run on generated inputs (--inputs gives real ones): {gist(job.evidence().cause or '')}"
        return Reference([], [], [], lacking, job.evidence() if job.phase == "load" else None)

    def attempt(
        self,
        strategy: Strategy,
        package: Package | None = None,
        *,
        thorough: bool = True,
        fuse: bool = False,
        keep: Path | None = None,
    ) -> Attempt:
        """With `thorough`, ops are also run alone when the error names missing ones. `keep` is given the IR."""
        if foregone := self._foregone(strategy):
            return foregone
        reference, started = self.reference, time.monotonic()
        if reference.stop:
            return _failed(Attempt(strategy=strategy.name, result="failed"), reference.stop)
        job = self._run("attempt", package, keep, strategy=strategy._asdict(), fuse=fuse, **self._fed)
        facts = job.result.facts
        attempt = Attempt(
            strategy=strategy.name, result="passed", log_tail=job.log[-TAIL:], ir_files=facts.get("ir_files", [])
        )
        if facts.get("refused"):
            attempt.result, attempt.reason = "skipped", gist(job.evidence().cause or "")
        elif evidence := job.evidence(strategy) if job.result.error else self._compare(job, strategy, attempt):
            has_ops = evidence.phase in ("convert", "run", "compare") and strategy.framework not in ("onnx", None)
            can_run_alone = has_ops and reference.feeds and not strategy.weights
            if can_run_alone and (thorough or classify(evidence)[0].fault != "missing-rule"):
                evidence = replace(evidence, alone=self._alone(strategy, package))
            _failed(attempt, evidence)
        elif reference.lacking:
            attempt.result, attempt.reason = "blocked", f"it converts, but is not compared, since {reference.lacking}"
        attempt.seconds = round(time.monotonic() - started, 1)
        return attempt

    def _foregone(self, strategy: Strategy) -> Attempt | None:
        """An outcome that is known without a process."""
        if strategy.exporter in EXPORTERS and not self.packages:
            module, extra = EXPORTERS[strategy.exporter]
            if not find_spec(module):
                return Attempt(
                    strategy=strategy.name, result="skipped", reason=f"it needs {module}: {install_line(extra)}"
                )
        if strategy.weights and self.profile.exporter_support is False:
            cause = f"optimum-intel has no export configuration for the model type {self.profile.model_type!r}"
            found = finding("unsupported-architecture", cause, Evidence(cause), "high")
            return Attempt(strategy=strategy.name, result="failed", phase="capture", reason=cause, findings=[found])
        return None

    def _compare(self, job: Job, strategy: Strategy, attempt: Attempt) -> Evidence | None:
        """The job's outputs are OpenVINO's for each feed, and then the captured program's in its own framework."""
        reference, arrays = self.reference, job.result.outputs
        for number, expected in enumerate([] if reference.lacking else reference.expected):
            names = job.result.facts.get("output_names") or reference.outputs  # optimum-intel may give fewer
            wanted = {name: value for name, value in zip(reference.outputs, expected, strict=True) if name in names}
            errors = map(_relative_error, arrays[number], wanted.values())
            attempt.relative_error = max(attempt.relative_error or 0, *errors, 0)
            if not (fault := _fault(arrays[number], wanted, strategy.most_error)):
                continue
            where = "on inputs other than the example, " if number else ""
            replayed = arrays[len(reference.feeds) :]
            if replayed and (lost := _fault(replayed[number], wanted)):
                cause = f"the capture is wrong before OpenVINO reads it: {where}{lost}"
                return Evidence(cause, "capture", strategy.framework, strategy.exporter)
            return Evidence(where + fault, "compare", strategy.framework, strategy.exporter)
        return None

    def _alone(self, strategy: Strategy, package: Package | None) -> dict[str, tuple[str, str]]:
        result = self._run("alone", package, strategy=strategy._asdict(), **self._fed).result
        arrays, failing = iter(result.outputs), {}
        for op, phase, error in [] if result.error else result.facts["calls"]:
            if not error:
                got, expected = next(arrays), next(arrays)
                error = _fault(got, {str(index): value for index, value in enumerate(expected)})
            if error:
                failing[str(op)] = (str(phase), str(error))
        return failing

    @property
    def _fed(self) -> dict[str, Any]:
        feeds = [list(map(jobs.packed, feed)) for feed in self.reference.feeds]
        return {"names": self.reference.names, "feeds": feeds, "output_names": self.reference.outputs}

    @property
    def _weight_bytes(self) -> int:
        return 4 * self.profile.parameters if self.profile.parameters else self.profile.bytes or 0

    def _run(self, work: str, package: Package | None = None, keep: Path | None = None, **task: Any) -> Job:
        source, job = self.source, Job()

        def harvest(folder: Path) -> None:
            left = {path.name: path for path in folder.iterdir() if path.is_file() and not path.is_symlink()}
            job.phase = _tail(left["phase"]) if "phase" in left else job.phase
            job.log = "".join(_tail(path) for name, path in left.items() if name.endswith(".log"))
            for name in {"model.xml", "model.bin"} & set(left) if keep else ():
                shutil.copyfile(left[name], Path(keep or "", name))

        settings = dict(SETTINGS) if source.trusted else SETTINGS | {"TORCH_FORCE_WEIGHTS_ONLY_LOAD": "1"}
        readable = source.readable
        if self.packages:
            settings["PYTHONPATH"], readable = str(self.packages), (*readable, self.packages)
        memory_mb = min(2 * MEMORY_MB + (2 * COPIES * self._weight_bytes >> 20), machine_memory() >> 20)
        task |= {"work": work, "kind": source.kind, "path": str(source.path), "trusted": source.trusted}
        room = jobs.Room(readable, SECONDS, memory_mb, harvest)
        job.result = jobs.run("strategy", [task | {"seconds": SECONDS}], package, settings, room)[0]
        return job


def _failed(attempt: Attempt, evidence: Evidence) -> Attempt:
    attempt.result, attempt.phase, attempt.findings = "failed", evidence.phase, classify(evidence)
    attempt.reason = gist(evidence.cause or evidence.error, 600)
    return attempt


def _fault(got: list[Array], wanted: Mapping[str, Array], most_error: float | None = None) -> str | None:
    if len(got) != len(wanted) or not wanted:
        return f"there are {len(got)} outputs, not {len(wanted)}"
    for value, (name, expected) in zip(got, wanted.items(), strict=True):
        if most_error and value.shape == expected.shape:
            if (error := _relative_error(value, expected)) > most_error:
                return f"output {name} is off by {error:.2g} of its norm, and {most_error:g} is allowed"
        elif fault := differs(value, expected):
            return f"output {name} {fault}"
    return None


def _relative_error(got: Array, expected: Array) -> float:
    """At most 1, which also stands for a wrong shape or a stray NaN."""
    if got.shape != expected.shape or expected.dtype == object:
        return float(not np.array_equal(got, expected))
    got, expected = got.astype(float), expected.astype(float)
    finite = np.isfinite(expected)
    error = np.linalg.norm(got[finite] - expected[finite]) / max(float(np.linalg.norm(expected[finite])), 1e-30)
    return float(f"{error:.2g}") if error < 1 else 1.0


def _release(version: str) -> list[int]:
    return [int(part) for part in version.split(".")[:2] if part.isdecimal()]


def _tail(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - READ, 0))
        return file.read().decode(errors="replace")
