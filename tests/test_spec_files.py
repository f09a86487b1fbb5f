"""Op specs as people write and save them."""

import contextlib
import json
from pathlib import Path
from typing import Any

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opwright.interfaces.spec_files import read_spec
from opwright.tools.errors import RequestError
from opwright.tools.frameworks import framework
from opwright.tools.spec import OpSpec

ONNX = framework("onnx")
GAIN = """<domain: "com.example", opset_import: ["" : 21]>
Gain <gain: float = 0.1> (X) => (Y) {
    gain_f32 = Constant <value_float: float = @gain> ()
    factor = CastLike (gain_f32, X)
    Y = Mul (X, factor)
}
"""
INDENTED = "".join(f"    {line}\n" for line in GAIN.splitlines())
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return tmp_path_factory.mktemp("mes opérateurs")


def read(folder: Path, suffix: str, content: Any) -> OpSpec:
    path = folder / f"op{suffix}"
    text = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return read_spec(path)


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        (".onnxtxt", GAIN),
        (".ONNXTXT", GAIN),
        (".json", json.dumps({"definition": GAIN})),
        (".json", json.dumps({"op": "com.example.Gain", "definition": GAIN.splitlines(), "inputs": ["X"]})),
        (".json", json.dumps({"name": "Gain", "definition": GAIN, "attributes": {"gain": 0.1}})),
        (".json", json.dumps({"definition": GAIN, "attributes": [{"name": "gain", "type": "float"}]})),
        (".md", f"# Gain\n\n```\n{GAIN}```\n"),
        (".md", f"# A louder signal\n\n```python\ny = f(x)\n```\n\n~~~text\n{GAIN}~~~\n"),
        (".md", f"---\nop: Gain\ndomain: com.example\n---\n\n{INDENTED}"),
    ],
)
def test_every_form_gives_the_op_however_it_was_saved(folder: Path, suffix: str, content: str) -> None:
    spec = read(folder, suffix, content)
    assert (spec.op, spec.standard, spec.elementwise) == ("com.example.Gain", False, True)
    assert spec.defaults == {"gain": pytest.approx(0.1)}
    assert read(folder, suffix, "\ufeff" + content.replace("\n", "\r\n")) == spec
    assert read(folder, suffix, content.replace("  ", "\xa0 ")) == spec


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        (".json", {"op": "cumprod"}),
        (".json", {"name": "CumProd", "domain": "ai.onnx", "description": "A running product."}),
        (".md", "# CumProd\n\nWe need it."),
        (".md", "# Add support for CumProd in OpenVINO"),
        (".md", "CumProd\n=======\n"),
        (".md", "## The ONNX `CumProd` operator"),
        (".md", "# Op spec: CumProd (opset 26)"),
        (".md", "# **CumProd** - a running product"),
        (".md", "---\nname: CumProd\nauthor: Someone\n---\n# Request\n"),
    ],
)
def test_a_name_alone_means_the_onnx_op(folder: Path, suffix: str, content: Any) -> None:
    assert read(folder, suffix, content) == ONNX.spec("CumProd")


def test_prose_becomes_the_doc_and_types_narrow_the_op(folder: Path) -> None:
    spec = read(folder, ".md", f"---\ntypes: [float32]\n---\n# Gain\n\nScales é.\n\n```onnx\n{GAIN}```\n\nThe end.")
    assert (spec.doc, spec.types) == ("Scales é.\n\nThe end.", {"T": ("float32",)})


def test_a_saved_spec_reads_back(folder: Path) -> None:
    custom = read(folder, ".json", {"definition": GAIN, "types": ["float32", "float16"], "doc": "Scales."})
    for spec in (custom, *map(ONNX.spec, ["Gelu", "Det", "Clip", "Conv", "Concat", "ai.onnx.ml.Scaler"])):
        assert read(folder, ".json", spec.model_dump_json()) == spec


