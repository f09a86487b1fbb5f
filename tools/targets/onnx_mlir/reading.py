"""What an onnx-mlir tree says about its ops."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from ..checkout.lists import places
from ..checkout.tree import Tree

GENERATOR = "utils/gen_onnx_mlir.py"
DIALECT = "src/Dialect/ONNX"
DEFINITIONS, IMPORTER = f"{DIALECT}/ONNXOps.td.inc", "src/Builder/OpBuildTable.inc"
UNSUPPORTED, HELPERS = f"{DIALECT}/ONNXUnsupportedOps.hpp", f"{DIALECT}/ONNXOps/ShapeHelper.hpp"
DECOMPOSE, CANONICALIZE = f"{DIALECT}/Transforms/Decompose.cpp", f"{DIALECT}/ONNXOps/Canonicalize.td"
KRNL = "src/Conversion/ONNXToKrnl"
CONVERSION, COMMON = f"{KRNL}/ConvertONNXToKrnl.cpp", f"{KRNL}/ONNXToKrnlCommon.hpp"
BACKEND, TABLE = "test/backend/inference_backend.py", "docs/SupportedONNXOps-cpu.md"


def setting(tree: Tree, name: str) -> Any:
    """One of the generator's lists or tables, read without running it. None if it is absent or is not plain data."""
    found = re.search(rf"^{name} = (?:dict\()?(.*?)(?:^\)|(?=^[A-Za-z_]|\Z))", tree.code(GENERATOR), re.M | re.S)
    try:
        return ast.literal_eval(found[1].strip()) if found else None
    except (SyntaxError, ValueError):
        return None


def definition(tree: Tree, name: str) -> str:
    found = re.search(rf"^def ONNX{name}Op ?:.*?^}}$", tree.read(DEFINITIONS), re.M | re.S)
    return found[0] if found else ""


def special_parser(tree: Tree, name: str) -> str | None:
    return dict(setting(tree, "special_op_handler") or ()).get(name)


def classes(tree: Tree, name: str) -> str:
    """A pattern for the op's class, and for those that its special parser builds in its place."""
    parser = special_parser(tree, name)
    sources = (tree.code(path) for path in places(tree, parser, parser, "src/Builder/*.cpp")) if parser else ()
    bodies = (body for code in sources for body in re.findall(rf"^( *)void {parser}\((.*?)^\1\}}", code, re.M | re.S))
    built = {each for _, body in bodies for each in re.findall(rf"buildOperation<(?:mlir::)?ONNX({name}\w*)Op>", body)}
    return f"(?:{'|'.join(sorted(built | {name}))})"


def methods(tree: Tree, names: str, method: str) -> list[str]:
    return places(tree, f"::{method}", rf"\bONNX{names}Op::{method}\(", f"{DIALECT}/**/*.cpp")


def patterns(tree: Tree, names: str) -> Iterator[tuple[str, str]]:
    """The file and the `populate` function for each Krnl pattern that is inserted for the op."""
    op = rf"ONNX{names}Op\b"
    shared = {path: tree.code(path) for path in tree.glob(f"{KRNL}/*/*.hpp")}
    for path in tree.glob(f"{KRNL}/*/*.cpp"):
        source = tree.read(path)
        headers = [text for header, text in shared.items() if f'#include "{header}"' in source]
        if not any(re.search(op, text) for text in (source, *headers)):
            continue
        code = tree.code(path)
        for function, body in re.findall(r"^void (populateLoweringONNX\w+)\((.*?)^\}", code, re.M | re.S):
            # A list in a header that the function includes: `ELEMENTWISE_UNARY(mlir::ONNXAbsOp)`.
            for macro in re.findall(r"^#define (\w+)\(", body, re.M):
                for text in headers:
                    yield from ((path, function) for _ in re.findall(rf"^{macro}\((?:mlir::)?{op}\)", text, re.M))
            for inserted in re.findall(r"patterns\s*\.(?:insert|add)<(.*?)>\(", body, re.S):
                heads = (_head(code, word) for word in re.findall(r"\w+", inserted))
                if re.search(op, inserted) or any(re.search(op, head) for head in heads):
                    yield path, function


def _head(code: str, pattern: str) -> str:
    """An alias, or a class up to its matchAndRewrite: either names the op that the pattern matches."""
    head = rf"\busing {pattern} =[^;]*|\b(?:struct|class) {pattern}\b.*?(?:matchAndRewrite|^\}};)"
    found = re.search(head, code, re.M | re.S)
    return found[0] if found else ""


def rewrites(tree: Tree, name: str) -> list[str]:
    """Where the op is always replaced by others, so that it needs no Krnl pattern."""
    op = f"ONNX{name}Op"
    decomposed = rf"^  target\.addIllegalOp<{op}>|\.addDynamicallyLegalOp<{op}>"
    rules = re.findall(rf"Pat(?:tern)?<\s*\({op}(?:[\s,]*\$\w+)*\),([^;]*);", tree.code(CANONICALIZE))
    return [
        *places(tree, op, rf"^CONVERTED_TO_SUPPORTED_OPS\({op}\)", UNSUPPORTED),
        *places(tree, op, decomposed, DECOMPOSE),
        *(CANONICALIZE for rest in rules if not re.search(r"[)\]],\s*\[", rest)),  # a rule with no constraints
    ]


def backend_block(tree: Tree, name: str) -> str:
    """The op's tags and tests, comments and all."""
    found = re.search(rf"# ==OP== +{name} *\n.*?(?=# ==OP==|^    \}}|\Z)", tree.read(BACKEND), re.M | re.S)
    return found[0] if found else ""


def table_row(tree: Tree, name: str) -> list[str]:
    """The cells after the op's name."""
    found = re.search(rf"^\| \*\*{name}\*\* \|(.*)", tree.code(TABLE), re.M)
    return [cell.strip() for cell in found[1].split("|")] if found else []
