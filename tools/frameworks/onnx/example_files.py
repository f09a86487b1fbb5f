"""Read an op's example file, and draw uses of the op from it. examples/README.md describes the format."""

import configparser
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import jinja2.meta
import numpy as np

from .draws import Draws, put

FOLDER = Path(__file__).with_name("examples")
HELPERS = [name for name in vars(Draws) if not name.startswith("_")]
_expressions = jinja2.Environment(undefined=jinja2.StrictUndefined)
_expressions.globals.update(np=np, put=put, nan=np.nan, inf=np.inf)

Lines = Mapping[str, str]


def sections(op: str, folder: Path = FOLDER) -> dict[str, Lines]:
    """Empty for an op that has no file."""
    parser = _parsed(op, folder)
    return {name: dict(parser[name]) for name in parser.sections()}


def _parsed(op: str, folder: Path) -> configparser.ConfigParser:
    parser = configparser.ConfigParser(interpolation=None, delimiters=["="], default_section="all")
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    parser.read(folder / f"{op}.ini", "utf-8-sig")
    if like := parser.defaults().get("like"):
        parser = _parsed(like, folder)
        parser.read(folder / f"{op}.ini", "utf-8-sig")
    return parser


@cache
def compiled(expression: str) -> tuple[Callable[..., Any], set[str]]:
    """The expression as a function, and the names that it reads."""
    names = jinja2.meta.find_undeclared_variables(_expressions.parse(f"{{{{ {expression} }}}}"))
    return _expressions.compile_expression(expression, undefined_to_none=False), names


@dataclass
class Drawing:
    """One feed of one case. Each line has its own random stream, so the order of lines does not matter."""

    lines: Lines
    seed: int
    case: int = 0
    attempt: int = 0
    feed: int = 0
    resized: bool = False
    known: dict[str, Any] = field(default_factory=dict)

    def get(self, name: str, default: Any = None) -> Any:
        if name not in self.known and name in self.lines:
            function, names = compiled(self.lines[name])
            draws = self.draws(name)
            self.known[name] = function({n: getattr(draws, n) if n in HELPERS else self.get(n) for n in names})
        return self.known.get(name, default)

    def draws(self, name: str) -> Draws:
        return Draws([self.seed, zlib.crc32(name.encode())], self.case, self.attempt, self.feed, self.resized)
