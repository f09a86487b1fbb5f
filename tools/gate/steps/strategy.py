"""Take a user's model to OpenVINO by one strategy, or run it in its own framework. tools/models/trials.py judges.

Each kind of model has a script here with a class `Program`:
  names, output_names   of its inputs and outputs
  examples()            feeds to try, each a list of arrays
  eager(feed)           the source framework's outputs
  capture(name, feed)   what convert_model is given, its keywords, and a function that replays it, or None
  calls(name, feed)     one call of each kind of op: its name, a function that captures it, its feed and its outputs
"""

import sys
import traceback
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

Task = dict[str, Any]
Facts = dict[str, Any]
PROGRAMS = {"transformers": "hub_program", "saved-model": "saved_program", "ir": "ir_program"}
MOST_CALLS, MOST_ELEMENTS, MOST_RETURNED_ELEMENTS = 100, 4_000_000, 12_000_000


class Refused(Exception):
    """The fault is in the request, and not in the model."""


def run(task: Task, _: Path) -> Facts:
    sys.modules.pop("openvino.frontend.pytorch", None)  # the worker hides it, to start faster
    try:
        module = import_module(PROGRAMS.get(task["kind"], "torch_program"))
        if task["work"] == "probe":
            return dict(module.probe(task))
        if task["work"] == "attempt" and task["strategy"]["weights"]:
            return dict(module.through_optimum(task))
        return {"reference": reference, "attempt": attempt, "alone": alone}[task["work"]](module.Program(task), task)
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        chain: list[BaseException] = [error]
        while (inner := chain[-1].__cause__) and inner not in chain:
            chain.append(inner)
        texts = [str(each) if isinstance(each, Refused) else f"{type(each).__name__}: {each}" for each in chain]
        return {"error": "\n".join(texts), "cause": texts[-1], "refused": isinstance(error, Refused), **ir_files()}


def enter(phase: str) -> None:
    """In a file, so that it outlasts a crash."""
    Path("phase").write_text(phase)


def ir_files() -> Facts:
    found = [*Path().glob("model.*"), *Path("optimum").glob("*")]
    return {"ir_files": sorted(path.name for path in found if path.suffix in (".xml", ".bin"))}


def reference(program: Any, task: Task) -> Facts:
    """For each feed, its inputs and then its outputs."""
    enter("reference")
    first, *others = [program.fitted(task["given"])] if task["given"] else program.examples()
    if not hasattr(program, "eager"):
        return {"names": program.names, "output_names": [], "outputs": [first, []], "lacking": "an IR has no source"}
    arrays = [first, program.eager(first)]
    repeats = all(
        a.tobytes() == b.tobytes() or _close(a, b) for a, b in zip(arrays[1], program.eager(first), strict=True)
    )
    for feed in others:
        try:
            arrays += [feed, program.eager(feed)]
        except Exception:  # the model takes only values of a certain form
            traceback.print_exc()
    return {
        "names": program.names,
        "output_names": program.output_names or [str(index) for index in range(len(arrays[1]))],
        "outputs": arrays,
        "lacking": None if repeats else "its outputs change from call to call: it has random ops or a state",
    }


def attempt(program: Any, task: Task) -> Facts:
    feeds = task["feeds"]
    enter("capture")
    captured, keywords, replay = program.capture(task["strategy"]["name"], feeds[0] if feeds else None)
    enter("convert")
    model = captured if task["kind"] == "ir" else convert(captured, keywords, task["fuse"])
    if task["kind"] == "transformers":
        for ports, names in ((model.inputs, program.names), (model.outputs, task["output_names"])):
            for port, name in zip(ports, names, strict=False):
                port.get_tensor().set_names({name})
    if hasattr(captured, "graph_signature"):  # an exported program
        import_module("plain_inputs").settle_plain_inputs(model, captured)
    enter("read")
    model = core().read_model(_models().save(model, Path("model.xml")))
    enter("capture")
    replayed = [replay(feed) for feed in feeds] if replay else []
    enter("run")
    request = core().compile_model(model, "CPU").create_infer_request()
    named = [program.constants | dict(zip(task["names"], feed, strict=True)) for feed in feeds]
    outputs = [infer(request, values, feed, task["output_names"]) for values, feed in zip(named, feeds, strict=True)]
    return {"outputs": outputs + replayed, **ir_files()}


