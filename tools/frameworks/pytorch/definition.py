"""A definition: an op as Python functions of other ops. It runs while users convert, so it may do nothing else."""

import ast
import builtins
import dis
import math
from collections.abc import Iterator
from types import CodeType

from ...spec import DECOMPOSITION
from . import schemas
from .calls import TYPES

GIVEN = {"aten", "loop", "math", "torch", "NotImplemented", "ValueError"}
GIVEN |= {"abs", "all", "any", "bool", "enumerate", "float", "int", "isinstance", "len", "list", "map", "max", "min"}
GIVEN |= {"range", "reversed", "set", "sorted", "sum", "tuple", "zip"}
MEMBERS = {"Tensor", "T", "append", "default", "dtype", "finfo", "iinfo", "ndim", "shape", "sym_max", "sym_min", *TYPES}
MEMBERS |= {"dim", "double", "float", "eps", "is_floating_point", "long", "numel", "size", "sym_float"}
MEMBERS |= {"tensor", "tiny"}
WITH_FILES = {"from_file", "save"}
STATEMENTS = (ast.FunctionDef, ast.Return, ast.Assign, ast.AugAssign, ast.For, ast.If, ast.Expr, ast.Raise)


def fault(text: str, name: str) -> str | None:
    """None if `text` defines the op `name`, from nothing but ops, arithmetic and its own names."""
    try:
        nodes = list(ast.walk(tree := ast.parse(text)))
        code = compile(tree, DECOMPOSITION, "exec")
    except (SyntaxError, ValueError, RecursionError) as error:
        return f"The definition is not valid Python: {error}"
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    if not any(isinstance(node, ast.FunctionDef) and node.name.startswith(name) for node in tree.body):
        return f"The definition needs a function named {name}, or {name}_OVERLOAD."
    own |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    own |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    ops = {op.removeprefix("aten::") for op in schemas.names()} - WITH_FILES
    members = MEMBERS | ops | {each for each in dir(math) if not each.startswith("_")}
    for node in nodes:
        if isinstance(node, ast.stmt) and not isinstance(node, STATEMENTS):
            return f"Line {node.lineno}: a definition has no {type(node).__name__.lower()} statement."
        if isinstance(node, ast.Name) and (node.id not in GIVEN | own or node.id.startswith("__")):
            return f"Line {node.lineno}: a definition cannot use {node.id}."
        if isinstance(node, ast.Attribute) and (node.attr not in members or isinstance(node.ctx, ast.Store)):
            return f"Line {node.lineno}: .{node.attr} is not an op that a definition may read."
    # A name that is the definition's own in one scope is still Python's in another.
    reachable = set(dir(builtins)) - GIVEN - ops
    for line, read in _globals_read(code):
        if read in reachable:
            return f"Line {line}: a definition cannot use {read}."
    return None


def _globals_read(code: CodeType) -> Iterator[tuple[int | None, str]]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.positions.lineno if instruction.positions else None, instruction.argval
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _globals_read(inner)
