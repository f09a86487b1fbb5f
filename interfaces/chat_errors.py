"""An error that a person pastes into the chat, or a complaint about a model."""

import re
from contextlib import suppress
from pathlib import Path

from ..tools.errors import RequestError
from ..tools.models.messages import logged_ops
from ..tools.models.source import FOLDER_MARKS, SUFFIXES
from .conversation import Conversation
from .requests import MAX_CHARACTERS, Request, paths_in
from .triage.rules import by_rules
from .triage.text import Issue

ERROR = re.compile(r"^Traceback \(most recent|\b[\w.]*[a-z](Error|Exception|Failure): |\bException from \S+:\d+", re.M)
# Lines that name no cause. From a pipe they come one by one.
FILLER = re.compile(
    r"Traceback \(most recent.*|File \".*\", line \d+.*|[\^~]+|Summary:|FrontEnd API failed.*|Model wasn't fully.*"
    r"|([\w.]+: )?(Exception from|Check '.*' failed at) \S+|(return|raise) \S.*\)|[\w, ]+ = [\w.]+\(.*\)"
)
TROUBLE = re.compile(r"\b(fail|error|crash|broke|wrong)|(not|n't) (work|run|load|convert|read)", re.IGNORECASE)


def is_an_error(text: str) -> bool:
    return bool(ERROR.search(text) or logged_ops(text))


def is_inside_a_traceback(line: str) -> bool:
    return bool(FILLER.fullmatch(line[:MAX_CHARACTERS])) and not logged_ops(line)


def troubled_model(text: str) -> Path | None:
    return _model_in(text) if TROUBLE.search(text) else None


def take_error(chat: Conversation, text: str) -> None:
    """A model says more than its error: that names only the first ops that stop it."""
    if model := _model_in(text):
        chat.analyze(model)
        return
    found, specs = by_rules(Issue.parse(f"An error\n{text}")), []
    for op in found.ops:
        with suppress(RequestError):
            names = chat.names.of(found.framework or "onnx")
            specs.append(names.spec(names.resolve(op)))
    chat.screen.say(f"That error names {', '.join(found.ops)}." if found.ops else "That error names no op.")
    chat.screen.say('To find every fault of the model, name its file: "analyze model.onnx".')
    chat.offer_to_enable(Request(tuple(specs)))


def _model_in(text: str) -> Path | None:
    """A traceback is full of paths, so only a model that exists counts."""
    words = " ".join(re.split(r"[()=\"']", text[:MAX_CHARACTERS]))
    return next(filter(_is_a_model_here, map(Path, paths_in(words))), None)


def _is_a_model_here(path: Path) -> bool:
    with suppress(OSError, RuntimeError):  # a name that is too long, or an unknown user's home
        found = path.expanduser()
        return (found.is_file() and path.suffix.lower() in SUFFIXES) or any((found / m).is_file() for m in FOLDER_MARKS)
    return False
