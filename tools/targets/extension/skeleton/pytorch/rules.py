"""Which ops are expanded, and by what.

An op's expansion.json may hold:
  as_traced  OpenVINO's own translator is right for a traced module, so an exported program is only led to it
  built_in   OpenVINO has a translator, which is left to take the uses that cannot be expanded
  refuses    traits of a use that the expansion gets wrong, and on which the conversion stops
  uses       the ops that it goes through
"""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch._ops import OpOverload
from torch.utils._pytree import tree_map_only

from .steps import CannotExpand, Subgraph, is_view, values_in
from .tracer import decomposed, loop
from .traits import traits

HERE = Path(__file__).parent
# OpenVINO translates these well, so a decomposition ends at them.
BASE = frozenset(f"aten::{name}" for name in (HERE / "base_ops.txt").read_text().split())
visited: set[str] = set()  # for tests: the ops that expansions have gone through


class Rules:
    def __init__(self, root: Path, recipes: Sequence[Mapping[str, Any]], enabled: Collection[str]) -> None:
        """Those of the `enabled` ops that have no recipe have a translator."""
        self._root = root
        self._traced: dict[tuple[OpOverload, str], Subgraph] = {}
        self._recipes = {f"aten::{recipe['op']}": recipe for recipe in recipes}
        self._translated = set(enabled) - set(self._recipes)

    def covers(self, kind: str, exported: bool, schema: Callable[[], str]) -> bool:
        if recipe := self._recipe(kind):
            return exported or not recipe.get("as_traced")
        return kind in self._translated and "!)" in schema()  # a translator cannot write to `out`

    def _recipe(self, kind: str) -> Mapping[str, Any]:
        return self._recipes.get(kind) or self._recipes.get(kind.removesuffix("_"), {})

    def subgraph(self, op: OpOverload, arguments: Mapping[str, Any], is_written: Callable[[], bool]) -> Subgraph | None:
        """None leaves the op to OpenVINO. `is_written` says whether the model changes the result's memory in place."""
        kind = op._schema.name
        recipe = self._recipe(kind)
        examples = [value.example for value in values_in(dict(arguments))]
        refused = traits(str(op), [each for each in examples if torch.is_tensor(each)]) & {*recipe.get("refuses", ())}
        try:
            if refused:
                raise CannotExpand(f"it is not enabled for {min(refused)}")
            graph = self._decomposed(op, arguments)
            if is_view(op._schema) and not all(is_view(step.schema) for step in graph.steps) and is_written():
                raise CannotExpand("its result is a view, and the model changes that memory in place")
        except CannotExpand as cause:
            if recipe.get("built_in") and not refused:
                return None
            raise RuntimeError(f"This workspace cannot expand a use of {kind}: {cause}") from None
        return graph

    def _decomposed(self, op: OpOverload, arguments: Mapping[str, Any]) -> Subgraph:
        """A model's layers repeat, so each kind of use is traced once. Its `inputs` stand for the use's values."""
        key = op, repr(arguments)
        if key not in self._traced:
            self._traced[key] = decomposed(op, arguments, self)
            self._traced[key].inputs = values_in(dict(arguments))
        return self._traced[key]

    def ways(self, op: OpOverload, outermost: bool) -> Iterator[Callable[..., Any]]:
        kind = op._schema.name
        folder = self._root / "ops" / kind.replace("::", "__").lower()
        recipe = self._recipes.get(kind, {})
        visited.update([] if outermost else [kind])
        if defined := _function(folder / "definition.py", op):
            yield partial(_in_f32, defined) if outermost and not is_view(op._schema) else defined
        if lowered := _function(HERE / "lowerings.py", op):
            yield lowered
        if op.namespace == "prims":
            yield op.impl_aten
        elif recipe.get("as_traced") or kind in self._translated or (kind in BASE and not outermost):
            return
        else:
            written, composite = decomposition_table.get(op), op._can_decompose()
            # A composite loss's reference takes the arguments of the Python function, and not those of the op.
            if written and not (composite and "functional" in written.__module__):
                yield written
            elif composite:
                yield op.decompose


def _in_f32(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    def widened(tensor: torch.Tensor) -> torch.Tensor:
        return tensor.float() if tensor.dtype in (torch.half, torch.bfloat16) else tensor

    args, kwargs = tree_map_only(torch.Tensor, widened, (args, kwargs))
    return function(*args, **kwargs)


def _function(path: Path, op: OpOverload) -> Callable[..., Any] | None:
    """It is named after the op, or after the op and one overload."""
    functions = _compiled(path, path.stat().st_mtime_ns) if path.exists() else {}
    name = op._opname if op.namespace == "aten" else f"{op.namespace}_{op._opname}"
    return functions.get(f"{name}_{op._overloadname}") or functions.get(name)


@cache
def _compiled(path: Path, _modified: int) -> dict[str, Callable[..., Any]]:
    names: dict[str, Any] = {"aten": torch.ops.aten, "loop": loop, "math": math, "torch": torch}
    exec(compile(path.read_bytes(), path, "exec"), names)  # the workspace's own code
    return {name: value for name, value in names.items() if getattr(value, "__globals__", None) is names}