def alone(program: Any, task: Task) -> Facts:
    """For each call that runs, OpenVINO's outputs and then the framework's."""
    calls: list[tuple[str, str, str | None]] = []
    arrays, room = [], MOST_RETURNED_ELEMENTS
    for op, capture, feed, expected in program.calls(task["strategy"]["name"], task["feeds"][0]):
        if len(calls) == MOST_CALLS or (size := sum(value.size for value in expected)) > room:
            continue
        try:
            captured, keywords = capture()
        except Exception:  # that says nothing about OpenVINO
            continue
        phase = "convert"
        try:
            model = convert(captured, keywords)
            phase = "run"
            got = _models().infer(core().compile_model(model, "CPU").create_infer_request(), feed)
        except Exception as error:
            calls.append((op, phase, str(error) or type(error).__name__))
        else:
            calls.append((op, "compare", None))
            arrays += [got, expected]
            room -= size
    return {"calls": calls, "outputs": arrays}


def convert(captured: Any, keywords: dict[str, Any], fuse: bool = False) -> Any:
    if workspace := import_module("worker").workspace():
        return workspace.convert_model(captured, fuse=fuse, **keywords)
    return import_module("openvino").convert_model(captured, **keywords)


def core() -> Any:
    worker = import_module("worker")
    return worker.core(worker.library())


def infer(request: Any, named: dict[str, Any], feed: Sequence[Any], outputs: Sequence[str]) -> list[Any]:
    """Ports are matched by name if all have one that is known, and else by position."""

    def places(ports: Sequence[Any], names: Sequence[str]) -> list[str] | None:
        found = [next((name for name in names if name in port.get_names()), "") for port in ports]
        return found if all(name and not name.isdigit() for name in found) and len({*found}) == len(found) else None

    taken = places(request.model_inputs, list(named))
    got = _models().infer(request, [np.asarray(named[name]) for name in taken] if taken else feed)
    given = places(request.model_outputs, outputs)
    return [got[given.index(name)] for name in outputs] if given and len(given) == len(outputs) else list(got)


def ordered(given: dict[str, Any], names: Sequence[str], types: Sequence[Any]) -> list[Any]:
    """A user's arrays in the model's order. NumPy's default types are what people save, so they are cast."""
    if list(given) == [f"arr_{index}" for index in range(len(names))]:
        given = dict(zip(names, given.values(), strict=True))
    if absent := [name for name in names if name not in given]:
        raise Refused(f"the inputs lack {absent[0]}. They hold: {', '.join(given)}.")
    feed = []
    for name, dtype in zip(names, types, strict=True):
        value = given[name]
        feed.append(value.astype(dtype or (np.float32 if value.dtype == np.float64 else value.dtype)))
        if feed[-1].dtype.kind in "iub" and (feed[-1] != value).any():
            raise Refused(f"the input {name} holds {value.dtype} values, but the model takes {feed[-1].dtype}.")
    return feed


def generated(ports: Sequence[tuple[Sequence[int | None], Any]]) -> list[list[Any]]:
    """Two feeds for these shapes and types. Ones are a valid id, length, index or mask in most models."""
    rng = np.random.default_rng(0)

    def drawn(shape: Sequence[int | None], dtype: Any) -> Any:
        sizes = [(8 if axis else 2) if size is None else size for axis, size in enumerate(shape)]
        kind = np.dtype(dtype).kind
        return np.asarray(
            rng.standard_normal(sizes) if kind == "f" else np.full(sizes, "a" if kind == "O" else 1), dtype
        )

    return [[drawn(*port) for port in ports] for _ in range(2)]


def _close(first: Any, second: Any) -> bool:
    same_form = first.shape == second.shape and first.dtype.kind == "f"
    return bool(same_form and np.allclose(first, second, 1e-4, 1e-6, equal_nan=True))


def _models() -> Any:
    return import_module("testing.models")
