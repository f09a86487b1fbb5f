"""PyTorch's own test samples, its OpInfos, and the calls of an op that they make."""

import inspect
import json
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import islice, starmap
from typing import Any, NamedTuple

import torch
from filelock import FileLock
from torch._ops import OpOverload

from ...workspace.cache import cache_dir, digest, write_if_changed
from .calls import TYPES, Call, Recorder, is_plain, name_of

SAMPLES_INDEXED = 6  # of each OpInfo

quietly = partial(warnings.catch_warnings, action="ignore")


class Source(NamedTuple):
    """An OpInfo, or one of its aliases, that calls an op."""

    name: str
    alias: int | None
    inner: bool  # the op shows only once composite ops are taken apart
    calls: int  # of all ops, in one sample
    types: list[str]


@cache
def op_infos() -> dict[str, Any]:
    """Those whose results are not random. The import takes seconds."""
    with quietly():
        from torch.testing._internal.common_methods_invocations import op_db

    def is_random(info: Any) -> bool:
        return info.has_nondeterministic_output or "wrapper_set_seed" in getattr(
            getattr(info.op, "__code__", None), "co_names", ()
        )

    return {info.full_name: info for info in op_db if not is_random(info)}


def samples(name: str, dtype: str) -> Iterator[Any]:
    with suppress(Exception):  # some makers fail for a type that their op takes
        made = iter(op_infos()[name].sample_inputs("cpu", getattr(torch, dtype), set_seed=True))
        while True:
            with quietly():
                sample = next(made)
            yield sample


def sources(op: str) -> list[Source]:
    """The OpInfos that test the op most directly."""
    found = [Source(*each) for each in _index().get(op, ())]
    own = [each for each in found if each.calls == 1 and not each.inner]
    return own or sorted(found, key=lambda each: (each.inner, each.calls))[:3]


def ops_of(name: str) -> list[str]:
    """The ops that an OpInfo calls, the outer ones first."""
    found = {op: source for op, each in _index().items() for source in starmap(Source, each) if source.name == name}
    return sorted(found, key=lambda op: (found[op].inner, found[op].alias is not None, len(_index()[op])))


def calls(op: str, source: Source, dtype: str) -> Iterator[Call]:
    """The op's last call in each sample."""
    for sample in samples(source.name, dtype):
        found: list[Call] = []

        def keep(called: OpOverload, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
            if called._schema.name == op:
                found.append(Call.of_op(called, args, kwargs))  # noqa: B023

        _record(source.name, source.alias, source.inner, sample, keep)
        yield from (call for call in found[-1:] if call.tensors and all(map(is_plain, call.tensors)))


def _record(name: str, alias: int | None, inner: bool, sample: Any, keep: Callable[..., None]) -> None:
    info = op_infos()[name]
    function = info.op if alias is None else info.aliases[alias].op
    # In inference mode, a composite op reaches the recorder whole.
    with suppress(Exception), quietly(), torch.inference_mode(not inner), torch.no_grad(), Recorder(keep):
        function(sample.input, *sample.args, **sample.kwargs)


@cache
def _index() -> dict[str, list[Any]]:
    path = cache_dir("pytorch") / f"{digest([torch.__version__, inspect.getsource(_indexed)])}.json"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            write_if_changed(path, json.dumps(_indexed()).encode())
    return dict(json.loads(path.read_bytes()))


def _indexed() -> dict[str, list[Source]]:
    index: dict[str, dict[Any, Source]] = defaultdict(dict)
    for name, info in op_infos().items():
        types = [each for each in TYPES if each in map(name_of, info.supported_dtypes("cpu"))]
        ways = [(None, False), *((alias, False) for alias in range(len(info.aliases))), (None, True)]
        for sample in islice(samples(name, types[0]), SAMPLES_INDEXED) if types else ():
            for alias, inner in ways:
                seen: list[OpOverload] = []
                _record(name, alias, inner, sample, lambda op, *_: seen.append(op))  # noqa: B023
                for op in seen:
                    if op.namespace == "aten" and torch.Tag.nondeterministic_seeded not in op.tags:
                        index[op._schema.name].setdefault(name, Source(name, alias, inner, len(seen), types))
    return {op: list(found.values()) for op, found in index.items() if "empty" not in op}
