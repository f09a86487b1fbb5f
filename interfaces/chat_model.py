"""The chat with a model: it chooses what to run and explains the results, but never reports a state itself."""

import json
from importlib import resources
from pathlib import Path
from uuid import uuid4

from langchain_core.messages import AnyMessage, HumanMessage, SystemMessage
from langchain_core.tools import BaseTool, tool

from ..agents.loop import converse
from ..agents.model import ModelError
from ..agents.session import Session
from ..tools.errors import Blocked
from ..tools.workspace.cache import cache_dir
from .conversation import Conversation
from .requests import parse_arguments, parse_stages


class Assistant:
    def __init__(self, conversation: Conversation) -> None:
        options = conversation.options
        transcript = cache_dir("runs") / f"chat-{uuid4().hex[:12]}.md"
        self._session = Session(options.model, options.budget, transcript, progress=lambda event: None)
        self._conversation = conversation
        self._tools = _tools(conversation)
        prompt = resources.files(__package__).joinpath("chat.md").read_text(encoding="utf-8")
        self._messages: list[AnyMessage] = [SystemMessage(prompt)]

    def respond(self, line: str) -> None:
        screen = self._conversation.screen
        if screen.console.is_interactive:
            screen.say("Asking the model...", "dim")
        try:
            self._messages = converse(self._session, [*self._messages, HumanMessage(line)], self._tools)
        except ModelError as fault:
            raise Blocked(f"The model could not answer: {fault}") from None
        if reply := self._messages[-1].text.strip():
            screen.row("model:", reply)


def _tools(chat: Conversation) -> list[BaseTool]:
    @tool
    def enable(ops: list[str], stages: str = "") -> str:
        """Make ops work in OpenVINO, and return the report.

        ops: op names (Det, aten::lgamma, tf.raw_ops.Lgamma); or paths of op specs; or one model (a file, a folder or
        a Hugging Face id) and its .npz inputs; or one "fuse FORMULA".
        stages: empty for what each op needs; all, or some of
        core,frontend,cpu,gpu,fusion, to build those even for an op that works.
        """
        request = parse_arguments(ops, chat.names)
        return chat.enable(request._replace(stages=parse_stages(stages) if stages else ())).model_dump_json()

    @tool
    def check(ops: list[str]) -> str:
        """Try ops on stock OpenVINO and write nothing. State `failed` means that stock OpenVINO lacks the op."""
        if (request := parse_arguments(ops, chat.names)).model:
            return "That is a model. Call `analyze`."
        return chat.check(request).model_dump_json(include={"ops"})

    @tool
    def analyze(model: str, inputs: str = "") -> str:
        """Whether a model runs in OpenVINO, and if not, why and who should act. Changes no workspace.

        model: a file, a folder, a Hugging Face id, or an error's .log. inputs: an .npz file of real inputs.
        """
        report = chat.analyze(Path(model), Path(inputs) if inputs else None)
        return report.model_dump_json(exclude={"attempts": {"__all__": {"log_tail", "findings"}}})

    @tool
    def convert(model: str, output: str = "", strategy: str = "", fuse: bool = False) -> str:
        """Save a model's IR, with the workspace. output: an .xml path that the person named, or else empty.

        strategy: the one that a report says works, or empty. fuse: use the workspace's faster kernels.
        """
        request = parse_arguments([model], chat.names)
        if output and Path(output).expanduser().exists():
            return f"{output} exists. Leave `output` empty, or let the person choose another name."
        return chat.convert(request, Path(output) if output else None, strategy or None, fuse).model_dump_json()

    @tool
    def status(op: str = "") -> str:
        """Which parts of an op the workspace holds; with no op, of all its ops. Runs nothing."""
        return json.dumps(chat.status([chat.names.for_status(op)] if op else []))

    @tool
    def verify(full: bool = False) -> str:
        """Rebuild the workspace and check every op in it. full: every case, not a sample."""
        return chat.verify(full).model_dump_json()

    @tool
    def resume() -> str:
        """Finish an interrupted run."""
        return chat.resume().model_dump_json()

    @tool
    def reports() -> str:
        """The newest result of each op in this chat. Runs nothing."""
        return json.dumps([op.model_dump(mode="json") for op in chat.latest.values()])

    return [enable, check, analyze, convert, status, verify, resume, reports]
