"""Where a model works: a scratch copy of the target, the tools that act on it, and the gate's word on its `finish`."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import jinja2
from langchain_core.tools import BaseTool

from ..tools.cases import Case
from ..tools.drafts.source import formatted
from ..tools.drafts.table import NoDraft
from ..tools.errors import RequestError
from ..tools.spec import OpSpec
from ..tools.targets.target import Parts
from ..tools.toolbox import file_tools, stage_tools
from ..tools.workspace.build import BuildError, openvino_dir
from ..tools.workspace.cache import write_if_changed
from ..tools.workspace.files import Files
from .loop import Finish, worker_of
from .skills import load_skills, page_tool
from .stage import Agent, Attempt, Task

SHOWN_CASES = 10

prompts = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("prompts")),
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)


class Bench:
    """`own` names the files that the agent may write. Nothing here reaches the target."""

    def __init__(self, task: Task, agent: str, own: Sequence[str], start: Parts) -> None:
        self.task, self.agent, self.own = task, agent, own
        root = task.job.scratch / f"{agent}-{task.seed}-{len(task.parts)}"
        laid_out = root.with_suffix(".folder")
        if not laid_out.exists():  # otherwise the run was resumed, and the agent's edits are there
            write_if_changed(laid_out, bytes(task.job.target.lay_out(task.spec, start, root).relative_to(root)))
        self.folder = laid_out.read_text()
        self.files = Files(root, [f"{self.folder}/{name}" for name in own], {"include": openvino_dir() / "include"})

    def written(self) -> Parts:
        paths = {name: f"{self.folder}/{name}" for name in self.own}
        return {name: self.files.read(path) for name, path in paths.items() if (self.files.root / path).exists()}

    def work(
        self,
        skills: Sequence[str],
        tools: Sequence[BaseTool],
        accept: Callable[[Finish], str | None],
        **context: object,
    ) -> Finish:
        spec, cases = self.task.spec, self.task.gate.cases_for(self.agent)
        loaded = load_skills(skills, self.task.job.options.skills)
        text = prompts.get_template("task.md").render(
            spec=spec,
            signature=signature(spec),
            escalation=self.task.escalation,
            agent=self.agent,
            folder=self.folder,
            own=self.own,
            cases=[case.describe()[:400] for case in _varied(cases)],
            **context,
        )
        pages = [page_tool(loaded)] if any(skill.pages for skill in loaded) else []
        return worker_of(self.task.job.session)(
            op=spec.op,
            agent=self.agent,
            system=prompts.get_template("system.md").render(skills=loaded),
            task=text,
            tools=[*file_tools(self.files), *tools, *pages],
            accept=accept,
        )


def ask_model(agent: Agent, task: Task, best: Attempt | None) -> Attempt:
    """The model starts from the best attempt so far, and from what the gate said about it."""
    stage, target, spec = agent.stage, task.job.target, task.spec
    code, test = target.stage_files(stage), f"test_{stage}.py"
    given = {**task.parts, **(best.files if best else {})}
    start = {**given, test: target.with_tests(spec, dict.fromkeys(code, "") | given, task.gate.cases)[test]}
    start = {**target.with_tests(spec, given, task.gate.cases), **start}
    bench = Bench(task, stage, [*code, *(agent.drafts_from if task.job.options.drafts else ()), test], start)

    def parts() -> Parts:
        return agent.assemble(task, {**start, **bench.written()})

    def draft() -> str:
        for name, text in agent.draft(task).items():
            bench.files.write(f"{bench.folder}/{name}", text)
        return f"Wrote {', '.join(code)} from the definition."

    def build() -> str:
        target.package(spec, task.gate.built_for(stage, parts()))
        return "It builds."

    def tested() -> tuple[bool, str]:
        outcome = target.run_tests(spec, task.gate.built_for(stage, parts()), stage)
        return outcome.ok, outcome.stopped or outcome.output

    def accept(claim: Finish) -> str | None:
        if claim.outcome in ("escalate", "impossible"):
            return agent.refuse_escalation(task) if claim.outcome == "escalate" else None
        verdict = task.gate.check(stage, parts())
        if not verdict.ok:
            return verdict.findings
        passed, output = tested() if parts()[test] != start[test] else (True, "")
        return None if passed else output

    tools = stage_tools(
        draft=draft if task.job.options.drafts or task.job.session.guest else None,
        build=_reporting(build),
        run_tests=_reporting(lambda: tested()[1]),
        gate=lambda: task.gate.check(stage, parts()).findings,
    )
    tools += agent.tools(task, parts, lambda name, text: bench.files.write(f"{bench.folder}/{name}", text))
    shown = [name for name in (*agent.reads, *code) if name in given]
    findings = best.verdict.findings if best else None
    ending = bench.work(
        agent.skills,
        tools,
        accept,
        files={name: given[name] for name in shown},
        findings=findings,
        briefing=agent.briefing(task),
    )

    accepted = ending.outcome in ("done", "no_change")
    try:
        final = parts()
    except (RequestError, NoDraft):  # it stopped on a definition that cannot be used
        final = start
    verdict = task.gate.check(stage, final) if ending.outcome != "escalate" else task.gate.stock
    own = task.gate.files(stage)
    files = {name: text for name, text in final.items() if name in own or (accepted and text != start.get(name))}
    tidy = {name: formatted(text) if name.endswith(("pp", ".cl")) else text for name, text in files.items()}
    gave_up = f"the model found it impossible: {ending.summary}" if ending.outcome == "impossible" else ending.summary
    return Attempt("model", tidy, verdict, ending.summary if ending.outcome == "escalate" else None, gave_up)


def signature(spec: OpSpec) -> str:
    shown = spec.model_dump(include={"inputs", "outputs", "attributes", "types"}, exclude_defaults=True)
    for key, ports in (("inputs", spec.inputs), ("outputs", spec.outputs)):
        shown[key] = [fields | {"type": port.type} for fields, port in zip(shown[key], ports, strict=True)]
    for attribute in shown.get("attributes", ()):
        attribute.pop("choices", None)  # guessed from prose, and often incomplete
    return json.dumps(shown)


def _varied(cases: Sequence[Case]) -> list[Case]:
    """A few cases that differ in their attributes, their inputs or their type."""
    kinds = list({(tuple(case.attributes), len(case.feeds[0].inputs), case.type): case for case in cases}.values())
    return kinds[:: -(-len(kinds) // SHOWN_CASES)] if kinds else []


def _reporting(action: Callable[[], str]) -> Callable[[], str]:
    def attempt() -> str:
        try:
            return action()
        except BuildError as error:
            return f"The build failed.\n{error}"

    return attempt
