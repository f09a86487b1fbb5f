"""A pointwise PyTorch op's decomposition, with every argument as a 0-D tensor, as JSON for the drafts."""

from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any


def run(task: dict[str, Any], _: Path) -> dict[str, Any]:
    """Step n gives the value `tn`. Ops among `printable` are not taken apart."""
    import torch

    steps, tracer, rules = (import_module(f"workspace.pytorch.{name}") for name in ("steps", "tracer", "rules"))
    usual = rules.Rules(Path("workspace"), [], [])

    class Printable:
        def ways(self, op: Any, outermost: bool) -> Iterator[Callable[..., Any]]:
            if outermost or op._schema.name not in task["printable"]:
                yield from usual.ways(op, outermost)

    op = getattr(getattr(torch.ops.aten, task["name"]), task["overload"])
    arguments = {each.name: steps.Value(torch.empty([], device="meta")) for each in op._schema.arguments}
    graph = tracer.decomposed(op, arguments, Printable())
    names = {value: {"value": name} for name, value in arguments.items()}
    found: list[dict[str, Any]] = []

    def add(step: Any, operands: list[Any]) -> list[dict[str, str]]:
        if step.kind == "aten::to" and step.arguments[0].example.dtype == step.results[0].example.dtype:
            return operands[:1]
        plain = [each.item() if isinstance(each, torch.Tensor) else each for each in operands]
        usual = [each.default_value for each in step.schema.arguments]
        mask = step.results[0].example.dtype == torch.bool
        found.append({"kind": step.kind, "operands": plain, "defaults": usual, "mask": mask})
        return [{"value": f"t{len(found)}"}]

    return {"result": graph.emit(names, add)["value"], "steps": found}
