"""Templates for ONNX's source. Nobody's text reaches a source file but through these filters."""

import builtins
import json
import keyword
import math
import re
from typing import Any

import numpy as np
from onnx import TensorProto

from ...cases import Array, is_float
from ...drafts.source import literal
from ...frameworks.onnx.models import type_code
from ..checkout.rendering import renderer
from .parts import snake_case

TAKEN = {"np", "onnx", "self", "node", "expect", "ml_dtypes", "l", *dir(builtins)} - {"input"}


def cpp_literal(value: Any) -> str:
    if isinstance(value, list | tuple):
        kind = {float: "float", int: "int64_t", str: "std::string"}[type(value[0])] if value else "int64_t"
        return f"std::vector<{kind}>{{{', '.join(map(literal, value))}}}"
    return f"static_cast<int64_t>({value})" if isinstance(value, int) else literal(value)


def py_literal(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(py_literal, value))}]"
    if isinstance(value, float) and not math.isfinite(value):
        return "np.nan" if math.isnan(value) else "np.inf" if value > 0 else "-np.inf"
    if isinstance(value, float):
        with np.errstate(over="ignore"):
            return str(np.float32(value)) if float(np.float32(value)) == value else repr(value)
    return json.dumps(value) if isinstance(value, str) else repr(value)


def py_type(name: str) -> str:
    return {"bfloat16": "ml_dtypes.bfloat16", "bool": "np.bool_"}.get(name, f"np.{name}")


def py_array(value: Array) -> str:
    items = (value.astype(float) if is_float(value.dtype) else value).tolist()
    text = repr(items) if value.dtype == np.float64 and np.isfinite(value).all() else py_literal(items)
    return f"np.array({text}, dtype={py_type(value.dtype.name)})"


def py_names(wishes: list[str], taken: set[str]) -> dict[str, str]:
    """A distinct variable in snake case for each name."""
    names: dict[str, str] = {}
    for wish in wishes:
        name = "_".join(re.findall(r"[a-z0-9]+", snake_case(wish)))
        name = name if name[:1].isalpha() else f"value_{name}"
        while keyword.iskeyword(name) or name in {*TAKEN, *taken, *names.values()}:
            name += "_"
        names[wish] = name
    return names


def type_constant(name: str) -> str:
    """`FLOAT` for float32."""
    return str(TensorProto.DataType.Name(type_code(name)))


render = renderer(__file__, cpp=cpp_literal, py=py_literal, array=py_array, constant=type_constant)
