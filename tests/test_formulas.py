"""Formulas: reading a request for one, and the op that it defines."""

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx.reference import ReferenceEvaluator
from opwright.interfaces.formulas import formula_in, spec_from_formula
from opwright.tools.drafts.formula import FUNCTIONS, definition
from opwright.tools.errors import RequestError

VALUES = dict(zip("xyz", np.random.default_rng(0).uniform(-2, 2, (3, 4, 5)).astype(np.float32), strict=True))
NUMPY = {"sin": np.sin, "tanh": np.tanh, "abs": np.abs, "max": np.maximum, "where": np.where, "pi": np.float32(np.pi)}


def computed(formula):
    function = onnx.parser.parse_function(definition(formula))
    graph = onnx.helper.make_graph(
        function.node,
        "g",
        [onnx.helper.make_tensor_value_info(name, 1, [4, 5]) for name in function.input],
        [onnx.ValueInfoProto(name=name) for name in function.output],
    )
    model = onnx.helper.make_model(graph, opset_imports=function.opset_import)
    onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    return ReferenceEvaluator(model).run(None, {name: VALUES[name] for name in function.input})


expressions = st.recursive(
    st.sampled_from(["x", "y", "z", "2", "0.5", "pi"]),
    lambda inner: st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from("+-*"), inner),
        st.builds("{}({})".format, st.sampled_from(["sin", "tanh", "abs", "-", ""]), inner),
        st.builds("max({}, {})".format, inner, inner),
        st.builds("({}) ** 2".format, inner),
        st.builds("where(x > {}, {}, y)".format, st.sampled_from(["y", "0.5"]), inner),
    ),
    max_leaves=6,
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(expressions)
def test_a_formula_computes_what_numpy_does(expression):
    formula = f"x * ({expression})"
    np.testing.assert_allclose(computed(formula)[0], eval(formula, NUMPY, VALUES), rtol=1e-3, atol=1e-3)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"xy()+-*/^,;=.<&'[] \n", "sin", "mean", "2", "1e99", "é", "lambda"]), max_size=8))
def test_any_text_is_a_valid_definition_or_a_clear_error(pieces):
    try:
        text = definition("".join(pieces))
    except RequestError as error:
        assert "formula" in str(error)
    else:
        assert onnx.parser.parse_function(text).output


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_function_is_valid_onnx(name):
    parameters = FUNCTIONS[name][0]
    operands = ["x > 0" if each.arg == "condition" else "x" for each in parameters.args]
    operands = operands[: len(operands) - len(parameters.defaults)]
    operands[1:] = ["1"] * (len(operands) - 1)
    with np.errstate(all="ignore"):
        assert computed(f"{name}({', '.join(operands)})")[0].dtype == np.float32


def test_steps_outputs_and_reductions():
    x, y = VALUES["x"], VALUES["y"]
    first, second = computed("t = y * x²; t + 1, y * (x - np.mean(x, axis=0)) * (x > 0)")
    np.testing.assert_allclose(first, y * x**2 + 1, rtol=1e-5)
    np.testing.assert_allclose(second, y * (x - x.mean(0)) * (x > 0), rtol=1e-4, atol=1e-6)
    assert onnx.parser.parse_function(definition("y * x / sum(x)")).input == ["x", "y"]  # the first sets the shape


@pytest.mark.parametrize(
    "text",
    [
        "fuse x * sigmoid(x) * y",
        "Please fuse `x * sigmoid(x) * y`.",
        'enable fuse "x*sigmoid(x)*y"',
        "can you fuse the pattern x \N{MULTIPLICATION SIGN} sigmoid(x) \N{MULTIPLICATION SIGN} y into one op?",
        "fuse: x * sigmoid(x) * y\r\n",
    ],
)
def test_one_formula_is_one_op_however_it_is_asked_for(text):
    spec = spec_from_formula(formula_in(text))
    assert spec == spec_from_formula("x * sigmoid(x) * y")
    assert (spec.elementwise, [port.name for port in spec.inputs]) == (True, ["x", "y"])


def test_a_request_may_name_the_op_and_takes_only_floats():
    spec = spec_from_formula(formula_in("fuse x * y + z as MulAdd"))
    assert (spec.op, set(spec.types["T"])) == ("fused.MulAdd", {"float32", "float16", "bfloat16", "float64"})


@pytest.mark.parametrize("text", ["enable Log1p", "fuse Snake", "fuse models/a-b.onnx", "refuse x * y", "fuse"])
def test_other_requests_hold_no_formula(text):
    assert formula_in(text) is None


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("x * sigmod(x)", "no function sigmod; there is sigmoid"),
        ("x * (y", "never closed"),
        ("x @ y", "operator in 'x @ y' is not supported"),
        ("sin(x, y)", r"sin takes \(x\)"),
        ("x.sigmoid() * x", r"write sigmoid\(x\)"),
        ("__import__('os').system('true')", "cannot be a part of one"),
        ("x * 9 ** 9 ** 9", "not a finite f32"),
        ("mean(x, y)", "axis must be a whole number"),
        ("2 * 3", "1 to 8 inputs"),
        ("t = x * y; x + 1", "y has no effect"),
        ("(x)", "must be computed"),
        ("-" * 1900 + "x", "nested too deeply"),
        ("x + " * 600 + "x", "longer than 2,000"),
    ],
)
def test_a_faulty_formula_is_refused_with_its_cause(formula, message):
    with pytest.raises(RequestError, match=message):
        spec_from_formula(formula)
