"""The frontend agent: the translator from the framework's op to OpenVINO's, or else an expansion."""

from collections.abc import Iterator
from contextlib import suppress

from ..tools import catalog
from ..tools.drafts.adapter import adapter
from ..tools.drafts.expansion import expansion
from ..tools.drafts.table import NoDraft
from ..tools.drafts.translator import translator
from ..tools.errors import RequestError
from ..tools.frameworks.onnx.definition import with_definition
from ..tools.spec import DECOMPOSITION
from ..tools.targets.target import Parts
from . import frontend_onnx, frontend_pytorch
from .stage import Agent, Task


def _draft(task: Task) -> Parts:
    holder = next((spec for spec in task.job.target.specs() if spec.op == task.spec.shares), None)
    return adapter(task.spec, holder) if holder else translator(task.lowered)


def _fallbacks(task: Task) -> Iterator[Parts]:
    if task.spec.shares:
        return
    with suppress(NoDraft):
        yield translator(task.lowered, accurate=True)
    if expansions := EXPANSIONS.get(task.spec.framework):
        yield from expansions(task)


def _assemble(task: Task, parts: Parts) -> Parts:
    """A definition that the model wrote becomes an expansion, which takes the translator's place."""
    rest = {name: text for name, text in parts.items() if name != catalog.DEFINITION}
    if parts.get(DECOMPOSITION, "").strip():
        others = {name: text for name, text in rest.items() if name not in task.gate.files("frontend")}
        return others | frontend_pytorch.expansion(task, {DECOMPOSITION: parts[DECOMPOSITION]}, enable_first=False)
    rest.pop(DECOMPOSITION, None)
    if not parts.get(catalog.DEFINITION, "").strip():
        return rest
    if task.spec.framework not in EXPANSIONS:
        raise RequestError(f"This framework has no expansions. Empty {catalog.DEFINITION}, and write the translator.")
    files = expansion(with_definition(task.spec, parts[catalog.DEFINITION], "model"), [])
    return {name: text for name, text in rest.items() if name not in task.gate.files("frontend")} | files


def _refuse_escalation(task: Task) -> str | None:
    if task.spec.shares:
        return f"This op shares the translator of {task.spec.shares}: adapt its inputs, and call translate_as."
    if task.gate.has(task.parts, "core"):
        return "The custom op exists already, in op.hpp: have the translator emit it."
    if task.spec.definition and task.spec.elementwise:
        return "This op has an element-wise definition, so stock ops can express it."
    return None


# For the frameworks in whose models a workspace can expand an op.
EXPANSIONS = {"onnx": frontend_onnx.expansions, "pytorch": frontend_pytorch.expansions}
FRONTEND = Agent(
    "frontend",
    ("add-fe-op",),
    draft=_draft,
    fallbacks=_fallbacks,
    drafts_from=(catalog.DEFINITION, DECOMPOSITION),
    assemble=_assemble,
    reads=("op.hpp",),
    refuse_escalation=_refuse_escalation,
)