def test_derived_fields_are_never_believed(folder: Path) -> None:
    custom = read(folder, ".onnxtxt", GAIN)
    lies = {"standard": True, "elementwise": False, "definition_source": "schema"}
    assert read(folder, ".json", custom.model_dump() | lies) == custom

    # Nor can a file make its own definition the reference for an op of ONNX's.
    wrong = '<domain: "x", opset_import: ["" : 21]>\nDet (X) => (Y) { Y = Relu (X) }'
    lies = {"standard": False, "elementwise": True, "definition": wrong, "definition_source": "schema"}
    spec = read(folder, ".json", ONNX.spec("Det").model_dump() | lies)
    assert (spec.op, spec.standard, spec.elementwise, spec.definition_source) == ("Det", True, False, "user")


def test_a_custom_op_may_share_a_name_with_an_onnx_op(folder: Path) -> None:
    spec = read(folder, ".json", {"op": "Swish", "definition": GAIN.replace("Gain", "Swish")})
    assert (spec.op, spec.standard) == ("com.example.Swish", False)


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [
        (".json", {"op": "Wobble", "inputs": ["X"], "doc": "It wobbles."}, "no reference"),
        (".md", "# Wobble\n\nIt wobbles.", "no reference"),
        (".md", "# Gelo", "did you mean Gelu"),
        (".md", "Only prose.", "names no op"),
        (".md", f"```\n{GAIN}```\n```\n{GAIN}```", "2 definitions"),
        (".md", "---\nop: [\n---\n", "not valid YAML"),
        (".md", "# Gelu\n```onnx\nGelu (\n```", "not an ONNX function"),
        (".json", {"op": "Other", "definition": GAIN}, "names Other, but defines com.example.Gain"),
        (".json", {"domain": "org.mine", "definition": GAIN}, "org.mine"),
        (".json", {"definition": GAIN, "inputs": ["A", "B"]}, "lists 2 inputs"),
        (".json", {"definition": GAIN, "attributes": {"gain": 2}}, "default 2"),
        (".json", {"op": "Gelu", "attributes": ["beta"]}, "attribute beta"),
        (".json", {"op": "Gelu", "defintion": GAIN}, "defintion"),
        (".json", {"op": "lgamma", "framework": "paddle"}, "is not a framework"),
        (".json", '{"op": "Gelu",\n}', "not valid JSON.*line 2"),
        (".json", [], "one object"),
        pytest.param(".json", "[" * 100_000, "nested too deeply", id="deep"),
        (".onnxtxt", GAIN[:90], "not an ONNX function"),
        (".onnxtxt", GAIN + GAIN.replace("Gain", "Second"), "one op a file"),
        (".onnxtxt", " \n", "empty"),
        (".onnxtxt", GAIN.encode("utf-16"), "Save it as UTF-8"),
        pytest.param(".onnxtxt", GAIN + " " * 1_000_000, "larger than 1 MB", id="large"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(folder: Path, suffix: str, content: Any, message: str) -> None:
    with pytest.raises(RequestError, match=rf"(?s)op\{suffix}: .*{message}"):
        read(folder, suffix, content)


KEYS = st.sampled_from(["op", "name", "domain", "definition", "types", "doc", "inputs", "attributes", "default", "T"])
VALUES = st.recursive(
    st.sampled_from([None, True, 1, 0.5, "", "Gelu", "gain", "float32", GAIN]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)


@seeded
@given(st.dictionaries(KEYS, VALUES, max_size=4))
def test_any_json_gives_a_spec_or_a_request_error(folder: Path, document: dict[str, Any]) -> None:
    with contextlib.suppress(RequestError):
        assert read(folder, ".json", document).name in ("Gelu", "Gain")


@seeded
@given(st.integers(0, 300), st.integers(0, 20), st.text('`#-:<>(){}@"\n x1é\0', max_size=4))
def test_a_damaged_file_gives_a_spec_or_a_request_error(folder: Path, start: int, cut: int, junk: str) -> None:
    for suffix, text in ((".onnxtxt", GAIN), (".md", f"---\nop: Gain\n---\n# Gain\n```\n{GAIN}```\n")):
        with contextlib.suppress(RequestError):
            assert read(folder, suffix, text[:start] + junk + text[start + cut :]).definition
