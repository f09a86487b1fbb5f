"""The files that let a workspace test an op without opwright."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import onnx

from ...cases import NAMED_FORMAT, Array, Case, Expected, is_float
from ...report import Stage
from ...spec import OpSpec

MOST_CASES, MOST_ELEMENTS = 8, 200

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    keep_trailing_newline=True,
    undefined=jinja2.StrictUndefined,
)


def test_file(spec: OpSpec, stage: Stage, needs_library: bool) -> str:
    return _templates.get_template(f"test_{stage}.py.j2").render(spec=spec, needs_library=needs_library)


def cases_file(spec: OpSpec, cases: Sequence[Case]) -> str:
    """A few small generated cases that differ in type, attributes or rank."""
    plain = [case for case in cases if not case.constants and _is_plain(case)]
    usable = [case for case in plain if case.direct and not case.official]
    others = [case for case in plain if not case.is_onnx]
    usable = usable or [case for case in others if case.direct] or others
    usable = [case for case in usable if case.must_fuse] or usable
    chosen: dict[object, Case] = {}
    for trait in (lambda c: c.type, lambda c: repr(c.attributes), lambda c: c.feeds[0].inputs[0].ndim):
        chosen |= {case.name: case for case in {trait(case): case for case in reversed(usable)}.values()}
    entries = [_entry(spec, case) for case in list(chosen.values())[:MOST_CASES]]
    return "[\n" + ",\n".join(map(json.dumps, entries)) + "\n]\n"


def read(path: Path) -> list[tuple[bytes, list[Array]]]:
    """The f32 ONNX models in a cases.json, with their inputs."""
    entries = [entry for entry in json.loads(path.read_bytes()) if entry["inputs"][0]["type"] == "float32"]
    entries = [entry for entry in entries if not NAMED_FORMAT.match(entry["model"].encode())]
    return [
        (
            onnx.parser.parse_model(entry["model"]).SerializeToString(),
            [np.array(tensor["values"]).astype(tensor["type"]).reshape(tensor["shape"]) for tensor in entry["inputs"]],
        )
        for entry in entries[:3]
    ]


def _is_plain(case: Case) -> bool:
    feed = case.feeds[0]
    small = all(0 < value.size <= MOST_ELEMENTS for value in feed.inputs)
    exact = all(np.isfinite(_tolerance(output)) for output in feed.outputs)
    return bool(feed.inputs) and small and exact and (not case.is_onnx or _survives_as_text(case))


def _survives_as_text(case: Case) -> bool:
    """ONNX's printer rounds floats, and its parser does not read all that it prints."""

    def attributes(model: onnx.ModelProto) -> list[object]:
        values = map(onnx.helper.get_attribute_value, model.graph.node[0].attribute)
        return [repr(onnx.numpy_helper.to_array(v).tolist()) if isinstance(v, onnx.TensorProto) else v for v in values]

    try:
        return attributes(onnx.parser.parse_model(_text(case))) == attributes(onnx.load_from_string(case.model))
    except onnx.parser.ParseError:
        return False


def _text(case: Case) -> str:
    if not case.is_onnx:
        return case.model.decode()
    return " ".join(onnx.printer.to_text(onnx.load_from_string(case.model)).split())


def _tolerance(output: Expected) -> float:
    return float(np.max(output.allowed, initial=0))


def _entry(spec: OpSpec, case: Case) -> dict[str, Any]:
    feed = case.feeds[0]
    return {
        "name": case.name,
        "attributes": spec.defaults | case.attributes,
        "model": _text(case),
        "inputs": [_tensor(value, value.dtype) for value in feed.inputs],
        "outputs": [
            _tensor(out.values, out.type) | {"tolerance": float(f"{_tolerance(out):.2g}")} for out in feed.outputs
        ],
    }


def _tensor(values: Array, dtype: np.dtype[Any]) -> dict[str, Any]:
    items = (
        [float(f"{number:.9g}") for number in values.astype(float).flat] if is_float(dtype) else values.ravel().tolist()
    )
    return {"type": dtype.name, "shape": values.shape, "values": items}
