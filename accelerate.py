"""Make a working model faster: profile it, build kernels for its slow subgraphs, and keep what the model gains from."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from . import sweep
from .tools.acceleration import Acceleration, Hotspot, Timing
from .tools.cases import Array, is_float
from .tools.drafts.chains import SPELLINGS, Chain, Profile, chains
from .tools.drafts.formula import spec_from_formula
from .tools.errors import Blocked
from .tools.gate import jobs
from .tools.gate.fusion import is_one_jit_node, why_kept
from .tools.gate.model_check import MEMORY_MB, SECONDS, ModelCheck, differs
from .tools.options import Options
from .tools.report import Event, ModelReport, OpReport, Progress, Report, Usage
from .tools.targets.extension.layout import Manifest
from .tools.targets.extension.workspace import Extension

LEAST_SHARE = 0.01  # of the model's time
LEAST_REWRITE_SHARE = 0.002  # a rewrite costs no build
LEAST_JIT_SHARE = 0.1  # a kernel seldom beats a chain that is one JIT node, so it is tried only where much is at stake
LEAST_ELEMENTS = 1024  # below this, a node's time is the cost of calling it
MOST_KERNELS = 4
NOISE = 0.02  # of a whole model's time

Status = Literal["running", "passed", "blocked"]


def accelerate(
    check: ModelCheck, found: ModelReport, target: Extension, options: Options, progress: Progress
) -> Report:
    """Sets `found.acceleration`. The report holds the ops that were added for the model's subgraphs."""
    work = _Work(check, found, target, options, progress)
    found.acceleration = work.result
    status: Status = "passed"
    try:
        work.try_hotspots()
        work.time_whole_model()
    except Blocked as cause:
        status, work.result.reason = "blocked", str(cause)
        work.withdraw(work.chosen, "the model could not be measured with it")
    finally:  # also when interrupted: a fusion that was not tried in the model stays off
        work.record()
    found.with_workspace |= bool(work.result.timings)
    work.tell(status, work.result.reason or f"{work.result.timings[0].speedup:.2f}x faster with fuse=True")
    return Report(run="", workspace=str(options.into), ops=work.ops, usage=work.usage)


