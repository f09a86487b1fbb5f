"""Runs inside the sandbox, as a script: it feeds inputs through OpenVINO or OpenCL and writes down what came out.

It is given no expected values and judges nothing. Tasks run in forked processes, so a crash or a hang costs one task.
Beside it lie job.pickle, `workspace` (the built package, if any) and `testing` (the workspace's test helpers).
"""

import ctypes
import gc
import importlib
import json
import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

Task = dict[str, Any]
Facts = dict[str, Any]  # JSON, except "outputs": a list of arrays for each feed

TASK_SECONDS, MOST_HANGS = 20, 2
RESULTS = Path("results")
models: Any = None


@cache
def workspace() -> Any:
    return importlib.import_module("workspace") if Path("workspace").exists() else None


def library() -> str | None:
    return workspace().LIBRARY if workspace() else None


@cache
def core(loaded: str | None) -> Any:
    return models.new_core(loaded)


def run_ir(path: Path, task: Task, loaded: str | None) -> Facts:
    calls = models.kernel_calls(loaded) if loaded else 0
    compiled = core(loaded).compile_model(path, "CPU")
    request = compiled.create_infer_request()
    return {
        "outputs": [models.infer(request, inputs) for inputs in task["feeds"]],
        "runtime": models.runtime_nodes(compiled),
        "kernel_calls": models.kernel_calls(loaded) - calls if loaded else 0,
    }


def convert(task: Task, path: Path) -> Facts:
    try:
        model = models.convert(workspace(), task["model"])
    except Exception as error:
        return {"error": str(error), "refused": True}
    models.save(model, path)
    return {"ops": models.op_types(model)}


def run_converted(task: Task, path: Path) -> Facts:
    """In a process that has not loaded the library, unless the IR holds a custom op."""
    custom = 'version="opwright"' in path.read_text() or f'type="{task["type_name"]}"' in path.read_text()
    return run_ir(path, task, library() if custom else None)


def fused(task: Task, path: Path) -> Facts:
    model = models.convert(workspace(), task["model"])
    names = [sorted(port.get_names()) for port in model.outputs]
    once = models.op_types(workspace().fuse(model, [task["op"]]))
    if models.op_types(workspace().fuse(model, [task["op"]])) != once:
        return {"error": "a second pass of the fusion changed the model again"}
    if [sorted(port.get_names()) for port in model.outputs] != names:
        return {"error": "the fusion lost an output's name"}
    return {"ops": once, **run_ir(models.save(model, path), task, library())}


def direct(task: Task, path: Path) -> Facts:
    operands = (task["inputs"], task["attributes"], task["constants"], task["dynamic"])
    model = models.custom_op(library(), task["type_name"], *operands).clone()
    shapes = [[d.get_length() if d.is_static else None for d in port.partial_shape] for port in model.outputs]
    (op,) = (node for node in model.get_ops() if node.get_type_name() == task["type_name"])
    facts, used = run_ir(models.save(model, path), task, library()), task["output_count"]  # the rest are optional
    outputs = [each[:used] for each in facts["outputs"]]
    return facts | {"shapes": shapes[:used], "attributes": list(op.get_attributes()), "outputs": outputs}


def near_misses(task: Task, _: Path) -> Facts:
    """For each changed graph that the fusion still takes, the outputs without the fusion and with it."""
    facts: Facts = {"changes": [], "outputs": []}
    try:
        original = models.convert(workspace(), task["model"])
    except Exception:
        if task["as_is"]:
            return facts  # another op that does not convert is no fault of this fusion
        raise
    graphs = importlib.import_module("mutate").changed(original, task["feeds"][0], task["as_is"])
    for change, model, inputs, alters in graphs:
        swapped = workspace().fuse(model.clone(), [task["op"]])
        if task["type_name"] not in models.op_types(swapped):
            continue
        if len(model.outputs) > len(original.outputs) and models.makes_all_of(swapped, task["type_name"]):
            return {"error": f"the fusion replaced the subgraph although {change}"}
        facts["changes"].append((change, alters))
        for each in (model, swapped):
            facts["outputs"].append(
                models.infer(core(library()).compile_model(each, "CPU").create_infer_request(), inputs)
            )
    return facts


def registered() -> list[str]:
    names = ctypes.CDLL(library()).opwright_registered
    names.restype = ctypes.c_char_p
    return list(names().decode().splitlines())


def graph(task: Task, _: Path) -> Facts:
    return {"nodes": importlib.import_module("describe").nodes(task, workspace())}


def onnxruntime(task: Task, _: Path) -> Facts:
    session = importlib.import_module("onnxruntime").InferenceSession(task["model"], providers=["CPUExecutionProvider"])
    names = [port.name for port in session.get_inputs()]
    results = (session.run(None, dict(zip(names, inputs, strict=True))) for inputs in task["feeds"])
    return {"outputs": [list(map(importlib.import_module("whole").as_tensor, outputs)) for outputs in results]}


