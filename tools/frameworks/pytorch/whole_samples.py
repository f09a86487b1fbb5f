"""The first float32 sample of each OpInfo, called as people call it and not op by op."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from ...cases import Case
from . import op_infos, reference
from .calls import Call, Capture, is_plain, name_of


def names() -> list[str]:
    return [
        name for name, info in op_infos.op_infos().items() if "float32" in map(name_of, info.supported_dtypes("cpu"))
    ]


def cases(capture: Capture) -> Iterator[Case]:
    """Every tensor of a sample is an input of the model. Samples with complex or sparse tensors give no case."""
    for name in names():
        for sample in islice(op_infos.samples(name, "float32"), 1):
            call = Call.of(f"op_info({name!r}).op", [sample.input, *sample.args], sample.kwargs)
            if call.tensors and all(map(is_plain, call.tensors)):
                with suppress(reference.Invalid, SyntaxError):
                    feeds = [reference.feed(call, call.tensors)]
                    model = call.model(capture, [call.tensors], values=True)
                    yield Case(f"{name} {capture}", model, feeds, "float32", official=True, call=call.text)
