"""A custom op's reference in Python, as an op that ONNX's evaluator can run. The function runs in the sandbox."""

import ast
import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from onnx.reference.op_run import OpRun

from ...cases import Array, is_float
from ...errors import Blocked, RequestError
from ...gate import jobs, resident
from ...spec import OpSpec

SECONDS = 20  # for one call
HOST = Path(resident.__file__).with_name("reference_host.py")


class Raises(Exception):
    """The function raised an error for these inputs."""


@cache
def function_in(source: str, op: str) -> ast.FunctionDef:
    """The one named `reference` or after the op, or else the only public one."""
    try:
        functions = [node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]
    except SyntaxError as error:
        place = f" at line {error.lineno}" if error.lineno else ""
        raise RequestError(f"its reference is not valid Python: {error.msg}{place}.") from error
    named = [f for f in functions if f.name.replace("_", "").lower() in ("reference", op.replace("_", "").lower())]
    if len(found := named or [f for f in functions if not f.name.startswith("_")]) != 1:
        raise RequestError("its reference must hold one function named `reference`, or only one function.")
    return found[0]


def call(source: str, op: str, inputs: Sequence[Array], attributes: Mapping[str, Any]) -> list[Array]:
    """Floats are passed as f32 or f64, and come back in the type of the first."""
    host, floats = _host(source), [value.dtype for value in inputs if is_float(value.dtype)]
    request = {"function": function_in(source, op).name, "attributes": attributes}
    with TemporaryDirectory(dir=host.folder) as name:
        job = Path(name)
        (job / "call.json").write_text(json.dumps(request, default=lambda value: value.tolist()))
        np.savez(job / "inputs.npz", *(v.astype("f") if is_float(v.dtype) and v.itemsize < 4 else v for v in inputs))
        if not host.run(job, SECONDS).ok or host.ending:
            _host.cache_clear()
            raise Blocked(f"The reference of {op} crashed, exited, or gave no result within {SECONDS} s.")
        if jobs.is_plain_file(job / "error", host.folder):
            raise Raises((job / "error").read_text(errors="replace")[:500])
        outputs = jobs.arrays_in(job / "outputs.npz", host.folder)
    return [value.astype(floats[0]) if floats and is_float(value.dtype) else value for value in outputs]


def as_op(spec: OpSpec) -> type[OpRun]:
    def run(_: OpRun, *inputs: Array, **attributes: Any) -> tuple[Array, ...]:
        try:
            return tuple(call(spec.reference or "", spec.name, inputs, spec.defaults | attributes))
        except Raises as error:
            if spec.elementwise:  # it takes any shape and value, so the case may not just be left out
                given = ", ".join(f"{value.dtype}{list(value.shape)}" for value in inputs)
                raise Blocked(f"The reference of {spec.op} raises {error}, for inputs {given}.") from error
            raise

    return type(spec.name, (OpRun,), {"op_domain": spec.domain, "_run": run})


@cache
def _host(source: str) -> resident.Resident:
    return resident.Resident({"worker.py": HOST.read_bytes(), "reference.py": source.encode()}, jobs.SETTINGS)
