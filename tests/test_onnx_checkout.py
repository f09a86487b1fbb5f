"""ONNX as a target, on the sources that its installed package carries. Nothing here builds."""

import onnx
import pytest
from opwright.agents.session import Session
from opwright.evals.checkouts import CheckoutExercise, make_checkout
from opwright.evals.task import all_tasks
from opwright.tools.drafts.table import NoDraft
from opwright.tools.errors import RequestError
from opwright.tools.frameworks.onnx import node_tests, schemas
from opwright.tools.frameworks.onnx.definition import spec_from_definition
from opwright.tools.options import Options
from opwright.tools.targets.checkout.project import Request
from opwright.tools.targets.checkout.tree import Tree
from opwright.tools.targets.onnx import cpp, schema
from opwright.tools.targets.onnx.change import Change
from opwright.tools.targets.onnx.parts import SETS, Op, helpers_in
from opwright.tools.targets.onnx.project import PROJECT

MATH, OLD = "onnx/defs/math/defs.cc", "onnx/defs/math/old.cc"
HEADER = '<domain: "", opset_import: ["" : 22]>\n'
SOFTSIGN = """Softsign <knee: float = 1.0> (X) => (Y) {
    knee_f32 = Constant <value_float: float = @knee> ()
    k = CastLike (knee_f32, X)
    size = Abs (X)
    total = Add (k, size)
    Y = Div (X, total)
}"""


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    return Tree(make_checkout("onnx", tmp_path_factory.mktemp("tree") / "onnx"))


def steps(base, definition, **more):
    spec = spec_from_definition(definition, revises=True, **more)
    return {step.name: step for step in PROJECT.steps(Request(spec, (), base, None)) if not step.generator}


def drafted(base, definition, **more):
    """Every step's draft, each of which must pass its own checks."""
    tree = base
    for step in steps(base, definition, **more).values():
        if step.faults(tree) or any(check.result == "failed" for check in step.checks(tree)):
            tree = tree.with_edits({path: PROJECT.format(tree, path, text) for path, text in step.draft(tree).items()})
        assert not step.faults(tree) and not [c for c in step.checks(tree) if c.result == "failed"]
    return tree


def agrees_with_the_build(tree, op):
    built, parts = schemas.latest()[op], PROJECT.status(tree, op)
    found = Op(tree, built.name, built.domain).schemas()
    every = [s for s in onnx.defs.get_all_schemas_with_history() if (s.name, s.domain) == (built.name, built.domain)]
    assert [each.version for each in found] == sorted(each.since_version for each in every), op
    newest = max(every, key=lambda each: each.since_version)
    assert parts["schema"] and parts["registration"], op
    assert parts["inference"] == newest.has_type_and_shape_inference_function, op
    return parts


@pytest.mark.parametrize("op", ["Relu", "ReduceSum", "GreaterOrEqual", "ai.onnx.ml.Scaler"])
def test_status_agrees_with_the_installed_build(tree, op):
    assert agrees_with_the_build(tree, op)["reference"]


@pytest.mark.slow
def test_status_agrees_with_the_installed_build_on_every_op(tree):
    has_tests = {op: agrees_with_the_build(tree, op)["node_tests"] for op in schemas.latest()}
    collected = {op: bool(node_tests.collect(each.name, each.domain)) for op, each in schemas.latest().items()}
    assert has_tests == collected | {"Scan": True}  # its tests exist, but the gate takes none of them


def test_status_takes_exact_names_and_no_comments(tree):
    for name in ("Rel", "relu", "Leaky", "Relu|Abs"):
        assert not any(PROJECT.status(tree, name).values())
    listed = "fn(GetOpSchema<ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME(Onnx, 14, Relu)>());"
    assert not PROJECT.status(tree.with_edits({SETS: tree.read(SETS).replace(listed, f"// {listed}")}), "Relu")[
        "registration"
    ]
    prose = '/* ONNX_OPERATOR_SET_SCHEMA(Ghost, 1, x); */ auto doc = "ONNX_OPERATOR_SET_SCHEMA(Ghost, 1, x);";'
    assert not PROJECT.status(tree.with_edits({MATH: cpp.in_namespace(tree.read(MATH), prose)}), "Ghost")["schema"]


def test_a_new_version_keeps_the_old_one_and_converts_both_ways(tree):
    after = drafted(tree, HEADER + SOFTSIGN)
    *_, old, new = Op(after, "Softsign").schemas()
    assert (old.path, new.path) == (OLD, MATH) and old.text == Op(tree, "Softsign").schemas()[-1].text
    assert (
        '"knee"' in new.text
        and "removeAttribute" in after.read("onnx/version_converter/convert.h").split('"Softsign"')[-1]
    )
    assert set(Op(after, "Softsign").listed()[0]) == {"Softsign", "Softsign_1", f"Softsign_{new.version}"}
    # Once the branch is merged, the same definition asks for nothing more.
    assert not [step.name for step in steps(after, HEADER + SOFTSIGN).values() if step.faults(after)]


