"""The process that holds TensorFlow. It answers pickled calls of the functions here until its input ends."""

import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ...cases import Case, Suite
from ...errors import RequestError
from . import generate
from .registry import names, spec, unfed

SAMPLED = 3  # cases of each family that stand in for tests, since TensorFlow's wheel holds none


def sample(op: str, own: Path) -> list[Case]:
    return generate.cases(spec(op), generate.families(spec(op), own), seed=0, most=SAMPLED)


def suite(op: str, own: Path, seed: int, full: bool) -> Suite:
    """`own` is the folder of the user's example files."""
    written, example = generate.families(spec(op), own), own / f"{spec(op).name}.ini"
    cases = generate.cases(spec(op), written, seed, full)
    limits = [f"no case holds {', '.join(kinds)} tensors"] if (kinds := unfed(spec(op))) else []
    if not all(spec(op).types.values()):
        limits = ["The gate feeds only tensors of real numbers and booleans, which it does not take or give."]
    elif not cases:
        limits = [f"Describe uses that TensorFlow takes in {example}, as docs/tensorflow.md shows."]
    elif not written and not spec(op).elementwise:
        limits.append(f"its cases are guessed, with default attributes and one shape for all inputs: write {example}")
    return Suite(cases, limits)


CALLS: dict[str, Callable[..., object]] = {"names": names, "spec": spec, "sample": sample, "suite": suite}


def main() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # some ops print
    with suppress(EOFError):
        while True:
            name, *arguments = pickle.load(sys.stdin.buffer)
            try:
                answer = CALLS[name](*arguments)
            except RequestError as error:
                answer = error
            pickle.dump(answer, answers)
            answers.flush()
    os._exit(0)  # unloading TensorFlow takes a second


if __name__ == "__main__":
    main()
