"""The one tool-calling loop. Every agent, and the chat, is this loop with other prompts and tools.

Each model call and each tool call is one step of a graph. Run inside another graph, the loop inherits its
checkpointer, so a killed run goes on from the step that it was in.
"""

import contextvars
import operator
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Annotated, Literal, NamedTuple, TypedDict

from langchain_core.messages import AnyMessage, HumanMessage, SystemMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool, tool
from langgraph.channels import DeltaChannel
from langgraph.graph import END, START, StateGraph
from pydantic import ValidationError

from ..tools.errors import Blocked
from ..tools.report import Event
from .history import admit, forget, forget_more, notice, repeats, unanswered
from .model import ContextFull, Garbled, ModelError, redact
from .session import Session

__all__ = ["Finish", "ModelError", "converse", "work", "worker_of"]

MAX_NUDGES = 3  # replies in a row with no tool call
WARN_AT_REPEAT, STOP_AT_REPEAT = 3, 5
MAX_RESULT = 30_000  # characters of one tool's result

Outcome = Literal["done", "no_change", "escalate", "impossible", "stopped"]


class Finish(NamedTuple):
    """How an agent ended. Only the loop sets `stopped`, and then `summary` is the cause."""

    outcome: Outcome
    summary: str


def work(
    session: Session,
    *,
    op: str,
    agent: str,
    system: str,
    task: str,
    tools: Sequence[BaseTool],
    accept: Callable[[Finish], str | None],
) -> Finish:
    """Run an agent until `accept` returns None for its `finish` call. A string goes back to it as findings."""

    @tool
    def finish(outcome: Literal["done", "no_change", "escalate", "impossible"], summary: str) -> Finish | str:
        """End the task. The gate checks the outcome, and returns its findings if it disagrees.

        done: your change passes. no_change: it passed as it was. escalate: a translator needs a custom op.
        impossible: it cannot be done. summary: what you did or found, in a sentence or two.
        """
        claim = Finish(outcome, summary)
        findings = accept(claim)
        return claim if findings is None else notice("rejected", findings=findings)

    loop = _Loop(session, op, agent, [*tools, finish], system)
    session.transcript.add(loop.who, "task", f"{system}\n\n{task}")
    state = loop.run([HumanMessage(redact(task))])
    session.transcript.add(loop.who, state["outcome"], state["summary"])
    return Finish(state["outcome"], state["summary"])


def worker_of(session: Session) -> Callable[..., Finish]:
    """`work`, unless an outside agent takes the model's place."""
    return session.guest.work if session.guest else partial(work, session)


def converse(session: Session, messages: list[AnyMessage], tools: Sequence[BaseTool]) -> list[AnyMessage]:
    """One turn of a chat: `messages` and all that follows them, up to a reply that calls no tool."""
    loop = _Loop(session, "", "chat", tools, earlier=len(messages))
    session.transcript.add(loop.who, "user", messages[-1].text)
    state = loop.run(messages)
    if state["outcome"] == "stopped":
        raise ModelError(state["summary"])
    return state["messages"]


def _extend(messages: list[AnyMessage], writes: Sequence[list[AnyMessage]]) -> list[AnyMessage]:
    return list(chain(messages, *writes))


class _State(TypedDict, total=False):
    messages: Annotated[list[AnyMessage], DeltaChannel(_extend)]  # a checkpoint holds only the new ones
    steps: Annotated[int, operator.add]
    nudges: int
    forgotten: int  # this many messages are sent without their bulk
    outcome: Outcome
    summary: str


