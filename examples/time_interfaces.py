"""Time each interface on a small input and on a large one, and print a Markdown table.

python examples/time_interfaces.py LARGE_WORKSPACE [WORD...]    # only the rows that hold one of the words
"""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
from mcp import Client, StdioServerParameters

OPWRIGHT = str(Path(sys.executable).with_name("opwright"))
NODES, LOG_BYTES = {"small": 20, "large": 20_000}, {"small": 1_000, "large": 999_000}
ERROR = "OpConversionFailure: frontends/onnx\n-- No conversion rule found for operations: Log1p-30\n"
TASKS = [f"{stage}-{op}" for stage in ("core", "cpu") for op in ("huber", "geglu", "tanhgate")]
TASKS += [f"frontend-{op}" for op in ("geglu", "tanhgate", "polar", "starrelu")]
CONVERT = "import {0}; {0}.convert_model('{0}.onnx')"
COMPILE = "import openvino; openvino.compile_model('{0}.xml', 'CPU')"


def write_inputs(size: str) -> None:
    """A model that lacks one op, its error after a long log, and that as an issue."""
    steps = ["Sin ({})", "Mul ({}, x)", "Tanh ({})", "Add ({}, x)"]
    body = " ".join(f"v{i + 1} = {steps[i % 4].format(f'v{i}')}" for i in range(NODES[size]))
    header = f'<ir_version: 10, opset_import: ["" : {onnx.defs.onnx_opset_version()}]>'
    text = f"{header} g (float[8, 64] x) => (float[8, 64] y) {{ v0 = Abs (x) {body} y = Expm1 (v{NODES[size]}) }}"
    onnx.save(onnx.parser.parse_model(text), f"{size}.onnx")
    noise = "".join(f"INFO loading layer {i}: weights (768, 768)\n" for i in range(LOG_BYTES[size] // 30))
    Path(f"{size}.log").write_text(log := f"The model fails\n{noise[: LOG_BYTES[size]]}\n{ERROR}")
    event = {"action": "labeled", "label": {"name": "opwright"}, "issue": {"number": 1, "title": "Help", "body": log}}
    Path(f"{size}.json").write_text(json.dumps(event | {"repository": {"full_name": "a/b"}, "sender": {"login": "a"}}))


def run(*command: str, says: str = "", status: int = 0) -> None:
    done = subprocess.run(command, input=says, capture_output=True, text=True)
    assert done.returncode == status, (command, done.stdout[-2000:], done.stderr[-2000:])


def over_mcp(size: str, tool: str, **arguments: object) -> None:
    async def call() -> None:
        server = StdioServerParameters(command=OPWRIGHT, args=["mcp", "--into", size], env=dict(os.environ))
        async with Client(server) as client:
            assert not (await client.call_tool(tool, arguments)).is_error

    asyncio.run(call())


def rows(size: str) -> dict[str, Callable[[], None]]:
    def command(line: str, says: str = "", status: int = 0) -> Callable[[], None]:
        return partial(run, OPWRIGHT, *line.replace("@", size).split(), says=says, status=status)

    return {
        "`status`": command("status Det --into @"),
        "`triage` of a log": command("triage @.log"),
        "`analyze` of a log": command("analyze @.log", status=1),
        "`analyze` of a model": command("analyze @.onnx", status=1),
        "`enable` of an op that works": command("enable Gelu --into @"),
        "`enable` of a translator": command("enable SwiGLU --stages frontend --into @"),
        "`enable` of five stages": command("enable Expm1 --stages all --into @"),
        "the same again": command("enable Expm1 --stages all --into @"),
        "`enable` of a model whose op is there": command("enable @.onnx --into @"),
        "`convert`": command("convert @.onnx -o @.xml --into @"),
        "Python: import and `convert_model`": partial(run, sys.executable, "-c", CONVERT.format(size)),
        "OpenVINO alone: `compile_model` of that IR": partial(run, sys.executable, "-c", COMPILE.format(size)),
        "chat: `status`": command("--into @", says="status"),
        "chat: `is Det supported?`": command("--into @", says="is Det supported?"),
        "`issue --dry-run`: five stages": command("issue @.json --dry-run"),
        "`eval` of drafts: 1 task, and 10": command(f"eval --only {','.join(TASKS[: 1 if size == 'small' else 10])}"),
        "MCP: start and `status`": partial(over_mcp, size, "status", op="Det"),
        "MCP: start and `triage`": partial(over_mcp, size, "triage", issue=Path(f"{size}.log").read_text()),
    }


def main(workspace: str, *words: str) -> None:
    for name in ("GITHUB_TOKEN", "GH_TOKEN", "OPWRIGHT_MODEL"):  # with these, a command would call a server
        os.environ.pop(name, None)
    with TemporaryDirectory() as folder:
        shutil.copytree(workspace, Path(folder, "large"))
        os.chdir(folder)
        for size in NODES:
            write_inputs(size)
        # Builds what both share, so that neither column pays for it.
        run(OPWRIGHT, "enable", "Asinh", "--stages", "all", "--into", "large")
        run(OPWRIGHT, "enable", "Expm1", "Log1p", "--stages", "all", "--into", "warm")
        run(OPWRIGHT, "enable", "SwiGLU", "--stages", "frontend", "--into", "warm")
        print("| Seconds | Small | Large |\n|---|---|---|")
        for name in [name for name in rows("small") if not words or any(word in name for word in words)]:
            print("|", " | ".join([name, *(f"{seconds(rows(size)[name]):.1f}" for size in NODES)]), "|", flush=True)


def seconds(action: Callable[[], None]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


if __name__ == "__main__":
    main(*sys.argv[1:])
