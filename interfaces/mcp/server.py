"""The tools and prompts that the server offers."""

import inspect
import os
from collections.abc import Callable
from functools import wraps
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, NoReturn

from langchain_core.tools import BaseTool, StructuredTool
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from ... import analysis, sweep
from ...agents.loop import Finish
from ...agents.skills import SKILLS, Skill, load_skill, page_tool
from ...tools.options import Options
from ...tools.targets import status_in
from ...tools.toolbox import file_tools, stage_tools
from ...tools.workspace import sandbox
from ...tools.workspace.files import Files
from ..op_names import OpNames
from ..requests import parse_arguments, parse_stages
from ..triage.rules import by_rules
from ..triage.text import Issue
from .desk import Desk

REACH_THE_HUB = {"analyze", "enable"}
READ_ONLY = {"triage", "analyze", "status", "wait", "list_files", "read_file", "search", "read_skill_page"}


def serve(into: Path) -> NoReturn:
    build_server(into).run()
    sandbox.stop_all()
    os._exit(0)  # a run may be waiting for the client that has left; the same request takes it up again


def build_server(into: Path) -> MCPServer[Any]:
    instructions = Path(__file__).with_name("instructions.md").read_text(encoding="utf-8")
    server: MCPServer[Any] = MCPServer(
        "opwright", instructions=instructions, version=version("opwright"), log_level="WARNING"
    )
    desk, skills = Desk(), [load_skill(path.parent.name) for path in sorted(SKILLS.glob("*/SKILL.md"))]

    def offer(action: Callable[..., Any], name: str, description: str) -> None:
        hints = ToolAnnotations(read_only_hint=name in READ_ONLY, open_world_hint=name in REACH_THE_HUB)
        as_json = inspect.signature(action).return_annotation == dict[str, Any]
        server.add_tool(
            _explaining(action), name, description=description, annotations=hints, structured_output=as_json
        )

    for action in _run_tools(desk, into):
        offer(action, action.__name__, inspect.getdoc(action) or "")
    # These lend only their names and signatures. A call goes to the open stage's tool of that name.
    for tool in [*file_tools(Files(into, [])), *stage_tools(draft=str, build=str, run_tests=str, gate=str)]:
        offer(_forwarding(tool, desk), tool.name, f"{tool.description} Acts on the open stage.")
    pages = page_tool(skills)
    offer(_function_of(pages), pages.name, pages.description)
    for skill in skills:
        server.prompt(skill.name, description=skill.description)(_prompt(skill))
    return server


def _run_tools(desk: Desk, into: Path) -> list[Callable[..., dict[str, Any]]]:
    def triage(issue: str) -> dict[str, Any]:
        """Read an issue or an error log (the first line is the title), and say which ops it is about."""
        return by_rules(Issue.parse(issue)).model_dump()

    def status(op: str) -> dict[str, Any]:
        """Which parts of an op the workspace or checkout holds. Runs nothing."""
        return status_in(into, OpNames(into=into).for_status(op))

    def enable(ops: list[str], stages: str = "", write: bool = False, framework: str = "onnx") -> dict[str, Any]:
        """Make ops work in OpenVINO. Returns the report, or a stage for you to write.

        ops: op names, paths of op specs, one model (a file, a folder or a Hugging Face id) with its .npz inputs, or
        one "fuse FORMULA". framework: onnx, pytorch or tensorflow, for bare names. stages: empty for what each op
        needs; all, or some of core,frontend,cpu,gpu,fusion, to build those even for an op that works. write: true
        hands you every stage that does not pass yet, instead of trying drafts and the catalog first.
        """
        request = parse_arguments(ops, OpNames(framework.lower(), into))
        options = Options(into=into, stages=parse_stages(stages) if stages else request.stages, drafts=not write)
        return desk.start(lambda progress: request.fulfil(options, progress, desk))

    def analyze(model: str, inputs: str = "", strategies: str = "") -> dict[str, Any]:
        """Whether a model runs in OpenVINO, and if not, why and who should act. Returns the routing report.

        model: a file, a folder, a Hugging Face id, or an error's .log. inputs: an .npz file of real inputs.
        strategies: empty for all, or a list such as trace,export. The model's own code and pickles are never run.
        """
        question = analysis.Question(model, into, Path(inputs) if inputs else None)
        return desk.start(lambda progress: analysis.analyze(question, progress, strategies=strategies or None))

    def verify(full: bool = False) -> dict[str, Any]:
        """Rebuild the workspace from its files and check every op in it. full: every case, not a sample."""
        return desk.start(lambda progress: sweep.verify(into, progress, full=full))

    def finish(outcome: Literal["done", "no_change", "escalate", "impossible"], summary: str) -> dict[str, Any]:
        """End the open stage. Returns the gate's findings if it disagrees, or else the next stage or the report.

        done: your change passes. no_change: it passed as it was. escalate: stock ops cannot express the op.
        impossible: it cannot be done. summary: what you did or found, in a sentence or two.
        """
        return desk.finish(Finish(outcome, summary))

    def wait() -> dict[str, Any]:
        """Wait for the run to need you or to end. Also gives the open stage's brief again."""
        return desk.wait()

    def cancel() -> dict[str, Any]:
        """Give up the run, and drop what the gate has not passed."""
        return desk.cancel()

    return [triage, analyze, enable, status, verify, finish, wait, cancel]


def _function_of(tool: BaseTool) -> Callable[..., str]:
    assert isinstance(tool, StructuredTool) and tool.func
    return tool.func


def _forwarding(tool: BaseTool, desk: Desk) -> Callable[..., str]:
    return wraps(_function_of(tool))(lambda **arguments: desk.use(tool.name, arguments))


def _explaining(action: Callable[..., Any]) -> Callable[..., Any]:
    """The SDK shows the client only a ToolError's message."""

    @wraps(action)
    def call(**arguments: Any) -> Any:
        try:
            return action(**arguments)
        except Exception as error:
            raise ToolError(str(error) or type(error).__name__) from error

    return call


def _prompt(skill: Skill) -> Callable[[], str]:
    return lambda: skill.body
