"""The gate: it builds a stage's code, runs it in the sandbox and compares with the framework. Only it sets a state."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from ..cases import Case, Suite
from ..frameworks import framework
from ..report import STAGES, Stage
from ..spec import DECOMPOSITION, OpSpec, slug
from ..targets.target import EXPANSION, Package, Parts, Target, expansion_uses
from ..workspace import build
from ..workspace.cache import digest
from . import fusion, gpu, jobs, variants
from .compare import Bar
from .stock import Baseline, measure
from .tasks import collect, task
from .verdict import MISSING, Verdict, shortened

# The stages whose code each check builds, where they exist.
BUILDS: dict[Stage, tuple[Stage, ...]] = {
    "core": ("core",),
    "frontend": ("core", "frontend"),
    "cpu": ("core", "cpu"),
    "gpu": ("core", "gpu"),
    "fusion": ("core", "frontend", "cpu", "fusion"),
}
NO_SANITIZER = "the kernels did not run under AddressSanitizer, whose runtime (libasan) is not installed"


class Gate:
    """The checks for one op on one suite of cases. `trusted` is as for `jobs.run`."""

    def __init__(self, spec: OpSpec, suite: Suite, target: Target, trusted: bool = False) -> None:
        self.spec, self.suite, self.target, self.trusted = spec, suite, target, trusted
        self.framework = framework(spec.framework)
        self._verdicts: dict[str, Verdict] = {}

    @cached_property
    def _baseline(self) -> Baseline:
        return measure(self.spec, self.suite.cases)

    @property
    def stock(self) -> Verdict:
        """The released wheel, with no workspace."""
        return self._baseline.verdict

    @property
    def cases(self) -> list[Case]:
        return [case for case in self.suite.cases if case.name in self.stock.passed or case.name in self.stock.failures]

    def cases_for(self, stage: str) -> list[Case]:
        """Those that a stage's own code meets."""
        if stage == "gpu":
            return gpu.launchable(self.spec, self.cases)
        if stage in ("core", "cpu"):
            return [case for case in self.cases if case.direct and case.type in kernel_types(self.spec)]
        return self.cases

    @property
    def is_missing(self) -> bool:
        return not self.stock.passed and all(map(MISSING.search, self.stock.failures.values()))

    def check(self, stage: Stage, parts: Parts) -> Verdict:
        """Judge one stage of `parts`, built with just the stages that it rests on."""
        if stage == "frontend" and not self.has(parts, stage):
            return self.stock
        built = self.built_for(stage, parts)
        verdict = self._judge(stage, built, whole=False)
        if verdict.error or verdict.registered is None or EXPANSION in built:
            return verdict
        return replace(verdict, error=self._misregistered(stage, built, verdict.registered))

    def check_as_shipped(self, stage: Stage, parts: Parts) -> Verdict:
        """Also in the library that will ship, for the stages that other ops' code could disturb."""
        verdict = self.check(stage, parts)
        if verdict.error or stage not in ("frontend", "fusion") or not self.has(parts, stage):
            return verdict
        verdict = verdict.merge(self._judge(stage, parts, whole=True))
        return replace(verdict, error=self._harm_to_others(parts)) if stage == "fusion" and verdict.ok else verdict

    def _judge(self, stage: Stage, parts: Parts, whole: bool) -> Verdict:
        absent = [name for name in self.target.stage_files(stage) if name not in parts]
        if absent and not (stage == "frontend" and EXPANSION in parts):
            return Verdict(error=f"There is no {absent[0]} yet.")
        if fault := self._fault_of_decomposition(parts):
            return Verdict(error=fault)
        try:
            package = self.target.package(self.spec, parts, whole)
            key = digest([stage, *(package.values() if stage == "gpu" else self._running(package, parts))])
            if key not in self._verdicts:
                self._verdicts[key] = self._run(stage, parts, package, whole)
            return self._verdicts[key]
        except build.BuildError as error:
            return Verdict(error=f"The build failed.\n{error}")

    def _running(self, package: Package, parts: Parts) -> Iterator[bytes]:
        """The files that the op's cases can run. A recipe's list of the ops that it uses is only a record."""
        folders = tuple(f"ops/{slug(op)}/" for op in {self.spec.op, *expansion_uses(parts)})
        for path, content in sorted(package.items()):
            if path.startswith("ops/") and self.framework.decomposes and not path.startswith(folders):
                continue
            if path.endswith(EXPANSION):
                yield json.dumps(json.loads(content) | {"uses": None}, sort_keys=True).encode()
            elif path.endswith((".so", ".py")):
                yield content

    def _run(self, stage: Stage, parts: Parts, package: Package, whole: bool) -> Verdict:
        if stage == "frontend":
            return self._frontend(parts, package)
        if stage == "gpu":
            return gpu.check(self.spec, self.cases, package)
        if stage == "fusion":
            unfused: Bar = "stock" if self.has(parts, "frontend") else "built_in"
            verdict = fusion.check(self.spec, self.cases, package, unfused, self.trusted)
            if verdict.ok and not whole:  # what its pattern takes does not depend on the other ops
                verdict.error = fusion.takes_a_near_miss(self.spec, self.cases, package)
            return verdict
        return self._direct(parts, package, stage)

    def built_for(self, stage: Stage, parts: Parts) -> Parts:
        """Without the stages that this one does not build on, so that it passes or fails on its own."""
        alone = stage == "frontend" and not any(
            "op.hpp" in parts.get(name, "") for name in self.target.stage_files(stage)
        )
        needed = (stage,) if alone else BUILDS[stage]
        others = {name for other in STAGES if other not in needed for name in self.files(other)}
        return {name: text for name, text in parts.items() if name not in others}

    def _harm_to_others(self, parts: Parts) -> str | None:
        """A fusion is the one part of an op that sees other ops' graphs."""
        tasks = [{"model": model, "feeds": [inputs]} for model, inputs in self.target.neighbours(self.spec)]
        return fusion.changes_nothing_else(self.spec, tasks, self.target.package(self.spec, parts, True), as_is=True)

    def files(self, stage: Stage) -> tuple[str, ...]:
        """Every file that may belong to a stage."""
        return (*self.target.stage_files(stage), *([EXPANSION, DECOMPOSITION] if stage == "frontend" else []))

    def has(self, parts: Parts, stage: Stage) -> bool:
        return any(name in parts for name in self.files(stage))

    def glance(self, parts: Parts) -> Verdict:
        """The first case alone, to learn early what a frontend stage lacks. It passes nothing."""
        if fault := self._fault_of_decomposition(parts):
            return Verdict(error=fault)
        results = self._converted(self.cases[:1], self.target.package(self.spec, parts))
        return replace(collect(self.cases[:1], results, lambda *_: "stock"), passed=set())

    def in_package(self, package: Package) -> Verdict:
        """Convert, save and run every case with whatever the package holds."""
        cases = [*self.cases, *self._baseline.uncounted]
        uncounted = {case.name for case in self._baseline.uncounted}
        results = self._converted(cases, package)

        def bar(case: Case, facts: dict[str, Any]) -> Bar:
            if self.spec.type_name in facts["ops"]:
                return "kernel"
            if case.name in self._baseline.loose and not self.spec.elementwise:
                return "built_in"  # the same stock op may serve the replacement, and be as far off as before
            named = self.spec.definition_source in ("schema", "user") or self.framework.decomposes
            return "stock" if named else "kernel"

        failing_types = {case.type for case in self.cases if case.name in self.stock.failures}

        def problem(case: Case, facts: dict[str, Any]) -> str | None:
            if (
                self.spec.type_name in facts["ops"]
                and case.type not in failing_types
                and case.name in self.stock.passed
            ):
                return f"stock ops get {case.type} right, so emit those for it: its saved IR must not need the library"
            return None

        verdict = collect(cases, results, bar, problem)
        verdict.note_graphs(self.spec, cases, results)
        for case, result in zip(cases, results, strict=True):
            on_stock_ops = "ops" in result.facts and self.spec.type_name not in result.facts["ops"]
            if result.error and on_stock_ops and (case.name in uncounted or _is_empty(case)):
                verdict.refused.add(case.name)  # elsewhere, a crash in the plugin may be a wrong value next time
        for case in self._baseline.uncounted:
            verdict.passed.discard(case.name)
            if case.name in verdict.refused:
                verdict.limits.setdefault("stops", f"not counted: {shortened(verdict.failures[case.name], 240)}")
                del verdict.failures[case.name]
        return verdict

    def _frontend(self, parts: Parts, package: Package) -> Verdict:
        verdict = self.in_package(package)
        if verdict.emits_op and self.spec.definition and self.spec.elementwise:
            return Verdict(error="Stock ops can express this op, so its translator must emit them, not the custom op.")
        if EXPANSION in parts:
            verdict.inherited = set(self._inherited(verdict))
        return verdict

    def _inherited(self, verdict: Verdict) -> Iterator[str]:
        """The cases that were wrong before an expansion and still are, where it could not have helped."""
        still_wrong = verdict.wrong & self.stock.wrong
        for case in (case for case in self.suite.cases if case.name in still_wrong):
            as_before = verdict.failures.get(case.name) == self.stock.failures.get(case.name)
            unrefusable = case.is_generated and _is_empty(case)  # an expansion cannot refuse a size
            if unrefusable or self.framework.is_beyond_expansion(self.spec, case, as_before):
                yield case.name

    def _converted(self, cases: Sequence[Case], package: Package) -> list[jobs.Result]:
        return jobs.run("portable", [task(self.spec, case) for case in cases], package, trusted=self.trusted)

    def _fault_of_decomposition(self, parts: Parts) -> str | None:
        return (
            self.framework.fault_of_decomposition(self.spec, parts[DECOMPOSITION]) if DECOMPOSITION in parts else None
        )

    def _direct(self, parts: Parts, package: Package, stage: Stage) -> Verdict:
        """The custom op alone, through a saved IR; then once more under the sanitizers."""
        types = kernel_types(self.spec)
        cases = self.cases_for(stage)

        def problem(case: Case, facts: dict[str, Any]) -> str | None:
            wanted = [list(output.values.shape) for output in case.feeds[0].outputs]
            if self.spec.elementwise and not case.dynamic and facts["shapes"] != wanted:
                return f"shape inference gives {facts['shapes']}, not {wanted}"
            if unvisited := {*case.attributes, *([] if self.spec.elementwise else ["input_ranks"])} - {
                *facts["attributes"]
            }:
                return f"visit_attributes leaves out {unvisited.pop()} (input_ranks comes from visit_ranks)"
            if case.type != types[0] or not case.feeds[0].outputs[0].values.size:
                return None
            if not any(kind in ("Reference", self.spec.type_name) for kind, _ in facts["runtime"]):
                return "the custom op is not in the runtime graph"
            return "the CPU kernel did not take this call" if stage == "cpu" and not facts["kernel_calls"] else None

        def run(cases: Sequence[Case], package: Package, env: dict[str, str] | None = None) -> Verdict:
            results = jobs.run("direct", [task(self.spec, case) for case in cases], package, env)
            return collect(cases, results, lambda *_: "kernel", problem)

        verdict = run(cases, package)
        if not verdict.is_sound:
            return verdict
        shapes = [case for case in cases if not case.official and case.type == types[0] and case.name in verdict.passed]
        if stage == "cpu":
            verdict = variants.with_narrower(verdict, lambda env: run(shapes, package, env))
        if env := build.sanitizer_env():
            return verdict.merge(run(shapes, self.target.package(self.spec, parts, sanitize=True), env))
        return verdict.merge(Verdict(limits={"sanitizer": NO_SANITIZER}))

    def _misregistered(self, stage: Stage, parts: Parts, lines: list[str]) -> str | None:
        """The op's own files must register this stage, and nothing in another op's name."""
        names = {each: self.spec.op if each == "frontend" else self.spec.type_name for each in STAGES}
        shared = self.spec.shares  # its files are built too
        allowed = {f"{each} {name}" for each, name in names.items() if shared or self.has(parts, each)}
        if foreign := set(lines) - allowed - {f"frontend {shared}"}:
            return f"These files register what is not theirs: {', '.join(sorted(foreign))}."
        count = sum(line.startswith(f"{stage} ") for line in lines) - (f"frontend {shared}" in lines)
        if count == 0 or (count > 1 and stage != "fusion"):
            return f"The {stage} stage must be registered once, with its OPWRIGHT_REGISTER macro; it is {count} times."
        return None


def _is_empty(case: Case) -> bool:
    return any(not value.size for feed in case.feeds for value in feed.inputs)


def kernel_types(spec: OpSpec) -> tuple[str, ...]:
    """A custom op that only stands in for an element-wise subgraph is needed for floats alone."""
    types = spec.types[spec.main_type]
    floats = tuple(name for name in types if "float" in name)
    return floats if (spec.elementwise or spec.definition) and floats else types
