"""The ways to take a model to OpenVINO."""

from typing import NamedTuple

from ..errors import RequestError
from .routing import Kind, Profile

LARGE = 7_000_000_000  # parameters, above which int4 is tried too


class Strategy(NamedTuple):
    name: str
    framework: str | None  # of the frontend that reads the result
    exporter: str = "the exporter"
    weights: str | None = None  # optimum-intel's --weight-format
    most_error: float | None = None  # compressed weights are judged by the norm of each output's error


STRATEGIES = {
    each.name: each
    for each in (
        Strategy("optimum-fp16", "pytorch", "optimum-intel", "fp16", 0.01),
        Strategy("optimum-int8", "pytorch", "optimum-intel", "int8", 0.1),
        Strategy("optimum-int4", "pytorch", "optimum-intel", "int4", 0.3),
        Strategy("trace", "pytorch", "torch.jit"),
        Strategy("export", "pytorch", "torch.export"),
        Strategy("export-decomposed", "pytorch", "torch.export"),
        Strategy("onnx", "onnx", "torch.onnx"),
        Strategy("tensorflow", "tensorflow"),
        Strategy("ir", None),
    )
}
MODULE = ("trace", "export", "export-decomposed", "onnx")
BY_KIND: dict[Kind, tuple[str, ...]] = {
    "transformers": ("optimum-fp16", "optimum-int8", "optimum-int4", *MODULE),
    "pickle": MODULE,
    "exported": ("export", "export-decomposed", "trace", "onnx"),
    "torchscript": ("trace", "onnx"),
    "onnx": ("onnx",),
    "saved-model": ("tensorflow",),
    "ir": ("ir",),
    "log": (),
}


def plan(profile: Profile, asked: str | None = None) -> list[Strategy]:
    """`asked` is a list with commas."""
    possible = BY_KIND[profile.kind]
    if asked is None:
        large = (profile.parameters or 0) > LARGE
        return [STRATEGIES[name] for name in possible if large or STRATEGIES[name].weights != "int4"]
    names = list(dict.fromkeys(asked.lower().replace(",", " ").split()))
    if not names or set(names) - set(possible):
        raise RequestError(
            f"'{asked}' is no list of strategies for this model. It has: {', '.join(possible) or 'none'}."
        )
    return [STRATEGIES[name] for name in names]


def with_a_workspace(strategies: list[Strategy]) -> list[Strategy]:
    """optimum-intel calls OpenVINO itself, so a workspace's ops do not reach it."""
    return [strategy for strategy in strategies if not strategy.weights]


def usual(profile: Profile) -> str | None:
    """The strategy that convert_model takes by itself."""
    return next((strategy.name for strategy in with_a_workspace(plan(profile))), None)
