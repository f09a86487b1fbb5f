"""What the benchmark measured, and the figures that follow from it."""

import math
from collections.abc import Iterable
from itertools import groupby
from statistics import geometric_mean

from pydantic import BaseModel, computed_field

RIVALS = ("onnxruntime", "pytorch")


class Race(BaseModel):
    """One shape. `ms` has opwright, copy, and those of stock, onnxruntime and pytorch that run the op."""

    shape: list[int]
    ms: dict[str, float]
    bytes: int  # the input and the output, each counted once
    fused: bool  # the custom op ran

    def over(self, *others: str) -> float | None:
        """The speed-up over the fastest of them."""
        times = [self.ms[name] for name in others if name in self.ms]
        return min(times) / self.ms["opwright"] if times else None

    @property
    def gb_per_s(self) -> float:
        return self.bytes / self.ms["opwright"] / 1e6


class Row(BaseModel):
    op: str
    label: str
    small: Race
    races: list[Race]  # from the smallest to the largest

    @property
    def title(self) -> str:
        return f"{self.op}, {self.label}" if self.label else self.op

    @property
    def speedups(self) -> list[float]:
        return [race.over(*RIVALS) or math.nan for race in self.races]


class Results(BaseModel):
    seed: int
    threads: int
    processor: str
    instruction_set: str
    versions: dict[str, str]
    memory_gb_per_s: float
    rows: list[Row]
    chart: str | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def geometric_mean(self) -> float:
        """Over the faster rival. Each op counts once, however many rows it has."""
        return geometric_mean(_mean(rows) for _, rows in groupby(self.rows, lambda row: row.op))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def least(self) -> float:
        return min(speedup for row in self.rows for speedup in row.speedups)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def least_when_small(self) -> float | None:
        """Over the stock graph."""
        return min(filter(None, (row.small.over("stock") for row in self.rows)), default=None)


def _mean(rows: Iterable[Row]) -> float:
    return geometric_mean(speedup for row in rows for speedup in row.speedups)
