"""The ops that a person may name, under every spelling that people and error logs use."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path

from ..tools import catalog, targets
from ..tools.errors import RequestError
from ..tools.frameworks import FRAMEWORKS, framework
from ..tools.spec import OpSpec

SCOPE = "opwright takes op names, models and op specs (.onnxtxt, .json, .md) from ONNX, PyTorch and TensorFlow."
SOURCES = {prefix: source for source, listing in FRAMEWORKS.items() for prefix in listing.prefixes}
QUALIFIED = re.compile(rf"({'|'.join(SOURCES)})(?:::|\.)(?:ops\.aten\.|raw_ops\.|nn\.functional\.|Tensor\.)?(.+)", re.I)
OTHER_FRAMEWORKS = re.compile(r"prims?(::|\.)\w|(paddle|jax)$", re.I)
Index = dict[str, list[str]]


def spelling(word: str) -> str:
    """One form for `Gelu-20`, `onnx::gelu` and `ai.onnx.Gelu`."""
    return _bare(re.sub(r":+", ".", word.lower()))


def _bare(word: str) -> str:
    return re.sub(r"^(ai\.)?onnx(\.|::)(?=\w+$)", "", re.sub(r"-\d+$", "", word))


class OpNames:
    """The ops of the framework `source`, of any framework that a name is qualified with, and of a workspace."""

    def __init__(self, source: str = "onnx", into: Path | None = None) -> None:
        self.source, self.framework = source, framework(source)
        self._into = into
        self._sources: dict[str, str] = {}  # of the ops that were found in another framework

    @property
    def revises(self) -> bool:
        """In a checkout of ONNX, a definition of one of its ops is that op's next version."""
        return bool(self._into and (self._into / targets.CHECKOUTS["onnx"]).is_dir())

    def of(self, source: str) -> "OpNames":
        return self if source == self.source else OpNames(source, self._into)

    def find(self, word: str) -> list[str]:
        """The ops that `word` spells: none, one, or those of several domains."""
        if word in self._held:
            return [word]
        if qualified := QUALIFIED.fullmatch(word):
            source, name = SOURCES[qualified[1].lower()], qualified[2]
            # `linalg.det` is aten::linalg_det, `add.Tensor` is an overload, and `lgamma_` works in place.
            forms = (name.replace(".", "_"), name.partition(".")[0], name.partition(".")[0].removesuffix("_"))
            ops = next(filter(None, (_look_up(form, _names(source)) for form in forms)), [])
            self._sources |= dict.fromkeys(ops, source)
            return ops
        return _look_up(word, self._index)

    def resolve(self, word: str) -> str:
        match self.find(word) or self._in_other_catalogs(word):
            case [op]:
                return op
            case [_, *_] as ops:
                raise RequestError(f"'{word}' could be {' or '.join(ops)}. Give the full name.")
        if OTHER_FRAMEWORKS.match(word):
            raise RequestError(f"'{word}' is from none of the frameworks that opwright knows. {SCOPE}")
        qualified = QUALIFIED.fullmatch(word)
        names = self.of(SOURCES[qualified[1].lower()]) if qualified else self
        close = names.similar(word)
        hint = f" Did you mean {', '.join(close)}?" if close else ""
        if names.source == "onnx":
            hint += " For another framework's op, add --from. For an op of your own, give its .onnxtxt definition."
        title = FRAMEWORKS[names.source].title
        raise RequestError(f"'{word[:80]}' is not {'an' if title[0] in 'AEIOU' else 'a'} {title} op.{hint}")

    def for_status(self, word: str) -> str:
        """A checkout may hold ops that no wheel knows, so there only the spelling is made plain."""
        if not (self._into and targets.is_checkout(self._into)):
            return self.resolve(word)
        if qualified := QUALIFIED.fullmatch(word):
            prefix = "aten::" if SOURCES[qualified[1].lower()] == "pytorch" else "tf."
            return prefix + qualified[2].removesuffix(".default").replace(".", "_")
        return _bare(word)

    def similar(self, word: str, cutoff: float = 0.7) -> list[str]:
        name = spelling(word).rpartition(".")[2].replace("_", "")
        keys = difflib.get_close_matches(name, self._index, cutoff=cutoff)
        # People shorten long names: LayerNorm.
        keys += [key for key in self._index if len(name) > 6 and key.startswith(name)]
        return list(dict.fromkeys(op for key in keys for op in self._index[key]))[:4]

    def spec(self, op: str) -> OpSpec:
        held = self._held.get(op)
        if held and not held.standard:
            return held
        if QUALIFIED.fullmatch(op):
            self.find(op)
        return framework(held.framework if held else self._sources.get(op, self.source)).spec(op)

    def _in_other_catalogs(self, word: str) -> list[str]:
        """A name that only another framework has needs no --from, if the catalog knows it."""
        others = {op: source for source in FRAMEWORKS if self.source == "onnx" for op in catalog.ops(source)}
        self._sources |= others
        return _look_up(word, _indexed(others))

    @cached_property
    def _held(self) -> dict[str, OpSpec]:
        """The workspace's ops, apart from those whose bare name would hide one of `source`."""
        specs = targets.specs_in(self._into) if self._into else []
        return {spec.op: spec for spec in specs if not spec.standard or spec.op.lower() not in _names(self.source)}

    @cached_property
    def _index(self) -> Index:
        return _indexed([*self.framework.names(), *(op for op, spec in self._held.items() if not spec.standard)])


@cache
def _names(source: str) -> Index:
    return _indexed(framework(source).names())


def _indexed(ops: Iterable[str]) -> Index:
    index = defaultdict(list)
    for op in dict.fromkeys(ops):
        for key in {spelling(op), spelling(op).rpartition(".")[2]}:
            index[key].append(op)
    return dict(index)


def _look_up(word: str, index: Index) -> list[str]:
    ops = index.get(key := spelling(word), [])
    whole = [op for op in ops if op == word] or [op for op in ops if op.endswith(f"::{word}")]
    return whole or [op for op in ops if op.lower() == key] or ops
