"""An op from a formula such as `x * sigmoid(x) * y`. Python's parser reads it; nothing in it is ever run."""

import ast
import difflib
import math
import operator
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper

from ..errors import RequestError
from ..frameworks.onnx.definition import MAX_INPUTS, spec_from_definition
from ..spec import FLOATS, OpSpec
from ..workspace.cache import digest

DOMAIN, OPSET = "fused", 21
MAX_CHARACTERS = 2000
TABLE = tomllib.loads(Path(__file__).with_name("formulas.toml").read_text())
TYPOGRAPHY = str.maketrans(
    {"^": "**", "\N{MULTIPLICATION SIGN}": "*", "\N{MIDDLE DOT}": "*", "\N{MINUS SIGN}": "-", "²": "**2", "³": "**3"}
)
MODULES = {"F", "functional", "math", "nn", "np", "numpy", "special", "tf", "torch"}
ARITHMETIC: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
}


class Tensor(NamedTuple):
    name: str
    kind: str = "real"  # or "mask", or "axes"


Value = Tensor | float | str
Scope = dict[str, Value]


def _functions() -> dict[str, tuple[ast.arguments, ast.expr]]:
    texts = {f"{op.lower()}(x)": f"{op}(x)" for op in TABLE["unary"]} | TABLE["functions"]
    parsed: list[Any] = [ast.parse(f"def {head}: {body}").body[0] for head, body in texts.items()]
    return {function.name: (function.args, function.body[0].value) for function in parsed}


FUNCTIONS = _functions()


def spec_from_formula(formula: str, name: str | None = None) -> OpSpec:
    """Its free names are the op's inputs, and each may meet a tensor or a constant in a model."""
    spec = spec_from_definition(definition(formula, name))
    floats = tuple(kind for kind in spec.types[spec.main_type] if kind in FLOATS)
    return spec.model_copy(update={"types": spec.types | {spec.main_type: floats}})


def definition(formula: str, name: str | None = None) -> str:
    """The formula as an ONNX function. `t = a * x; t + sin(t)` names a step, and `sin(x), cos(x)` has two outputs."""
    if len(formula) > MAX_CHARACTERS:
        raise RequestError(f"The formula is longer than {MAX_CHARACTERS:,} characters. Give an .onnxtxt file instead.")
    try:
        tree = ast.parse("\n".join(map(str.strip, formula.translate(TYPOGRAPHY).splitlines())))
        builder = _Builder(tree)
        outputs = builder.outputs()
        text = "; ".join(map(ast.unparse, tree.body))
    except (SyntaxError, ValueError) as error:
        cause = error.msg if isinstance(error, SyntaxError) else error
        raise RequestError(f"'{formula}' is not a formula: {cause}. Write it as in x * sigmoid(x) * y.") from None
    except (RecursionError, MemoryError):
        raise RequestError("The formula is nested too deeply.") from None
    words = "".join("".join(map(str.capitalize, word.split("_"))) for word in list(builder.called)[:3]) or "Arithmetic"
    function = helper.make_function(
        DOMAIN,
        name or f"{words}_{digest([text])[:4]}",
        builder.inputs,
        outputs,
        builder.nodes,
        [helper.make_opsetid("", builder.opset)],
    )
    # Every part of `text` has been built, so it holds no quote.
    header = f'<domain: "{DOMAIN}", opset_import: ["" : {builder.opset}], doc_string: "Computes {text}.">\n'
    return header + str(onnx.printer.to_text(function)).split(">\n", 1)[1] + "\n"


