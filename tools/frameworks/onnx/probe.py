"""Find out from its reference whether an op is element-wise, and whether it broadcasts."""

import itertools
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ...cases import Array
from ...spec import OpSpec
from .models import input_types, op_model
from .reference import Invalid, Reference
from .values import typical

Run = Callable[[list[Array]], list[Array]]  # raises Invalid


def with_shape_rules(spec: OpSpec, run: Run | None = None) -> OpSpec:
    """`run` is the reference, where that is not ONNX's."""
    run = run or partial(_by_onnx, spec)
    ports = spec.inputs + spec.outputs
    plain = all(attribute.type in ("float", "int") or attribute.choices for attribute in spec.attributes)
    if not spec.inputs or not plain or any(port.optional or port.variadic for port in ports):
        return spec
    elementwise = _holds(spec, run, [(4, 6)] * len(spec.inputs))
    mixes = itertools.permutations([(3, 1), (4,), *[()] * (len(spec.inputs) - 2)])
    broadcasts = (
        elementwise and len(spec.inputs) > 1 and all(_holds(spec, run, mix) for mix in itertools.islice(mixes, 6))
    )
    return spec.model_copy(update={"elementwise": elementwise, "broadcasts": broadcasts})


def _by_onnx(spec: OpSpec, values: list[Array]) -> list[Array]:
    needed = {a.name: a.stand_in for a in spec.numbers if a.required and not spec.standard}
    model = op_model(spec, spec.variants()[0] | needed, [(value.dtype.name, value.shape) for value in values])
    reference = Reference(spec, model)
    outputs = reference.exact(values)
    reference.check_shapes(outputs)
    return outputs


def _holds(spec: OpSpec, run: Run, shapes: Sequence[tuple[int, ...]]) -> bool:
    """Whether flattening and shuffling the inputs does just the same to the outputs."""
    rng = np.random.default_rng(0)
    types = input_types(spec, spec.types[spec.main_type][0])
    inputs = [typical(rng, shape, dtype) for shape, dtype in zip(shapes, types, strict=True)]
    shape = np.broadcast_shapes(*shapes)
    order = rng.permutation(int(np.prod(shape)))

    def shuffled(value: Array) -> Array:
        return np.broadcast_to(value, shape).ravel()[order]

    try:
        pairs = list(zip(run(inputs), run([shuffled(value) for value in inputs]), strict=True))
    except Invalid:
        return False
    return all(
        whole.shape == shape and whole.dtype != object and np.allclose(shuffled(whole), flat, equal_nan=True)
        for whole, flat in pairs
        if flat.shape == order.shape
    ) and all(flat.shape == order.shape for _, flat in pairs)
