"""One spelling for an op, however a log or a person writes it."""

import re
from collections.abc import Iterable

from ...tools.models.faults import FOLLOW_ON
from .cues import cue

_TORCH = r"(?:aten|prims?|torchvision|quantized)"
# Names that say which framework they are from.
QUALIFIED = re.compile(
    rf"(?<![\w./])(?:(?:torch\.ops\.)?(?:{_TORCH}::\w+(?:\.\w+)?|(?:aten|prims)\.\w+(?:\.\w+)?|torchvision\.\w+\.default)"
    r"|(?:onnx::|(?:ai\.onnx|com\.microsoft|org\.\w+)(?:\.[a-z]\w*){0,3}(?:\.|::?))[A-Z]\w*|tf\.raw_ops\.\w+)"
)
TORCH_CALL = re.compile(
    r"(?<![\w./])(?:torch\.(?:nn\.functional\.|Tensor\.|(linalg|special|fft)\.)?|F\.)(\w+)(?!\.?\w)"
)


def canonical(name: str) -> str:
    """`aten.sub.Tensor` is `aten::sub`, and `onnx::Det-22` is `Det`."""
    name = re.sub(r"-\w+$", "", name).removeprefix("torch.ops.").removeprefix("tf.raw_ops.").strip(".:")
    if match := re.match(rf"({_TORCH})(?:::|\.)(\w+)|(\w+)\.([a-z_]\w*)\.(?:default|Tensor)$", name):
        return "::".join(filter(None, match.groups()))
    if re.search(r"^onnx::|\..*:", name):
        name = re.sub(":+", ".", name)
    return re.sub(r"^(ai\.)?onnx\.(?=\w+$)", "", name)


def causes(names: Iterable[str]) -> list[str]:
    """Each op once, without the names that only follow from another op's failure."""
    return [op for op in dict.fromkeys(map(canonical, names)) if op and not FOLLOW_ON.fullmatch(op)]


def torch_calls(text: str) -> list[str]:
    """`torch.linalg.det` is `aten::linalg_det`."""
    calls = [call for call in TORCH_CALL.findall(text) if not cue("torch_other").fullmatch(call[1])]
    return [f"aten::{'_'.join(filter(None, call))}" for call in calls]


def framework_of(name: str) -> str | None:
    """The framework that this spelling belongs to, if it says."""
    if name.startswith("tf."):
        return "tensorflow"
    op = canonical(name)
    return "pytorch" if "::" in op else "onnx" if "." in op or op != name else None
