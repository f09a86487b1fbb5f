"""What a run reports, as it goes and at its end. The JSON form is a contract."""

from collections.abc import Callable
from typing import Literal, NamedTuple, get_args

from pydantic import BaseModel, Field

from .acceleration import Acceleration

Stage = Literal["core", "frontend", "cpu", "gpu", "fusion"]
STAGES: tuple[Stage, ...] = get_args(Stage)
State = Literal["already_supported", "fully_enabled", "partially_repaired", "scaffolded", "blocked", "failed"]
Route = Literal["stock", "translator", "expansion", "kernel"]
Author = Literal["draft", "catalog", "model", "existing"]


class Event(NamedTuple):
    """One step of progress. `agent` is a stage's name, or a step such as `reproduce` or `gate`."""

    op: str
    agent: str
    status: Literal["running", "passed", "failed", "skipped", "blocked"]
    text: str


Progress = Callable[[Event], None]  # may be called from several threads


class Check(BaseModel):
    """One piece of evidence beside the cases. A blocked check did not run, and `detail` says why."""

    name: str
    result: Literal["passed", "failed", "blocked"]
    detail: str = ""
    command: str | None = None


class KernelTimes(BaseModel):
    """A GPU kernel's device time, from OpenCL events."""

    on_gpu: bool  # false for a CPU's OpenCL device, whose times say nothing about a GPU
    shapes: list[list[int]]  # of the inputs
    kernel_us: float
    reference_us: float | None = None  # the plain kernel, where one stands beside it
    gb_per_s: float  # each input and output counted once

    def __str__(self) -> str:
        plain = f", and its reference {self.reference_us:,.1f} µs" if self.reference_us else ""
        label = "" if self.on_gpu else "; on a CPU device, which says nothing about a GPU"
        return f"the kernel takes {self.kernel_us:,.1f} µs ({self.gb_per_s} GB/s) for {self.shapes[0]}{plain}{label}"


class StageReport(BaseModel):
    result: Literal["passed", "failed", "skipped", "blocked"]
    author: Author | None = None
    reason: str | None = None
    asked: bool = False  # the request named this stage, so its failure fails the run
    cases: int = 0  # how many cases this stage's own code passed
    # The GPU stage only:
    device: str | None = Field(default=None, exclude_if=lambda value: value is None)
    plugin_ran: bool | None = Field(default=None, exclude_if=lambda value: value is None)
    checks: list[Check] | None = Field(default=None, exclude_if=lambda value: value is None)
    times: KernelTimes | None = Field(default=None, exclude_if=lambda value: value is None)


class Cases(BaseModel):
    passed: int = 0
    failed: int = 0
    passed_before: int = 0
    framework_tests: int = 0  # how many of the cases are the framework's own
    coverage: dict[str, int] = {}  # how many distinct shapes, ranks, types and attribute sets
    failures: list[str] = []


class Speed(BaseModel):
    """The fused kernel beside the stock graph, in one process."""

    elements: int
    stock_ms: float
    kernel_ms: float
    kept: str | None = None  # why `fuse=True` leaves the stock graph

    @property
    def speedup(self) -> float:
        return self.stock_ms / self.kernel_ms


class Origin(BaseModel):
    """Who wrote something that no draft could."""

    model: str
    run: str | None


class Validation(BaseModel):
    """The project's own build and tests, on the branch."""

    result: Literal["passed", "failed", "blocked"]
    reason: str | None = None
    tests: int = 0  # how many ran and passed
    commands: list[str] = []


class Contribution(BaseModel):
    """What a run left in a source checkout."""

    target: str
    branch: str | None = None  # None when nothing had to be written, or nothing could be
    worktree: str | None = None
    commits: list[str] = []
    patches: list[str] = []
    pull_request: str | None = None  # the path of its text
    onward: str | None = None  # the command that takes a new ONNX op on into OpenVINO
    parts: dict[str, bool] = {}
    steps: dict[str, StageReport] = {}
    checks: list[Check] = []
    validation: Validation
    extension: "OpReport | None" = None  # evidence about the logic, on the released wheel; none about the branch


class OpReport(BaseModel):
    op: str
    framework: str = "onnx"
    state: State
    route: Route | None = None
    reason: str | None = None
    cases: Cases = Cases()
    works_with: list[Literal["python", "library"]] = []
    limits: list[str] = []
    stages: dict[Stage, StageReport]
    seed: int | None = None  # replays the final check: `opwright verify --seed`
    speed: Speed | None = None
    notes: list[str] = []  # what else the user should know, such as where an edited file was kept
    checkout: Contribution | None = Field(default=None, exclude_if=lambda value: value is None)

    @property
    def ok(self) -> bool:
        broken = any(stage.asked and stage.result in ("failed", "blocked") for stage in self.stages.values())
        return self.state in ("already_supported", "fully_enabled") and not broken


class Usage(BaseModel):
    model_calls: int = 0
    tokens: int = 0
    seconds: float = 0.0

    def plus(self, other: "Usage") -> "Usage":
        return Usage(**{name: value + getattr(other, name) for name, value in self})


class ModelReport(BaseModel):
    """A user's model, run as a whole through the workspace and a saved IR."""

    path: str
    inputs: str  # their file, or "generated"
    result: Literal["passed", "failed", "blocked"] = "blocked"
    reason: str | None = None
    reference: str | None = None
    with_workspace: bool = False  # it was converted with the workspace, not with the stock wheel
    cuts: list[str] = []  # folders, each with one node that failed as a small model
    strategy: str | None = None  # how it was captured, where there is a choice
    command: str | None = None  # converts it, where convert_model(path) alone would not do
    judged_by: Literal["outputs", "subgraphs"] = "outputs"  # subgraphs: the model amplifies rounding, as `reason` says
    acceleration: Acceleration | None = Field(default=None, exclude_if=lambda value: value is None)


class Report(BaseModel):
    run: str
    workspace: str
    ops: list[OpReport]
    usage: Usage = Usage()
    transcript: str | None = None
    model: ModelReport | None = Field(default=None, exclude_if=lambda value: value is None)

    @property
    def ok(self) -> bool:
        return all(op.ok for op in self.ops) and (not self.model or self.model.result == "passed")
