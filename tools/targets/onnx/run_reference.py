"""Runs in the sandbox: a checkout's reference implementation, over the installed ONNX, on each model here."""

import re
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

NEEDS_THE_TREE = 3


def main(name: str, version: int) -> None:
    installed, definition = onnx.defs.get_schema, Path("definition").read_text(encoding="utf-8")

    def get_schema(*args: Any, **more: Any) -> Any:
        """Stands in for the new schema, which only a build has."""
        if definition and args == (name, version):
            return SimpleNamespace(function_body=onnx.parser.parse_function(definition))
        return installed(*args, **more)

    vars(onnx.defs)["get_schema"] = get_schema
    try:
        module = runpy.run_path("reference.py")
    except ImportError as error:
        print(error)
        sys.exit(NEEDS_THE_TREE)
    numbered = {int(found[1]): module[key] for key in module if (found := re.fullmatch(rf"{name}_(\d+)", key))}
    chosen = numbered[max(each for each in numbered if each <= version)] if numbered else module[name]
    # The models give every attribute, so the class needs no schema.
    op = type(name, (chosen,), {"op_schema": None, "op_domain": "checked"})
    for path in sorted(Path().glob("*.onnx")):
        outputs = ReferenceEvaluator(onnx.load(path), new_ops=[op]).run(None, {})
        held = onnx.GraphProto(initializer=[onnx.numpy_helper.from_array(np.asarray(each)) for each in outputs])
        path.with_suffix(".out").write_bytes(held.SerializeToString())


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