def whole(task: Task, _: Path) -> Facts:
    return dict(importlib.import_module("whole").run(task, workspace()))


Step = Callable[[Task, Path], Facts]
MODES: dict[str, list[Step]] = {
    step.__name__: [step] for step in (fused, direct, near_misses, graph, onnxruntime, whole)
}
MODES["portable"] = [convert, run_converted]


def write(name: str, facts: Facts) -> None:
    feeds = facts.pop("outputs", None)
    if feeds is not None:
        facts["counts"] = [len(outputs) for outputs in feeds]
        arrays = (np.asarray(value) for outputs in feeds for value in outputs)
        np.savez(RESULTS / f"{name}.npz", *(value.astype(str) if value.dtype == object else value for value in arrays))
    (RESULTS / f"{name}.part").write_text(json.dumps(facts))
    (RESULTS / f"{name}.part").rename(RESULTS / f"{name}.json")


def work_through(step: Step, tasks: dict[str, Task], log: Path) -> None:
    for name, task in tasks.items():
        with log.open("w") as output:
            os.dup2(output.fileno(), 1)
            os.dup2(output.fileno(), 2)
        signal.alarm(task.get("seconds", TASK_SECONDS))
        try:
            facts = step(task, Path(f"{name.partition('-')[0]}.xml"))
        except Exception as error:
            facts = {"error": str(error) or type(error).__name__}
        if rules := sys.modules.get("workspace.pytorch.rules"):
            facts["uses"] = sorted(rules.visited)
        write(name, facts | {"registered": registered()} if step in (convert, direct, fused) and library() else facts)


def forked(action: Callable[[], None]) -> int:
    if pid := os.fork():
        return pid
    try:
        action()
    finally:
        os._exit(0)


def supervise(step: Step, tasks: dict[str, Task]) -> None:
    """Run the tasks in a child. When it dies, blame the task that it was on and go on with the rest."""
    log, hangs = Path(f"{os.getpid()}.log"), 0
    while tasks and hangs < MOST_HANGS:
        code = os.waitstatus_to_exitcode(os.waitpid(forked(lambda: work_through(step, tasks, log)), 0)[1])
        for name in [name for name in tasks if (RESULTS / f"{name}.json").exists()]:
            del tasks[name]
        if tasks:
            hangs += code == -signal.SIGALRM
            ending = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
            name = next(iter(tasks))
            seconds = tasks[name].get("seconds", TASK_SECONDS)
            cause = f"no result within {seconds} s" if code == -signal.SIGALRM else f"the process {ending}"
            write(name, {"error": f"{cause}\n{log.read_text(errors='replace')[:20000]}".strip(), "died": True})
            del tasks[name]


def shares(tasks: dict[str, Task], count: int) -> Iterator[dict[str, Task]]:
    return (dict(list(tasks.items())[first::count]) for first in range(min(count, len(tasks))))


def main() -> None:
    global models
    job = pickle.loads(Path("job.pickle").read_bytes())
    RESULTS.mkdir()
    sys.modules["worker"] = sys.modules[__name__]  # for the scripts of steps/
    if not job["mode"].startswith(("opencl", "onnxruntime")):  # OpenCL's runtime does not load beside OpenVINO
        models = importlib.import_module("testing.models")
        converting = [] if job["mode"] == "direct" else job["tasks"]
        models.prepare(task["model"] for task in converting if isinstance(task.get("model"), bytes))
    alive = dict(enumerate(job["tasks"]))
    for number, step in enumerate(MODES.get(job["mode"]) or [importlib.import_module(job["mode"]).run]):
        named = {f"{index}-{number}": task for index, task in alive.items()}
        children = [forked(lambda: supervise(step, share)) for share in shares(named, job["processes"])]  # noqa: B023
        for child in children:
            os.waitpid(child, 0)
        done = {index: RESULTS / f"{index}-{number}.json" for index in alive}
        alive = {
            i: alive[i] for i, path in done.items() if path.exists() and "error" not in json.loads(path.read_text())
        }
    sys.stdout.flush()
    os._exit(0)  # unloading OpenVINO takes longer than most jobs


def stay() -> None:
    """Import PyTorch once, and then run each job that resident.py names in a fork."""
    importlib.import_module("testing.models").prepare([b"pytorch\n"])
    gc.freeze()  # or each fork's first collection would copy every page

    def job(folder: Path, seconds: int) -> None:
        os.chdir(folder)
        sys.path.insert(0, str(folder))
        signal.alarm(seconds)
        main()

    with Path("requests").open() as requests, Path("replies").open("wb", buffering=0) as replies:
        for name, seconds in map(str.split, requests):
            child = forked(partial(job, Path(name).resolve(), int(seconds)))
            if os.waitpid(child, 0)[1]:
                sys.exit("the job ran out of time, or was killed")  # the sandbox then ends what it left running
            replies.write(b"!")


if __name__ == "__main__":
    stay() if "--stay" in sys.argv else main()