@dataclass
class _Work:
    check: ModelCheck
    found: ModelReport
    target: Extension
    options: Options
    progress: Progress
    result: Acceleration = field(default_factory=Acceleration)
    ops: list[OpReport] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)

    def __post_init__(self) -> None:
        manifest = Manifest.read(self.target.root)
        self.applied = [op for op, entry in manifest.ops.items() if entry.fusion and entry.fusion.faster]
        self.applied += manifest.rewrites

    @property
    def chosen(self) -> list[Hotspot]:
        return [spot for spot in self.result.hotspots if not spot.kept]

    def try_hotspots(self) -> None:
        self.tell("running", "profiling it")
        profile = Profile.model_validate(self.run("model_profile", types=list(SPELLINGS)).facts)
        taken: set[int] = set()
        # Where a chain with a reduction in it is of no use, its element-wise parts may be.
        for along_axis in (True, False):
            ranked = sorted(chains(profile, along_axis).items(), key=lambda each: -profile.share(_nodes(each[1])))
            for formula, uses in ranked:
                nodes = _nodes(uses)
                known = formula in (spot.subgraph for spot in self.result.hotspots)
                large = any(math.prod(use.shape) >= LEAST_ELEMENTS for use in uses)
                if large and not known and profile.share(nodes - taken) >= LEAST_SHARE:
                    spot = self.note(profile, formula, len(uses), nodes)
                    self.try_kernel(spot, is_one_jit_node([(r.type, r.how) for r in profile.running({*uses[0].nodes})]))
                    taken |= nodes if not spot.kept or not spot.fusion else set()
        for rewrite, positions in profile.rewrites.items():
            if profile.share({*positions}) >= LEAST_REWRITE_SHARE:
                spot = self.note(profile, profile.nodes[positions[0]].type, len(positions), {*positions})
                self.try_in_place(spot, rewrite)
                taken |= {*positions}
        self.result.rest = _rest(profile, taken)

    def note(self, profile: Profile, subgraph: str, count: int, nodes: set[int]) -> Hotspot:
        kinds = Counter(f"{'scalar' if r.how.startswith('ref') else 'JIT'} {r.type}" for r in profile.running(nodes))
        runs_as = ", ".join(f"{times} {kind}" for kind, times in kinds.items())
        spot = Hotspot(subgraph=subgraph, count=count, share=round(profile.share(nodes), 4), runs_as=runs_as)
        spot.kept = "it has not been tried"
        self.result.hotspots.append(spot)
        return spot

    def try_kernel(self, spot: Hotspot, one_jit_node: bool) -> None:
        if one_jit_node and spot.share < LEAST_JIT_SHARE:
            spot.kept = (
                "OpenVINO already compiles it into one JIT node, which passes over memory once, as a kernel would"
            )
            return
        if sum(bool(other.fusion) for other in self.result.hotspots) >= MOST_KERNELS:
            spot.kept = f"one run builds {MOST_KERNELS} kernels at most; the next run goes on from here"
            return
        spec = spec_from_formula(spot.subgraph)
        spot.fusion = spec.op
        self.tell("running", f"{spot.share:.1%} of its time goes to {spot.subgraph}: building {spec.op}")
        options = self.options.model_copy(update={"budget": self.options.budget.less(self.usage)})
        report = sweep.enable([spec], options, self.progress)
        self.usage, op = self.usage.plus(report.usage), report.ops[0]
        self.ops += [each for each in report.ops if each.state == "fully_enabled"]
        if op.state == "fully_enabled" and op.speed:
            self.try_in_place(spot, spec.op)
        else:
            failed = (stage.reason for stage in op.stages.values() if stage.result == "failed")
            spot.kept = f"no kernel passed the gate: {op.reason or next(failed, op.state)}"

    def try_in_place(self, spot: Hotspot, fusion: str) -> None:
        """The gate's cases say that a kernel is right. Only the model can say that it fires, and is faster there."""
        spot.fusion = fusion
        self.tell("running", f"trying {fusion} on the model's own values")
        try:
            result = self.run("model_trial", fusion=fusion)
        except Blocked as cause:
            spot.kept = str(cause)
            return
        if not result.outputs:
            spot.kept = "the fusion does not fire on the model's graph"
        elif fault := next(filter(None, (differs(fused, stock) for stock, fused in result.outputs)), None):
            spot.kept = f"on the model's values, the fused result {fault}"
        else:
            spot.checked, spot.timing = len(result.outputs), _timing("f32", np.sum(result.facts["seconds"], axis=0))
            spot.kept = why_kept(spot.timing.speedup, result.facts["runtime"])

    def time_whole_model(self) -> None:
        """A subgraph that is faster alone may still cost the model more around it. The least useful goes first."""
        while fusions := [*self.applied, *(str(spot.fusion) for spot in self.chosen)]:
            self.tell("running", "timing the whole model, without the fusions and with them")
            result = self.run("model_timing", fusions=fusions)
            self.result.timings = [_timing(*each) for each in result.facts["seconds"].items()]
            slower = [t for t in self.result.timings if t.speedup < (1 if t.precision == "f32" else 1 - NOISE)]
            fault = self.changed_outputs(*result.outputs) if result.outputs else None
            if slower and not fault:
                fault = f"the whole model runs at {slower[0].speedup:.2f}x its speed at {slower[0].precision}"
            if not fault or not self.chosen:
                self.result.reason = fault and f"with the fusions that the workspace already had, {fault}"
                break
            self.withdraw([min(self.chosen, key=_saving)], f"with it, {fault}")
            self.result.timings = []
        if not self.result.timings:
            none = f"no subgraph that a kernel could replace takes {LEAST_SHARE:.0%} of the time on these inputs"
            self.result.reason = "no fusion makes it faster" if self.result.hotspots else none

    def changed_outputs(self, stock: list[Array], fused: list[Array]) -> str | None:
        """Where rounding alone changes a model's outputs, they can show no more than a wrong shape or a NaN."""
        for before, after in zip(stock, fused, strict=True):
            if self.found.judged_by == "subgraphs" and is_float(before.dtype):
                before, after = np.isfinite(before), np.isfinite(after)
            if fault := differs(after, before):
                return f"an output {fault}"
        return None

    def withdraw(self, spots: list[Hotspot], reason: str) -> None:
        for spot in spots:
            spot.kept = reason

    def record(self) -> None:
        built = {op.op: op for op in self.ops}
        tried = {spot.fusion: spot for spot in self.result.hotspots if spot.fusion in built}
        rewrites = [str(spot.fusion) for spot in self.chosen if spot.fusion not in built]
        for name, spot in tried.items():
            if speed := built[str(name)].speed:
                speed.kept = spot.kept
        if tried or rewrites:
            self.target.choose_fusions({str(name): not spot.kept for name, spot in tried.items()}, rewrites)

    def run(self, step: str, **settings: Any) -> jobs.Result:
        model = self.check.model
        files = (model.path, *model.data_files)
        inputs = {name: jobs.packed(value) for name, value in self.check.inputs.items()}
        task = {"path": str(model.path), "inputs": inputs, "applied": self.applied, "seconds": SECONDS, **settings}
        # The weights are held as converted, and by two compiled models.
        room = jobs.Room(files, SECONDS, MEMORY_MB + 8 * sum(path.stat().st_size >> 20 for path in files))
        (result,) = jobs.run(step, [task], self.target.as_built(), room=room)
        if result.error:
            raise Blocked(f"the measurement stopped: {' '.join(result.error.split())[:400]}")
        return result

    def tell(self, status: Status, text: str) -> None:
        self.progress(Event(self.check.model.path.name, "speed", status, text))


def _nodes(uses: list[Chain]) -> set[int]:
    return {position for use in uses for position in use.nodes}


def _timing(precision: str, seconds: Any) -> Timing:
    return Timing(precision=precision, stock_ms=round(1000 * seconds[0], 4), fused_ms=round(1000 * seconds[1], 4))


def _saving(spot: Hotspot) -> float:
    return spot.share * (1 - 1 / spot.timing.speedup) if spot.timing else 0


def _rest(profile: Profile, taken: set[int]) -> str:
    shares: dict[str, float] = {}
    for node in profile.runtime:
        if not taken.intersection(node.nodes):
            shares[node.type] = shares.get(node.type, 0) + node.seconds / (profile.seconds or 1)
    largest = sorted(shares.items(), key=lambda each: -each[1])[:5]
    return ", ".join(f"{kind} {share:.0%}" for kind, share in largest if share >= LEAST_SHARE)
