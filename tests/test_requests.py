"""Requests as people type them."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opwright.interfaces.op_names import OpNames
from opwright.interfaces.requests import parse, parse_arguments, parse_stages
from opwright.interfaces.sentences import GRAMMAR, JOINERS, NEGATIONS, NOUNS, PROSE, VERBS
from opwright.tools.errors import RequestError
from opwright.tools.report import STAGES

NAMES = OpNames()
OPS = NAMES.framework.names()
TWICE = '<domain: "com.example", opset_import: ["" : 21]>\nTwice (X) => (Y) { Y = Add (X, X) }\n'
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def ops(text: str) -> list[str]:
    return [spec.op for spec in parse(text, NAMES).specs]


def ops_of(*arguments: str) -> list[str]:
    return [spec.op for spec in parse_arguments(arguments, NAMES).specs]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("LOG1P", "Log1p"),
        ("GridSample-22", "GridSample"),
        ("onnx::Det, ai.onnx.Gelu; ai.onnx::Erf", "Det Gelu Erf"),
        (
            "scaler,ai.onnx.ml::Imputer,AI.ONNX.ML.Binarizer-1",
            "ai.onnx.ml.Scaler ai.onnx.ml.Imputer ai.onnx.ml.Binarizer",
        ),
        ("Gelu gelu Gelu-20", "Gelu"),
        ("enable op Gelu in OpenVINO", "Gelu"),
        ("Enable the 'Gelu' operator in OpenVINO 2026.5, please.", "Gelu"),
        ("add support for log1p and Expm1", "Log1p Expm1"),
        ("Add support for the ONNX op `Det`", "Det"),
        ("Add Log1p", "Log1p"),
        ("enable Gelu and add Relu", "Gelu Relu"),
        ("enable Gelu, Relu, and Selu", "Gelu Relu Selu"),
        ("ENABLE GELU AND RELU", "Gelu Relu"),
        ("please make log1p work on my laptop", "Log1p"),
        ("My model needs CumProd. Can you enable it?", "CumProd"),
        ("Det is not supported, enable it", "Det"),
        ("enable Gelu if possible", "Gelu"),
        ("enable and verify Gelu", "Gelu"),
        ("enable Add and Mul", "Add Mul"),
        ("Add and Mul", "Add Mul"),
        ("enable mul and add and sub", "Mul Add Sub"),
        ("enable Add support", "Add"),
        ("add support for add", "Add"),
        ("enable And and Or", "And Or"),
        ("enable and, or, not", "And Or Not"),
        ("enable the where op", "Where"),
        ("enable if and loop", "If Loop"),
        ("enable size and max in OpenVINO", "Size Max"),
    ],
)
def test_reads_the_ops(text: str, expected: str) -> None:
    assert ops(text) == expected.split()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("enable Gelo", "Did you mean Gelu"),
        ("enable Gelu and logp1", "Did you mean .*Log1p"),
        ("enable Gelu frobnicate", "'frobnicate' is not an ONNX op"),
        ("enable Gelu as well as softmx", "Did you mean Softmax"),
        ("enable grid_sample", "Did you mean GridSample"),
        ("enable LayerNorm", "LayerNormalization"),
        ("enable com.example.Gelu", "not an ONNX op"),
        ("enable Gelu for any input size", "Is 'size' the op Size"),
        ("enable Gelu as well as max", "Is 'max' the op Max"),
        ("enable Gelu but not Relu", "cannot act on 'not Relu'"),
        ("don't enable Gelu", "cannot act on"),
        ("enable it", "names no op"),
        ("enable Gelu from paddle", "none of the frameworks"),
        ("enable Det/Log1p", "takes op names"),
        ("enable absent.onnxtxt", "absent.onnxtxt: it cannot be read"),
        ("enable Gelu --no-drafts", "command line"),
        pytest.param("Gelu " * 3000, "longer than", id="too long"),
    ],
)
def test_refuses_what_is_unclear(text: str, message: str) -> None:
    with pytest.raises(RequestError, match=message):
        parse(text, NAMES)


@pytest.mark.parametrize(
    ("text", "stages"),
    [
        ("enable Gelu", ()),
        ("enable Gelu on the CPU", ()),
        ("enable Gelu with all stages", STAGES),
        ("run Gelu through all five stages", STAGES),
        ("enable Gelu --stages gpu,core", ("core", "gpu")),
        ("enable Gelu with GPU and CPU kernels", ("cpu", "gpu")),
    ],
)
def test_reads_the_stages(text: str, stages: tuple[str, ...]) -> None:
    request = parse(text, NAMES)
    assert ([spec.op for spec in request.specs], request.stages) == (["Gelu"], stages)


@pytest.mark.parametrize("text", ["", "cpus", "all,tpu"])
def test_refuses_unknown_stages(text: str) -> None:
    with pytest.raises(RequestError, match="core,frontend,cpu,gpu,fusion"):
        parse_stages(text)


def test_arguments_are_a_list_or_a_sentence() -> None:
    assert ops_of("Add", "Mul") == ops_of("add", "mul") == ["Add", "Mul"]
    assert ops_of("add Mul") == ops_of("add", "support", "for", "mul") == ["Mul"]


def test_paths_with_spaces_and_accents(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    Path("mes opérateurs").mkdir()
    path = "mes opérateurs/deux fois.onnxtxt"
    Path(path).write_text(TWICE)
    Path("Det").write_text("a stray file")
    expected = ["com.example.Twice", "Det"]
    assert ops_of(path, "Det") == expected
    for typed in (path, f'"{path}"', f"'{path}'", path.replace(" ", "\\ ")):
        assert ops(f"enable {typed} and Det.") == expected


def test_two_specs_of_one_op_are_refused(tmp_path: Path) -> None:
    (tmp_path / "a.onnxtxt").write_text(TWICE)
    (tmp_path / "b.onnxtxt").write_text(TWICE.replace("Add", "Mul"))
    with pytest.raises(RequestError, match="two different specs"):
        ops_of(str(tmp_path / "a.onnxtxt"), str(tmp_path / "b.onnxtxt"))


def test_every_op_can_be_named_in_any_case() -> None:
    for op in OPS:
        assert ops_of(op) == ops_of(op.lower()) == ops(f"enable op {op.upper()} in OpenVINO") == [op]


@seeded
@given(st.lists(st.sampled_from(OPS), min_size=1, max_size=5, unique=True), st.sampled_from([" ", ",", ", ", " and "]))
def test_a_list_gives_exactly_its_ops(wanted: list[str], joiner: str) -> None:
    assert ops(f"enable {joiner.join(wanted)}") == wanted


@seeded
@given(st.sampled_from(OPS), st.integers(0, 40), st.sampled_from(["enable Det and {}", "{}, Det", "add {} Det"]))
def test_a_misspelt_op_is_never_dropped(op: str, place: int, sentence: str) -> None:
    typo = f"{op[:place]}q{op[place:]}".lower()
    with pytest.raises(RequestError, match="not an ONNX op"):
        parse(sentence.format(typo), NAMES)


@seeded
@given(st.lists(st.sampled_from(sorted(GRAMMAR | JOINERS | NEGATIONS | NOUNS | PROSE | VERBS)) | st.text(max_size=8)))
def test_any_text_gives_ops_or_a_request_error(words: list[str]) -> None:
    try:
        assert parse(" ".join(words), NAMES).specs
    except RequestError as error:
        assert str(error)
