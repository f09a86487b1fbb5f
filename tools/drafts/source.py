"""Names, literals and templates for generated C++ and OpenCL. Nobody's text reaches a source file but through here."""

import json
import math
import re
import subprocess
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from clang_format import get_executable  # type: ignore[import-untyped]

from ..spec import OpSpec

STYLE = (
    "{BasedOnStyle: Google, IndentWidth: 4, ColumnLimit: 120, AccessModifierOffset: -4, BinPackArguments: false,"
    " BinPackParameters: false, AllowShortFunctionsOnASingleLine: Empty, DerivePointerAlignment: false,"
    " SortIncludes: Never}"
)
CPP_TYPES = {"float": "float", "int": "int64_t", "string": "std::string"}
ELEMENT_TYPES = {"bool": "boolean", "object": "string", "bfloat16": "bf16"}
RESERVED = frozenset(Path(__file__).with_name("reserved.txt").read_text().split())
VECTOR_TYPE = re.compile(
    r"(u?(char|short|int|long)|half|float|double|bool)\d+(x\d+)?|\w+_t|(as|convert|get|cl|m)_\w+|v\d+"
)


class Names:
    """Hands out variable names that are close to the ones asked for, legal in both languages, and distinct."""

    def __init__(self, taken: frozenset[str] = frozenset()) -> None:
        self.taken = set(taken)

    def new(self, wish: str) -> str:
        words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", re.sub(r"__\d+", "", wish))
        base = "_".join(re.findall(r"[a-z0-9]+", words.lower()))[:40].rstrip("_") or "value"
        if base[0].isdigit() or re.match(r"(as|convert|get|cl|m)_", base):
            base = f"value_{base}"
        if base in RESERVED or VECTOR_TYPE.fullmatch(base):
            base += "_value"
        name, number = base, 1
        while name in self.taken:
            number += 1
            name = f"{base}_{number}"
        self.taken.add(name)
        return name


def literal(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return json.dumps(value)
    if isinstance(value, int):
        return str(value)
    with np.errstate(over="ignore"):
        number = np.float32(value)
    if not math.isfinite(number):
        return "NAN" if math.isnan(number) else "INFINITY" if number > 0 else "-INFINITY"
    return f"{number!s}f"


def operand(text: str) -> str:
    """A name or a literal, safe beside any operator."""
    return f"({text})" if text.startswith("-") else text


def element_type(name: str) -> str:
    return "ov::element::" + ELEMENT_TYPES.get(name, re.sub(r"^([fiu])[a-z]+", r"\1", name))


def comment(spec: OpSpec) -> str:
    """The first sentence of the op's prose, on one line that nothing can break out of."""
    sentence = re.split(r"(?<=\.)\s", " ".join(spec.doc.split()))[0]
    return re.sub(r"\\|\?\?", "", "".join(filter(str.isprintable, sentence)))[:220] or f"The op {spec.op}."


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    undefined=jinja2.StrictUndefined,
)
_templates.filters |= {"literal": literal, "element_type": element_type, "comment": comment}


def render(name: str, template: str | None = None, /, **context: Any) -> dict[str, str]:
    """The file `name`, formatted, from the template of that name or else from `template`."""
    text = _templates.get_template(f"{template or name}.j2").render(**context)
    return {name: text if name.endswith(".xml") else formatted(text)}


def formatted(text: str) -> str:
    command = [get_executable("clang-format"), f"--style={STYLE}", "--assume-filename=source.cpp"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
