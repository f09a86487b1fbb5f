"""The routing report. Its JSON form is a contract."""

from typing import Literal

from pydantic import BaseModel

Kind = Literal["transformers", "onnx", "exported", "torchscript", "pickle", "saved-model", "ir", "log"]
Class = Literal[
    "missing-rule",
    "frontend-error",
    "accuracy",
    "runtime-error",
    "ir-validation",
    "unsupported-architecture",
    "transformers-too-old",
    "missing-dependency",
    "exporter-bug",
    "tokenizer",
    "genai",
    "resources",
    "source-model",
    "unknown",
]
Confidence = Literal["high", "medium", "low"]


class Profile(BaseModel):
    """What can be told without the weights."""

    kind: Kind
    architecture: str | None = None
    model_type: str | None = None
    task: str | None = None
    parameters: int | None = None
    bytes: int | None = None
    tokenizer: str | None = None
    traits: list[str] = []  # encoder-decoder, multimodal, recurrent, mixture-of-experts, quantized
    exporter_support: bool | None = None  # optimum-intel's; None where it was not asked
    remote_code: bool = False
    ops: list[str] = []
    versions: dict[str, str] = {}


class Finding(BaseModel):
    """One cause."""

    fault: Class
    cause: str
    component: str
    owner: str
    confidence: Confidence
    op_gap: bool = False  # enabling `ops` would cure it
    framework: str | None = None
    ops: list[str] = []
    follow_on: list[str] = []  # named in the error, but only because of this cause
    strategies: list[str] = []
    hints: list[str] = []
    similar_fixes: list[str] = []  # catalog entries
    next: str | None = None
    opinion: str | None = None  # a model's reading, where the rules are unsure. It changes no result.


class Attempt(BaseModel):
    strategy: str
    command: str = ""
    result: Literal["passed", "failed", "blocked", "skipped"]  # blocked: it runs, but there is nothing to compare with
    phase: str | None = None  # where it failed: load, capture, convert, read, run or compare
    reason: str | None = None
    seconds: float = 0.0
    ir_files: list[str] = []
    relative_error: float | None = None  # of the worst output, as a norm
    log_tail: str = ""
    findings: list[Finding] = []


class Analysis(BaseModel):
    model: str
    profile: Profile
    workspace: str | None = None  # None: the stock wheel
    inputs: str | None = None
    reference: str | None = None
    attempts: list[Attempt] = []
    findings: list[Finding] = []
    works: list[str] = []  # the strategies whose outputs match
    missing_ops: list[str] = []
    op_gap: bool = False
    summary: str = ""
    owner: str | None = None
    next: str | None = None

    @property
    def ok(self) -> bool:
        return bool(self.works)
