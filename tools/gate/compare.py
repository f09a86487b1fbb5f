"""Judge what came out of a case. This runs outside the sandbox, where the expected values are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..cases import Array, Case, Expected, Feed, is_float

# kernel:   generated code, with no allowance.
# stock:    a graph of stock ops that a definition names; it may differ at infinities and near the largest values.
# built_in: OpenVINO's own translator, which is worth replacing only for a plain error.
Bar = Literal["kernel", "stock", "built_in"]
BUILT_IN_RTOL, BUILT_IN_ATOL = 1e-3, 1e-5
INT32 = np.iinfo(np.int32)


@dataclass(frozen=True)
class Finding:
    failure: str | None = None
    limit: str | None = None


def judge(case: Case, results: Sequence[Sequence[Array]], bar: Bar) -> Finding:
    if len(results) != len(case.feeds):
        return Finding("there are no outputs")
    limit = None
    for number, (feed, outputs) in enumerate(zip(case.feeds, results, strict=True)):
        finding = _judge_feed(case, feed, feed.outputs, outputs, "kernel" if case.official else bar)
        if finding.failure and feed.narrowed and not _judge_feed(case, feed, feed.narrowed, outputs, "kernel").failure:
            finding = Finding(
                limit=f"{case.name} fails ONNX's own f64 comparison, and passes only with its values narrowed to f32"
            )
        if (
            finding.failure
            and case.official
            and any(map(_beyond_int32, [*feed.inputs, *(o.values for o in feed.outputs)]))
        ):
            finding = Finding(f"{finding.failure}; the CPU plugin holds i64 in i32")
        if finding.failure:
            shapes = ", ".join(str(list(value.shape)) for value in feed.inputs)
            return Finding(f"call {number + 1}, on shapes {shapes}: {finding.failure}" if number else finding.failure)
        limit = limit or finding.limit
    return Finding(limit=limit)


def agree(first: Array, second: Array) -> bool:
    """Whether two graphs compute the same function. Rounding near a jump may split a few elements."""
    if first.shape != second.shape or first.dtype != second.dtype:
        return False
    close = np.isclose(first.astype(float), second.astype(float), rtol=1e-3, atol=1e-4, equal_nan=True)
    return bool(np.mean(close | ~np.isfinite(first.astype(float))) >= 0.98) if first.size else True


def _judge_feed(case: Case, feed: Feed, wanted: Sequence[Expected], outputs: Sequence[Array], bar: Bar) -> Finding:
    if len(outputs) != len(wanted):
        return Finding(f"there are {len(outputs)} outputs, not {len(wanted)}")
    limit = None
    for port, (got, expected) in enumerate(zip(outputs, wanted, strict=True)):
        if (got.dtype, got.shape) != (expected.type, expected.values.shape):
            shape = list(expected.values.shape)
            return Finding(f"output {port} is {got.dtype}{list(got.shape)}, not {expected.type}{shape}")
        wrong = ~_right(got, expected, bar)
        excused = wrong & _excusable(feed, expected, bar)
        if (wrong & ~excused).any():
            return Finding(f"output {port}: {_example(feed, got, expected, wrong & ~excused)}")
        if excused.any():
            limit = f"stock ops differ at extreme values: {_example(feed, got, expected, excused, count=False)}"
    return Finding(limit=limit)


def _right(got: Array, expected: Expected, bar: Bar) -> Array:
    if got.dtype == object:
        return np.asarray(got == expected.values)
    with np.errstate(all="ignore"):
        allowed = np.asarray(expected.allowed, float)
        if bar == "built_in" and is_float(got.dtype):
            allowed = allowed + BUILT_IN_ATOL + BUILT_IN_RTOL * np.nan_to_num(np.abs(expected.values), posinf=0)
        right = _near(got, expected.values, allowed) | np.isinf(allowed)
        if expected.in_f32 is not None and expected.in_f32.shape == got.shape:
            scaled = np.maximum(allowed, 1e-5 * np.nan_to_num(np.abs(expected.in_f32.astype(float)), posinf=0))
            right |= expected.extreme & _near(got, expected.in_f32, scaled)
    return np.asarray(right)


def _near(got: Array, wanted: Array, allowed: Array) -> Array:
    if not is_float(got.dtype):
        return np.asarray(
            (got == wanted) | ((allowed > 0) & (np.abs(got.astype(float) - wanted.astype(float)) <= allowed))
        )
    value, exact = got.astype(float), wanted.astype(float)
    overflows = np.isinf(value) & ((exact + np.sign(exact) * allowed).astype(got.dtype).astype(float) == value)
    if got.dtype == np.float64:  # an infinity is expected as f32's largest value, unless the plugin just passes it on
        overflows |= (np.abs(exact) == np.finfo(np.float32).max) & (value == exact * np.inf)
    return np.asarray(
        (np.abs(value - exact) <= allowed) | (value == exact) | (np.isnan(value) & np.isnan(exact)) | overflows
    )


def _excusable(feed: Feed, expected: Expected, bar: Bar) -> Array:
    extreme = np.asarray(expected.extreme)
    if bar != "stock":
        return extreme if bar == "built_in" else np.asarray(False)
    return np.asarray(extreme & ~np.asarray(expected.only_nan))  # a draft must keep a NaN, though the stock op drops it


def _example(feed: Feed, got: Array, expected: Expected, wrong: Array, count: bool = True) -> str:
    wrong = np.broadcast_to(wrong, got.shape)
    index = tuple(int(i) for i in np.argwhere(wrong)[0])
    pointwise = [
        value for value in feed.inputs if value.size == 1 or np.ndim(expected.extreme) or value.shape == got.shape
    ]
    given = ", ".join(
        _show(np.broadcast_to(value, got.shape)[index] if value.size > 1 else value.flat[0]) for value in pointwise
    )
    found = f"{_show(got[index])} instead of {_show(expected.values[index])}" + (
        f" for inputs {given}" if given else ""
    )
    if not count:
        return found
    allowed = np.broadcast_to(expected.allowed, got.shape)[index]
    return f"{wrong.sum()} of {got.size} elements are wrong; at {list(index)}, {found} (allowed error {allowed:.2g})"


def _show(value: object) -> str:
    return repr(value) if isinstance(value, str) else f"{float(value):.9g}"  # type: ignore[arg-type]


def _beyond_int32(value: Array) -> bool:
    return value.dtype.kind in "iu" and bool(value.size) and (value.min() < INT32.min or value.max() > INT32.max)
