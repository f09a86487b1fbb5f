"""The analyst's model: it reads the failures of which the rules are unsure. It changes no result."""

from pathlib import Path
from uuid import uuid4

from langchain_core.tools import tool

from ..tools.models.routing import Analysis
from ..tools.options import Budget
from ..tools.report import Progress
from ..tools.workspace.cache import cache_dir
from .loop import Finish, work
from .session import Session
from .skills import load_skill, page_tool

SKILLS = ("analyze-and-convert", "conversion-issues")
PROMPT = Path(__file__).with_name("prompts") / "analyst.md"


def advise(report: Analysis, model: str, progress: Progress) -> None:
    """Gives an `opinion` to each finding that is neither sure nor an op gap."""
    unsure = [each for each in report.findings if each.confidence != "high" and not each.op_gap]
    skills = [load_skill(name) for name in SKILLS]
    system = "\n\n".join([PROMPT.read_text(encoding="utf-8"), *(skill.body for skill in skills)])
    session = Session(model, Budget(steps=8), cache_dir("runs") / f"analyst-{uuid4().hex[:12]}.md", progress)

    @tool
    def read_log(strategy: str) -> str:
        """The end of what one strategy's process printed."""
        return {attempt.strategy: attempt.log_tail or "It printed nothing." for attempt in report.attempts}[strategy]

    def accept(claim: Finish) -> str | None:
        return None if claim.summary.strip() else "The summary is your answer, so it cannot be empty."

    context = report.model_dump_json(
        include={"profile": True, "attempts": {"__all__": {"strategy", "result", "reason"}}}
    )
    for each in unsure:
        task = f"{each.model_dump_json(exclude_defaults=True)}\n\n{context}"
        tools = [read_log, page_tool(skills)]
        ending = work(session, op=each.fault, agent="analyst", system=system, task=task, tools=tools, accept=accept)
        each.opinion = f"{model} gave none: {ending.summary}" if ending.outcome == "stopped" else ending.summary[:1000]
