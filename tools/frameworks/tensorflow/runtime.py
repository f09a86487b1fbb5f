"""TensorFlow itself: a quiet import, and one op run in eager mode."""

import inspect
import os
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from ...cases import Array
from ..onnx.reference import Invalid


@cache
def tensorflow() -> Any:
    """The module, which takes seconds to import."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # the reference is TensorFlow's own kernels, on any CPU
    import tensorflow as tf

    return tf


def op_def(name: str) -> Any:
    """The op's entry in TensorFlow's registry, or None."""
    tensorflow()
    from tensorflow.python.framework import op_def_registry

    return op_def_registry.get(name)


def by_argument(name: str, inputs: Sequence[Any]) -> list[Any]:
    """One item for each of the op's arguments. Its lists of tensors are equally long, and take what is left over."""
    lists = [bool(argument.number_attr) for argument in op_def(name).input_arg]
    length, rest = (len(inputs) - lists.count(False)) // max(lists.count(True), 1), iter(inputs)
    return [[next(rest) for _ in range(length)] if is_list else next(rest) for is_list in lists]


def eager(name: str, inputs: Sequence[Array], attributes: Mapping[str, Any]) -> list[Array]:
    tf = tensorflow()
    function = getattr(tf.raw_ops, name)
    parameters = list(inspect.signature(function).parameters)  # Python renames a few of the registry's names
    with tf.device("CPU"):
        tensors = by_argument(name, [tf.constant(value) for value in inputs])
        arguments = dict(zip(parameters, tensors, strict=False))
        arguments |= {key if key in parameters else f"{key}_": value for key, value in attributes.items()}
        try:
            return [np.asarray(output.numpy()) for output in tf.nest.flatten(function(**arguments))]
        except (tf.errors.OpError, TypeError, ValueError) as error:
            raise Invalid(str(error)) from error
