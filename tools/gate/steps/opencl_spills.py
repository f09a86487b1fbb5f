"""Compile a kernel for named Intel GPUs with ocloc, which needs none of them."""

import importlib
import subprocess
from pathlib import Path
from typing import Any

step: Any = importlib.import_module("opencl")


def run(task: dict[str, Any], _: Path) -> dict[str, Any]:
    given = step.arguments(task, task["feeds"][0], task["output_types"][0])
    program = step.runtime.program(step.ROOT, step.layer(task), *given)
    Path("kernel.cl").write_text(program.text)
    options = ["-options", program.options] if program.options else []
    builds = {}
    for gpu in task["gpus"]:
        command = [task["ocloc"], "compile", "-file", "kernel.cl", "-device", gpu, *options]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
        builds[gpu] = [done.returncode, done.stdout[-4000:]]
    return {"builds": builds}