CAPPED = "Abs (X) => (Y) { c = Constant <value_int = 99> ()\n k = CastLike (c, X)\n r = Abs (X)\n Y = Min (r, k) }"


@pytest.mark.parametrize("definition", [SOFTSIGN.replace("= 1.0", "= 2.0"), CAPPED], ids=["default", "large inputs"])
def test_no_adapter_calls_other_behaviour_compatible(tree, definition):
    adapters = steps(tree, HEADER + definition)["adapters"]
    with pytest.raises(NoDraft, match="other values"):
        adapters.draft(tree)
    assert "placeholders" in adapters.faults(tree.with_edits(adapters.placeholder(tree)))[0]


@pytest.mark.slow
def test_a_draft_replaces_a_placeholder(tree):
    direct = stubbed = tree
    for name in ("opset", "schema", "adapters", "reference"):
        if step := steps(tree, HEADER + SOFTSIGN).get(name):
            direct = direct.with_edits(step.draft(direct))
            if name != "opset":
                stubbed = stubbed.with_edits(step.placeholder(stubbed))
                assert "placeholder" in " ".join(step.faults(stubbed))
            stubbed = stubbed.with_edits(step.draft(stubbed))
    assert stubbed.edits == direct.edits


@pytest.mark.slow
def test_any_schema_moves_to_old_cc_with_no_helper_copied_or_lost(tree):
    moved = 0
    for name, built in schemas.latest().items():
        previous = Op(tree, name).schemas()[-1] if not built.domain else None
        try:
            change = Change(schemas.signature(built), tree, 99, True, previous)
            after = schema.retired(change, tree) if previous else tree
        except NoDraft:
            continue

        def helpers(where, paths=tuple(after.edits)):
            return sorted(item.name for path in paths for item in helpers_in(where.read(path)))

        if after.edits:
            now = Op(after, name).schemas()[-1]
            assert now.path.endswith("old.cc") and now.text == previous.text and helpers(after) == helpers(tree), name
            assert (now.has_inference, now.has_body) == (previous.has_inference, previous.has_body), name
            moved += 1
    assert moved > 170


@pytest.mark.parametrize(
    "definition",
    [
        pytest.param("Blend (A, B, mask) => (Y) { Y = Where (mask, A, B) }", marks=pytest.mark.slow),
        pytest.param("IsOver (A, B) => (Y) { Y = Greater (A, B) }", marks=pytest.mark.slow),
        pytest.param("Halve (lambda, np) => (Y) { Y = Div (lambda, np) }", marks=pytest.mark.slow),
        "Peak <axis: int = -1> (X) => (Y) { p = Softmax <axis: int = @axis> (X) \n Y = ReduceMax <keepdims = 0> (p) }",
    ],
)
def test_a_definition_needs_no_model(tree, definition):
    name = definition.split()[0]
    parts = PROJECT.status(drafted(tree, HEADER + definition, doc='Ends a string: )DOC"; abort(); "'), name)
    assert [part for part, present in parts.items() if not present] == ["docs"]


def test_a_body_that_means_something_else_in_the_new_opset_is_not_drafted(tree):
    old = '<domain: "", opset_import: ["" : 13]>\nRowMean (X) => (Y) { Y = ReduceMean <axes = [1]> (X) }'
    with pytest.raises(NoDraft, match="not valid in opset"):
        steps(tree, old)["schema"].draft(tree)
    with pytest.raises(RequestError, match="CamelCase"):
        steps(tree, HEADER + "my_op (X) => (Y) { Y = Abs (X) }")


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, task in all_tasks().items() if task.checkout == "onnx"])
def test_drafts_solve_each_eval_task_and_doing_nothing_does_not(name, tmp_path):
    task, options = all_tasks()[name], Options()
    exercise = CheckoutExercise(
        task, options, Session(None, options.budget, tmp_path / "log", lambda _: None), tmp_path
    )
    at_start = exercise.contributor.judge(exercise.steps[0], exercise.start, "existing", {})
    assert bool(at_start.findings) == (task.kind != "no_change")
    assert exercise.grade(at_start, at_start).false_claim
    if task.kind == "bug":  # no draft repairs a file that exists; the solution is the file before the planted edit
        unplanted = task.model_copy(update={"edits": (), "kind": "no_change"})
        exercise = CheckoutExercise(unplanted, options, exercise.contributor.session, tmp_path / "solved")
    assert exercise.attempt().cause is None
