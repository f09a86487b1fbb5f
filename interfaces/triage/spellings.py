"""The forms of an op's name that need no list of ops to be recognised in prose or in a script."""

import re

from ...tools.models.messages import TORCH_SPACES
from .cues import cue

# Names that say which framework they are from.
QUALIFIED = re.compile(
    rf"(?<![\w./])(?:(?:torch\.ops\.)?(?:{TORCH_SPACES}::\w+(?:\.\w+)?|(?:aten|prims)\.\w+(?:\.\w+)?"
    r"|torchvision\.\w+\.default)"
    r"|(?:onnx::|(?:ai\.onnx|com\.microsoft|org\.\w+)(?:\.[a-z]\w*){0,3}(?:\.|::?))[A-Z]\w*|tf\.raw_ops\.\w+)"
)
TORCH_CALL = re.compile(
    r"(?<![\w./])(?:torch\.(?:nn\.functional\.|Tensor\.|(linalg|special|fft)\.)?|F\.)(\w+)(?!\.?\w)"
)


def torch_calls(text: str) -> list[str]:
    """`torch.linalg.det` is `aten::linalg_det`."""
    calls = [call for call in TORCH_CALL.findall(text) if not cue("torch_other").fullmatch(call[1])]
    return [f"aten::{'_'.join(filter(None, call))}" for call in calls]