@dataclass
class _Loop:
    session: Session
    op: str
    agent: str
    tools: Sequence[BaseTool]
    system: str | None = None  # None in the chat, whose messages bring their own
    earlier: int = 0  # how many messages belong to the chat's earlier turns

    @property
    def who(self) -> str:
        return f"{self.op} {self.agent}".strip()

    @property
    def is_chat(self) -> bool:
        return self.system is None

    def run(self, messages: list[AnyMessage]) -> _State:
        graph = StateGraph(_State)
        graph.add_node("model", self.call_model)
        graph.add_node("tools", self.call_tool)
        graph.add_edge(START, "model")
        for node in ("model", "tools"):
            graph.add_conditional_edges(node, self.route, ["model", "tools", END])
        start = _State(messages=messages, nudges=0, forgotten=0)
        end = graph.compile().invoke(start, {"recursion_limit": sys.maxsize})  # the budgets are the limit
        return _State(messages=end["messages"], outcome=end["outcome"], summary=end["summary"])

    def route(self, state: _State) -> str:
        return END if "outcome" in state else "tools" if unanswered(state["messages"]) else "model"

    def call_model(self, state: _State) -> _State:
        if cause := self.reason_to_stop(state):
            return _State(outcome="stopped", summary=cause)
        self.announce(f"asking the model (call {state['steps'] + 1})")
        system: list[AnyMessage] = [SystemMessage(redact(self.system))] if self.system else []
        try:
            reply = self.session.ask(self.who, system + forget(state["messages"], state["forgotten"]), self.tools)
        except Garbled:
            return _State(messages=[HumanMessage(notice("malformed"))], steps=1, nudges=state["nudges"] + 1)
        except ModelError as fault:
            if isinstance(fault, ContextFull) and (more := forget_more(state["messages"], state["forgotten"])):
                return _State(forgotten=more)
            return _State(outcome="stopped", summary=str(fault))
        new = admit(reply)
        if reply.tool_calls or reply.invalid_tool_calls:
            return _State(messages=new, steps=1, nudges=0)
        if self.is_chat:
            return _State(messages=new, outcome="done", summary="")
        return _State(messages=[*new, HumanMessage(notice("nudge"))], steps=1, nudges=state["nudges"] + 1)

    def reason_to_stop(self, state: _State) -> str | None:
        if state["nudges"] > MAX_NUDGES:
            return f"the model replied {state['nudges']} times in a row without a usable tool call"
        if repeats(state["messages"][self.earlier :]) >= STOP_AT_REPEAT:
            return f"the model repeated the same call {STOP_AT_REPEAT} times and tried nothing new"
        if state["steps"] >= self.session.budget.steps:
            return f"the step budget of {self.session.budget.steps} model calls is used up"
        return None if self.is_chat else self.session.spent()  # a chat may stay open all day

    def call_tool(self, state: _State) -> _State:
        """Run the next call alone: order matters, and a resumed run must not repeat an edit."""
        call, *later = unanswered(state["messages"])
        started = time.monotonic()
        result = self.result_of(call)
        if isinstance(result, Finish):
            return _State(outcome=result.outcome, summary=result.summary)
        text = redact(str(result))
        if len(text) > MAX_RESULT:
            text = f"{text[:MAX_RESULT]}\n{notice('cut')}"
        if not later and repeats(state["messages"][self.earlier :]) >= WARN_AT_REPEAT:
            text += f"\n\n{notice('repeating')}"
        self.session.transcript.add(
            self.who, f"tool ({time.monotonic() - started:.1f} s)", f"<- {call['name']}\n{text}"
        )
        return _State(messages=[ToolMessage(text, tool_call_id=call["id"])])

    def result_of(self, call: ToolCall) -> object:
        tools = {each.name: each for each in self.tools}
        if call["name"] not in tools:
            self.announce("called an unknown tool")
            return notice("unknown-tool", name=call["name"], tools=", ".join(tools))
        path = str(call["args"].get("path", ""))[:100]
        self.announce(f"{call['name']} {path if path.isprintable() else ''}".strip())
        try:
            # In an empty context, so that a graph which the tool runs does not become a subgraph of this one.
            return contextvars.Context().run(tools[call["name"]].invoke, call["args"])
        except Blocked:
            raise
        except ValidationError as error:
            problems = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
            return notice("error", error=problems)
        except Exception as error:
            return notice("error", error=str(error) or type(error).__name__)

    def announce(self, text: str) -> None:
        """Begin a step."""
        if self.session.interrupted:  # raised, not recorded as an outcome, so that the run can resume here
            raise KeyboardInterrupt
        self.session.progress(Event(self.op, self.agent, "running", text))
