"""The drafted and the catalog's OpenCL kernels, at sizes that reach each of their paths. No C++ is built."""

from functools import cache

import numpy as np
import pytest
from opwright.tools import catalog
from opwright.tools.drafts import gpu
from opwright.tools.drafts.graph import lower
from opwright.tools.errors import Blocked
from opwright.tools.frameworks import framework
from opwright.tools.gate import jobs, opencl
from opwright.tools.targets.extension.layout import skeleton, under
from scripted import HEADER, spec

SHIFT = HEADER + "Shift (X, B) => (Y, Z) { Y = Add (X, B)\n Z = Less (X, B) }"
SPREAD = (
    HEADER
    + """Spread <axis: int = -1> (X, G) => (Y, Z) {
    position = Constant <value_int: int = @axis> ()
    first = Constant <value_ints = [0]> ()
    axes = Unsqueeze (position, first)
    peak = ReduceMax <keepdims = 1> (X, axes)
    gap = Sub (peak, X)
    Y = Mul (gap, G)
    Z = ReduceSum <keepdims = 0> (gap, axes)
}"""
)
GROWTH = (
    HEADER
    + """Growth <axis: int = 0> (X) => (Y) {
    position = Constant <value_int: int = @axis> ()
    Y = CumSum <exclusive = 1, reverse = 1> (X, position)
}"""
)
# A few long lines, many short ones, lines side by side, and lengths on both sides of a whole block.
LINES = [((3, 1301), 1), ((70, 5, 3), 0), ((2, 67, 3, 7), 1)]
MORE_LINES = [((1,), 0), ((5000, 64), -1), ((4100, 129), 1), ((9, 2), 0), ((300, 70000 // 300), 0), ((70001, 3), 1)]
EVERY_FORM = [None, "PORTABLE", "REFERENCE"]
rng = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def device():
    try:
        return opencl.hardware()
    except Blocked as cause:
        pytest.skip(str(cause))


@cache
def drafted(definition):
    op = spec(definition)
    return op, gpu.draft(lower(op, False, None))


def from_catalog(name):
    op = framework("onnx").spec(name)
    return op, catalog.entry(op)


def check(kernel, calls, variants, tolerance):
    """`calls` are inputs, attributes and the outputs that NumPy gives."""
    op, files = kernel
    tree = {path: text for path, text in skeleton().items() if path.endswith(".cl")} | under(f"ops/{op.slug}", files)
    runs = [(call, variant) for call in calls for variant in variants]
    tasks = [
        {
            "type_name": op.type_name,
            "elementwise": False,  # so that inputs keep their own ranks
            "feeds": [inputs],
            "attributes": attributes,
            "output_types": [[(np.shape(each), "bool" if each.dtype == bool else inputs[0].dtype) for each in wanted]],
            "variant": variant,
        }
        for (inputs, attributes, wanted), variant in runs
    ]
    results = jobs.run("opencl", tasks, {path: text.encode() for path, text in tree.items()})
    for ((inputs, attributes, wanted), variant), result in zip(runs, results, strict=True):
        where = f"{variant} {inputs[0].dtype}{inputs[0].shape} {attributes}"
        assert not result.error, f"{where}: {result.error}"
        allowed = 2e-3 if inputs[0].dtype == np.float16 else tolerance
        for got, expected in zip(result.outputs[0], wanted, strict=True):
            np.testing.assert_allclose(got.astype(float), expected, allowed, allowed, err_msg=where)


def both(quick, thorough):
    return pytest.mark.parametrize(
        ("sizes", "variants"),
        [pytest.param(quick, [None], id="quick"), pytest.param(quick + thorough, EVERY_FORM, marks=pytest.mark.slow)],
    )


@both(
    [("f4", (3, 347), (3, 347)), ("f2", (2, 3, 131), (3, 1))],
    [("f4", (), ()), ("f2", (63,), ()), ("f2", (64,), (64,)), ("f4", (513,), (1,)), ("f4", (2, 1, 9, 5), (7, 1, 5))],
)
def test_an_elementwise_draft_handles_tails_half_and_broadcasts(sizes, variants):
    pairs = [[rng.normal(size=shape).astype(kind) for shape in shapes] for kind, *shapes in sizes]
    check(drafted(SHIFT), [([x, b], {}, [x.astype(float) + b, x < b]) for x, b in pairs], variants, 1e-6)


@both(LINES, MORE_LINES)
def test_a_reduction_draft_takes_any_axis(sizes, variants):
    calls = []
    for index, (shape, axis) in enumerate(sizes):
        x, g = (rng.uniform(size=each).astype("f2" if index % 3 == 2 else "f4") for each in (shape, shape[-1:]))
        gap = x.max(axis, keepdims=True).astype(float) - x
        calls.append(([x, g], {"axis": axis}, [gap * g, gap.sum(axis)]))
    check(drafted(SPREAD), calls, variants, 1e-5)


@both(LINES[:2], LINES[2:] + MORE_LINES)
def test_a_scan_draft_takes_any_axis(sizes, variants):
    calls = []
    for shape, axis in sizes:
        x = rng.uniform(size=shape).astype("f4")
        calls.append(([x], {"axis": axis}, [np.flip(np.flip(x, axis).cumsum(axis, float), axis) - x]))
    check(drafted(GROWTH), calls, variants, 1e-5)


@both([], LINES + MORE_LINES)
def test_a_product_does_not_overflow_in_a_part_of_its_line(sizes, variants):
    extreme = np.float32([[0] + [1e30] * 39, [1e-30, 1, 1, 1, 1e30, 1e30, 1e-30, 1] * 5])
    given = [(extreme, 1), *((rng.uniform(0.99, 1.01, shape).astype("f4"), axis) for shape, axis in sizes)]
    plain = {"exclusive": 0, "reverse": 0}
    calls = [([x, np.array(axis)], plain, [x.cumprod(axis, float)]) for x, axis in given]
    check(from_catalog("CumProd"), calls, variants, 1e-5)


@both([(3, 3), (5, 2, 9, 9)], [(70000, 2, 2), (1, 1, 1), (300, 5, 5), (37, 6, 6), (3, 33, 33), (2, 130, 130)])
def test_det_pivots_alone_and_in_a_team(sizes, variants):
    matrices = [_pivoting(shape) for shape in sizes]
    check(from_catalog("Det"), [([x], {}, [np.linalg.det(x.astype(float))]) for x in matrices], variants, 1e-4)


def _pivoting(shape):
    """Well conditioned, but only with its rows swapped."""
    size = shape[-1]
    return (np.eye(size)[rng.permutation(size)] + rng.uniform(-0.3, 0.3, shape) / size**0.5).astype("f4")