class _Builder:
    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self.inputs: list[str] = []
        self.nodes: list[onnx.NodeProto] = []
        self.called: dict[str, None] = {}
        self.opset = OPSET
        self._taken = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        self._made: dict[str, Tensor] = {}  # so that a step that is written twice is computed once
        self._steps: Scope = {"pi": math.pi}

    def outputs(self) -> list[str]:
        results: list[Value] = []
        for statement in self.tree.body:
            match statement:
                case ast.Assign([ast.Name(name)], step) if name.isascii():
                    results = [self._value(step, self._steps)]
                    self._steps[name] = results[0]
                case ast.Expr(last) if statement is self.tree.body[-1]:
                    parts = last.elts if isinstance(last, ast.Tuple) else [last]
                    results = [self._value(part, self._steps) for part in parts]
                case _:
                    raise ValueError("each step but the last must be NAME = EXPRESSION, with a name in ASCII")
        if not 0 < len(self.inputs) <= MAX_INPUTS:
            raise ValueError(f"it must have 1 to {MAX_INPUTS} inputs")
        names = [self._tensor(result, "real").name for result in results]
        if set(names) & set(self.inputs) or len(set(names)) < len(names):
            raise ValueError("each result must be computed, and differ from the others")
        self._finish(names)
        return names

    def _finish(self, outputs: list[str]) -> None:
        """Refuse what has no effect. An op along an axis takes its shape from its first input."""
        sources = {name: [name] for name in self.inputs}
        for node in self.nodes:
            sources[node.output[0]] = list(dict.fromkeys(name for each in node.input for name in sources[each]))
        if not all(sources[name] for name in outputs):
            raise ValueError("each result must depend on an input")
        if idle := set(self.inputs).difference(*(sources[name] for name in outputs)):
            raise ValueError(f"{min(idle)} has no effect on the result")
        axes = {tensor.name for tensor in self._made.values() if tensor.kind == "axes"}
        along = (n for n in self.nodes if axes.intersection(n.input) or any(a.name == "axis" for a in n.attribute))
        first = [name for node in along for name in sources[node.input[0]]][:1]
        self.inputs.sort(key=lambda name: name not in first)
        for node in self.nodes:
            node.input.extend(self.inputs[:1] if node.op_type == "CastLike" else [])

    def _value(self, node: ast.expr, scope: Scope) -> Value:
        """`scope` is the formula's own steps, or else the arguments of a function of the table."""
        own = scope is self._steps
        match node:
            case ast.Constant(int() | float() as number) if not isinstance(number, bool):
                return _number(float, number)
            case ast.Name(name) if name in scope:
                return scope[name]
            case ast.Name(name) if name.isascii():
                self.inputs += [] if name in self.inputs else [name]
                return Tensor(name)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._value(operand, scope)
            case ast.UnaryOp(sign, operand):
                return self._operation(node, sign, [self._value(operand, scope)])
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
                return self._operation(node, sign, [self._value(left, scope), self._value(right, scope)])
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name), arguments, keywords):
                given = [self._value(argument, scope) for argument in arguments]
                named = {str(keyword.arg): self._value(keyword.value, scope) for keyword in keywords}
                if not own and name[0].isupper():
                    return self._op(name, given, named)
                self.called |= {name.lower(): None} if own else {}
                return self._call(name.lower(), given, named, _receiver(node))
            case ast.Constant(str(word)) if not own:
                return word
            case ast.List([axis]) if not own:
                return self._node("Constant", [], {"value_ints": [_whole(self._value(axis, scope))]}, "axes")
        raise ValueError(f"'{ast.unparse(node)}' cannot be a part of one")

    def _operation(self, node: ast.expr, sign: ast.AST, operands: list[Value]) -> Value:
        if type(sign).__name__ not in TABLE["operators"]:
            raise ValueError(f"the operator in '{ast.unparse(node)}' is not supported")
        if type(sign) in ARITHMETIC and all(isinstance(operand, float) for operand in operands):
            return _number(ARITHMETIC[type(sign)], *operands)
        return self._op(TABLE["operators"][type(sign).__name__], operands, {})

    def _call(self, name: str, given: list[Value], named: Scope, receiver: str | None) -> Value:
        if receiver:
            raise ValueError(f"write {name}({receiver}), not {receiver}.{name}()")
        if name not in FUNCTIONS:
            close = difflib.get_close_matches(name, FUNCTIONS, 3) or sorted(FUNCTIONS)
            raise ValueError(f"there is no function {name}; there is {', '.join(close)}")
        parameters, body = FUNCTIONS[name]
        names = [parameter.arg for parameter in parameters.args]
        defaults = zip(names[::-1], (self._value(each, {}) for each in parameters.defaults[::-1]), strict=False)
        scope = dict(defaults) | dict(zip(names, given, strict=False)) | named
        if len(given) > len(names) or set(scope) != set(names) or set(named) & set(names[: len(given)]):
            raise ValueError(f"{name} takes ({ast.unparse(parameters)})")
        return self._value(body, scope)

    def _op(self, op: str, operands: list[Value], settings: Scope) -> Tensor:
        if not onnx.defs.has(op, self.opset):
            self.opset = onnx.defs.get_schema(op).since_version
        schema = onnx.defs.get_schema(op, self.opset)
        types = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}

        def kind(port: Any) -> str:
            return "mask" if types.get(port.type_str) == ["tensor(bool)"] else "real"

        ports = [schema.inputs[min(index, len(schema.inputs) - 1)] for index in range(len(operands))]
        names = [self._tensor(operand, kind(port)).name for operand, port in zip(operands, ports, strict=True)]
        if unknown := [key for key, value in settings.items() if isinstance(value, Tensor)]:
            raise ValueError(f"the {unknown[0]} of {op} must be a number")
        whole = {key for key in settings if schema.attributes[key].type == onnx.defs.OpSchema.AttrType.INT}
        attributes = {key: _whole(value) if key in whole else value for key, value in settings.items()}
        return self._node(op, names, attributes, kind(schema.outputs[0]))

    def _tensor(self, value: Value, kind: str) -> Tensor:
        """A number or a condition takes the inputs' type where it is used as a real."""
        if isinstance(value, Tensor) and value.kind in (kind, "axes"):
            return value
        if kind == "mask":
            raise ValueError("a condition must be a comparison, such as x > 0")
        source = value if isinstance(value, Tensor) else self._node("Constant", [], {"value_float": value}, "real")
        return self._node("CastLike", [source.name], {}, "real")  # `_finish` adds the first input

    def _node(self, op: str, operands: list[str], attributes: Mapping[str, Any], kind: str) -> Tensor:
        key = repr((op, operands, attributes))
        if key not in self._made:
            wish = "axes" if kind == "axes" else "number" if op in ("Constant", "CastLike") else op.lower()
            name = next(name for count in range(1, 9999) if (name := f"{wish}_{count}") not in self._taken)
            self._taken.add(name)
            self.nodes.append(helper.make_node(op, operands, [name], **attributes))
            self._made[key] = Tensor(name, kind)
        return self._made[key]


def _receiver(call: ast.Call) -> str | None:
    """The tensor in `x.sin()`. The module in `torch.sin(x)` or `np.sin(x)` means nothing."""
    owner = ast.unparse(call.func.value) if isinstance(call.func, ast.Attribute) else None
    return None if set(str(owner).split(".")) <= MODULES else owner


def _number(compute: Callable[..., float], *operands: Any) -> float:
    try:
        if abs(number := compute(*operands)) <= float(np.finfo(np.float32).max):
            return number
    except (ArithmeticError, ValueError):
        pass
    raise ValueError("one of its numbers is not a finite f32")


def _whole(value: Value) -> int:
    if not isinstance(value, float) or not value.is_integer() or not -8 <= value < 8:
        raise ValueError("an axis must be a whole number from -8 to 7")
    return int(value)
