"""Triage: the rules first, and a model only for free prose in which they find no op."""

from pathlib import Path
from typing import Literal
from uuid import uuid4

from ...tools.errors import Blocked, RequestError
from ...tools.frameworks import framework
from ...tools.models.messages import causes
from .rules import Triage, by_rules, is_about_something_else
from .spellings import QUALIFIED
from .text import Issue

MOST_GUESSES = 3
SHOWN_CHARACTERS = 12_000


def triage(issue: Issue, model: str | None = None) -> Triage:
    found = by_rules(issue)
    if found.ops or not model or is_about_something_else(issue):
        return found
    guess = _ask(issue, model)
    return guess if guess and guess.ops else found


def _ask(issue: Issue, model: str) -> Triage | None:
    """One call, whose only effect is to choose among the names of ops."""
    from langchain_core.messages import HumanMessage, SystemMessage
    from langchain_core.tools import tool
    from pydantic import ValidationError

    from ...agents.model import ModelError
    from ...agents.session import Session
    from ...tools.options import Budget
    from ...tools.workspace.cache import cache_dir

    @tool
    def reading(
        ops: list[str], framework: Literal["onnx", "pytorch", "tensorflow"], kind: Literal["missing", "wrong"]
    ) -> Triage:
        """Say which operators the issue is about, and whether they are missing or give wrong values."""
        real = [op for op in causes(ops) if _exists(op, framework)]
        return Triage(ops=real[:MOST_GUESSES], framework=framework, kind=kind)

    session = Session(model, Budget(), cache_dir("runs") / f"triage-{uuid4().hex[:12]}.md", lambda event: None)
    prompt = Path(__file__).with_name("prompt.md").read_text(encoding="utf-8")
    try:
        reply = session.ask("triage", [SystemMessage(prompt), HumanMessage(issue.whole[:SHOWN_CHARACTERS])], [reading])
        return reading.invoke(reply.tool_calls[0]["args"]) if reply.tool_calls else None
    except ModelError as fault:
        raise Blocked(f"The model could not read the issue: {fault}") from None
    except ValidationError:
        return None


def _exists(op: str, source: str) -> bool:
    try:
        return op in framework(source).names()
    except (RequestError, Blocked):  # its extra is not installed, so there is no list to look it up in
        return bool(QUALIFIED.fullmatch(op)) or op.isidentifier()
