"""The op spec: the one description of an op that every stage works from."""

import itertools
import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints

# These names become C++ identifiers, folders and XML, so nothing else is let in.
Identifier = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", max_length=80)]
Domain = Annotated[str, StringConstraints(pattern=r"^([A-Za-z0-9_][A-Za-z0-9_.-]*)?$", max_length=120)]

FLOATS = ("float32", "float16", "bfloat16", "float64")
DECOMPOSITION = "definition.py"  # what a PyTorch op's expansion uses, in place of PyTorch's own decomposition


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants")


class Port(Frozen):
    name: str
    type: str = "T"  # a key of OpSpec.types
    optional: bool = False
    variadic: bool = False


class Attribute(Frozen):
    name: Identifier
    type: str  # ONNX's word for it: float, int, string, ints, tensor, ...
    default: Any = None
    required: bool = False
    choices: tuple[Any, ...] = ()  # every value, for an attribute that has only a few
    doc: str = ""

    @property
    def stand_in(self) -> float:
        """A number to try the op with. It is not 0 or 1, which could hide the attribute's effect."""
        return 1.5 if self.type == "float" else 2


class OpSpec(Frozen):
    name: Identifier
    domain: Domain = ""
    framework: str = "onnx"
    version: int = 1
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    attributes: tuple[Attribute, ...] = ()
    types: dict[str, tuple[str, ...]]  # type variable -> NumPy's names for the types that it may take
    registration: tuple[str, ...] = ()  # what the framework's macro for translators needs to know, as C++
    doc: str = ""
    standard: bool = True  # the framework knows the op; otherwise the user's definition is the reference
    elementwise: bool = False
    broadcasts: bool = False
    definition: str | None = None  # an ONNX function, in ONNX's text syntax
    definition_source: Literal["schema", "decomposition", "user", "catalog", "model"] | None = None
    reference: str | None = None  # the user's Python function, which takes the definition's place as the reference
    shares: str | None = None  # the op that holds its translation and its kernels, if that is another

    @property
    def op(self) -> str:
        """The op as people spell it: `Det`, `ai.onnx.ml.Scaler`, `aten::lgamma`."""
        return f"{self.domain}{'::' if self.framework == 'pytorch' else '.'}{self.name}" if self.domain else self.name

    @property
    def slug(self) -> str:
        return slug(self.op)

    @property
    def type_name(self) -> str:
        """The custom op's class. Plugins find ops by name alone, so it must differ from every stock op's."""
        words = re.findall(r"[A-Za-z0-9]+", self.shares or self.op)
        return "Ext" + "".join(word[0].upper() + word[1:] for word in words)

    @property
    def main_type(self) -> str:
        """The type variable that the op is generic over: the first that allows a float, or else just the first."""
        used = [port.type for port in self.inputs + self.outputs]
        return next((name for name in used if set(self.types[name]) & set(FLOATS)), used[0])

    @property
    def numbers(self) -> list[Attribute]:
        """The attributes that may hold any number."""
        return [a for a in self.attributes if a.type in ("float", "int") and not a.choices]

    @property
    def defaults(self) -> dict[str, Any]:
        return {a.name: a.default for a in self.attributes if a.default is not None}

    def variants(self) -> list[dict[str, Any]]:
        """Every combination of the attributes that have only a few values, the defaults first."""
        few = [a for a in self.attributes if a.choices]
        values = [sorted(a.choices, key=lambda value: value != a.default) for a in few]
        return [dict(zip((a.name for a in few), chosen, strict=True)) for chosen in itertools.product(*values)]

    def pinnings(self) -> list[dict[str, Any]]:
        """Ways to pin number attributes at values where OpenVINO simplifies the graph, such as a factor of 1."""
        usual = [(a.name, a.default) for a in self.numbers if a.default is not None]
        sizes = sorted({0, 1, 2, len(usual) - 1, len(usual)} - {-1})
        pinned = [dict(chosen) for size in sizes for chosen in itertools.combinations(usual, size)]
        ones = [{a.name: 1.0 if a.type == "float" else 1} for a in self.numbers if a.default != 1]
        return sorted(pinned + ones, key=len)


def slug(op: str) -> str:
    """The name of an op's folder."""
    return re.sub(r"\W", "_", op, flags=re.ASCII).lower()
