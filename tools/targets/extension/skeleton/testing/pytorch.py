"""A PyTorch model as text: one call of an op, how to capture it, and example inputs."""

import json
import logging
import math
import warnings
from functools import cache
from importlib import import_module
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

NOT_CAPTURED = "PyTorch cannot capture this call"


class Call(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, expression: str) -> None:
        """`expression` names its tensors x[0], x[1] and so on."""
        super().__init__()
        self.code = compile(expression, "<call>", "eval")
        if "op_info" in self.code.co_names:
            op_info("abs")  # its import must not be captured

    def forward(self, *x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        names = {"torch": torch, "aten": torch.ops.aten, "inf": math.inf, "nan": math.nan, "x": x}
        names["op_info"] = op_info
        return tuple(each for each in tree_leaves(eval(self.code, names)) if each is not None)


def convert(converter: Any, payload: bytes) -> Any:
    described = json.loads(payload)
    feeds = [tuple(map(tensor, feed)) for feed in described["feeds"]]
    try:
        captured = capture(Call(described["call"]), described["capture"], feeds)
    except Exception as error:
        raise RuntimeError(f"{NOT_CAPTURED}: {error}") from None
    if described["capture"] == "traced":
        return converter.convert_model(captured, example_input=feeds[0])
    model = converter.convert_model(captured)
    if len(model.inputs) == len(feeds[0]):
        return model
    # OpenVINO drops an exported program's unused inputs, and the tests feed them all.
    used = {name: port.get_node() for port in model.inputs for name in port.get_names()}
    inputs = [used.get(f"x_{index}") or _unused(each) for index, each in enumerate(feeds[0])]
    return import_module("openvino").Model(model.get_results(), inputs)


def _unused(example: torch.Tensor) -> Any:
    ov, types = import_module("openvino"), import_module("openvino.frontend.pytorch.utils").pt_to_ov_type_map
    return ov.op.Parameter(types[str(example.dtype)], ov.PartialShape([-1] * example.ndim))


def capture(call: Call, how: str, feeds: list[tuple[torch.Tensor, ...]]) -> Any:
    """A second feed has other sizes, which the captured model must take too."""
    if how == "traced":
        return torch.jit.trace(call, feeds[0], check_trace=False)
    free = tuple(dict.fromkeys(range(each.ndim), torch.export.Dim.AUTO) for each in feeds[0])
    program = torch.export.export(call, feeds[0], dynamic_shapes={"x": free} if feeds[1:] else None)
    for other in feeds[1:]:
        program.module()(*other)
    return program


def tensor(stored: dict[str, Any]) -> torch.Tensor:
    """With no values, any will do."""
    values = stored.get("values") or [1] * math.prod(stored["shape"])
    return torch.tensor(values, dtype=getattr(torch, stored["type"])).reshape(stored["shape"])


def op_info(name: str) -> Any:
    from torch.testing._internal.common_methods_invocations import op_db

    return next(info for info in op_db if info.full_name == name)


@cache
def warm_up() -> None:
    """The first export and the first expansion import for seconds. Nothing here starts a thread."""
    warnings.simplefilter("ignore")
    logging.getLogger("torch._export").setLevel(logging.ERROR)
    torch.set_num_threads(1)  # OpenMP's threads do not survive a fork
    import_module("openvino.frontend.pytorch.fx_decoder")
    import_module("openvino.frontend.pytorch.ts_decoder")
    for how in ("traced", "exported"):
        capture(Call("x[0] * 2"), how, [(torch.ones(2),), (torch.ones(3),)])
    (torch.ones(2, device="meta") * 2).sum()
    import_module("openvino.frontend").FrontEndManager().load_by_framework("pytorch")
