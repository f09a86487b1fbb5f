"""Runs inside the sandbox, as a resident worker: it calls a function of reference.py, which lies beside it."""

import json
import runpy
import signal
import traceback
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np


@cache
def names() -> dict[str, Any]:
    return runpy.run_path("reference.py")


def answer(job: Path) -> None:
    call = json.loads((job / "call.json").read_bytes())
    with np.load(job / "inputs.npz") as inputs, np.errstate(all="ignore"):
        result = names()[call["function"]](*inputs.values(), **call["attributes"])
    outputs = [np.asarray(each) for each in (result if isinstance(result, tuple | list) else [result])]
    if not outputs or any(each.dtype.kind not in "fiub" for each in outputs):
        raise TypeError("it must return an array of numbers, or a tuple of them")
    np.savez(job / "outputs.npz", *outputs)


def main() -> None:
    with Path("requests").open() as requests, Path("replies").open("wb", buffering=0) as replies:
        for name, seconds in map(str.split, requests):
            signal.alarm(int(seconds))
            try:
                answer(Path(name))
            except Exception as error:
                lines = [at.lineno for at in traceback.extract_tb(error.__traceback__) if at.filename == "reference.py"]
                Path(name, "error").write_text(repr(error) + (f" at line {lines[-1]}" if lines else ""))
            signal.alarm(0)
            replies.write(b"!")


if __name__ == "__main__":
    main()
