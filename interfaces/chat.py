"""The chat: reads a terminal or a pipe, and hands each line to the model, or to rules when there is none."""

import io
import re
import sys
from collections.abc import Iterator
from typing import Any, Protocol

from ..tools.errors import Blocked, RequestError
from ..tools.options import Options
from .chat_errors import is_inside_a_traceback
from .chat_rules import Rules
from .conversation import Conversation
from .screen import Screen

EXIT = re.compile(r"/?(exit|quit|bye|goodbye|q)\W*", re.IGNORECASE)
HELP = re.compile(r"\?|/?(help|what can you do)\W*", re.IGNORECASE)
YES = re.compile(r"(y|yes|yeah|yep|ok|okay|sure|please|go ahead|do it|(build|do) (it|them) anyway|\W)+", re.IGNORECASE)
EXAMPLES = {
    "enable Log1p and Expm1": "make ops work; a spec file serves too",
    "enable Gelu with all stages": "build kernels even for an op that works",
    "enable aten::lgamma": "PyTorch's ops, and TensorFlow's: tf.raw_ops.MatrixDiagV3",
    "analyze model.pt2": "does a model run, and why not; a Hugging Face id serves too",
    "enable model.onnx": "make a whole model run",
    "convert it to model.xml": "save the model's IR, with the workspace",
    "fuse x * sigmoid(x) * y": "build one kernel for a formula",
    "(an error that you paste)": "finds the ops or the model that it names",
    "is Det supported?": "try it on stock OpenVINO; writes nothing",
    "why was gpu skipped?": "answered from the last report",
    "status, status Log1p": "which parts the workspace holds",
    "verify": "rebuild the workspace and check every op",
    "resume": "finish an interrupted run",
    "exit": "leave; so does Ctrl-D",
}


class Responder(Protocol):
    def respond(self, line: str) -> None: ...


def converse(options: Options, screen: Screen) -> tuple[dict[str, Any], int]:
    """Talk until the input ends. Gives the JSON document and the exit status."""
    conversation = Conversation(options, screen)
    responder = _responder(conversation)
    interactive = sys.stdin.isatty()
    errors: list[Exception] = []
    for line in map(str.strip, _typed(options, screen) if interactive else _piped(screen)):
        if EXIT.fullmatch(line):
            break
        if not line or (isinstance(responder, Rules) and is_inside_a_traceback(line)):
            continue
        try:
            _turn(line, conversation, responder)
        except (RequestError, Blocked, OSError) as error:
            screen.error(str(error))
            errors.append(error)
        if conversation.offer:  # last on the screen, so that "yes" can only answer this
            screen.say(f'{conversation.offer.question} Say "yes".', "bold")
    document, status = _outcome(conversation, errors)
    return document, 0 if interactive else status


def _turn(line: str, conversation: Conversation, responder: Responder) -> None:
    screen = conversation.screen
    offer, conversation.offer = conversation.offer, None
    if HELP.fullmatch(line):
        for example, meaning in EXAMPLES.items():
            screen.row(example.ljust(max(map(len, EXAMPLES)) + 1), meaning)
    elif offer and line[0].isalpha() and YES.fullmatch(line):
        offer.accept()
    else:
        responder.respond(line)


def _responder(conversation: Conversation) -> Responder:
    if not conversation.options.model:
        return Rules(conversation)
    from .chat_model import Assistant

    return Assistant(conversation)


def _typed(options: Options, screen: Screen) -> Iterator[str]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.output import create_output

    model = f"model {options.model}" if options.model else "no model (drafts and the catalog only)"
    screen.say(f"opwright: workspace {options.into}, {model}.", "bold")
    screen.say('Try "enable Log1p", "help" or "exit".')
    session: PromptSession[str] = PromptSession("\n> ", output=create_output(always_prefer_tty=True))
    while True:
        try:
            yield session.prompt()
        except KeyboardInterrupt:
            screen.say('To leave, say "exit" or press Ctrl-D.', "dim")
        except EOFError:
            return


def _piped(screen: Screen) -> Iterator[str]:
    for line in io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig", errors="replace"):
        if line.strip():
            screen.say(f"\n> {line.strip()[:200]}", "dim")
        yield line


def _outcome(conversation: Conversation, errors: list[Exception]) -> tuple[dict[str, Any], int]:
    if errors and not (conversation.reports or conversation.analyses or conversation.conversions):
        return {"error": str(errors[-1])}, 2 if isinstance(errors[-1], RequestError) else 1
    ops = conversation.latest.values()
    document = {
        "workspace": str(conversation.options.into),
        "ops": [op.model_dump(mode="json") for op in ops],
        "reports": [report.model_dump(mode="json") for report in conversation.reports],
        "analyses": [report.model_dump(mode="json") for report in conversation.analyses],
        "conversions": [each.model_dump(mode="json") for each in conversation.conversions],
        "errors": [str(error) for error in errors],
    }
    models = {report.model.path: report.model.result for report in conversation.reports if report.model}
    return document, 0 if all(op.ok for op in ops) and set(models.values()) <= {"passed"} else 1
