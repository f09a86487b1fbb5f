"""What profiling a model found, and what came of it. It is a part of the report's JSON."""

from pydantic import BaseModel


class Timing(BaseModel):
    """Without and with the fusions, side by side in one process."""

    precision: str
    stock_ms: float
    fused_ms: float

    @property
    def speedup(self) -> float:
        return self.stock_ms / self.fused_ms


class Hotspot(BaseModel):
    """A subgraph that takes a noticeable share of the model's time."""

    subgraph: str  # as a formula, or the type of its one node
    count: int  # how often the model holds it
    share: float  # of the stock model's time, at f32
    runs_as: str  # the CPU plugin's nodes for it
    fusion: str | None = None  # the op or the rewrite that was tried
    checked: int = 0  # how many of its uses were cut out, and agree with the stock graph on the model's own values
    timing: Timing | None = None  # of those uses
    kept: str | None = None  # why the stock graph stays; None when `fuse=True` replaces it


class Acceleration(BaseModel):
    hotspots: list[Hotspot] = []
    timings: list[Timing] = []  # the whole model through a saved IR: at f32, and at the default precision if other
    rest: str = ""  # where the remaining time goes
    reason: str | None = None  # why nothing was fused
