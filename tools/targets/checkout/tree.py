"""A checkout's files as text, with edits that are not on disk yet."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path, PurePosixPath

Edits = Mapping[str, str]  # the whole new text of each file, by its path from the root

BOM = "\N{ZERO WIDTH NO-BREAK SPACE}"
_QUOTED = r'"(?:\\.|[^"\\\n])*"'
C_STRING = rf"""\bR"(?P<mark>[^()\s]{{0,16}})\(.*?\)(?P=mark)"|{_QUOTED}|'(?:\\.[^'\n]{{0,8}}|[^'\\\n])'"""
_C = re.compile(rf"{C_STRING}|(?P<comment>//[^\n]*|/\*.*?\*/|^#\s*if 0\b.*?^#\s*(?:endif|else))", re.S | re.M)
_PYTHON = re.compile(rf"""\"\"\".*?\"\"\"|'''.*?'''|{_QUOTED}|'(?:\\.|[^'\\\n])*'|(?P<comment>#[^\n]*)""", re.S)
_CMAKE = re.compile(rf"{_QUOTED}|(?P<comment>#\[\[.*?\]\]|#[^\n]*)", re.S)
_SYNTAX = {
    **dict.fromkeys([".c", ".cc", ".cpp", ".h", ".hpp", ".inc", ".td", ".cl", ".mlir"], _C),
    **dict.fromkeys([".py", ".pyi"], _PYTHON),
    **dict.fromkeys([".cmake", ".txt"], _CMAKE),
    ".md": re.compile(r"(?P<comment><!--.*?-->)", re.S),
}


@dataclass(frozen=True)
class Tree:
    """Text always has plain newlines and no byte order mark; `encoded` gives a file's own back."""

    root: Path
    edits: Edits = field(default_factory=dict)
    hidden: Collection[str] = ()  # files on disk that this tree does not have

    def with_edits(self, edits: Edits) -> "Tree":
        return Tree(self.root, {**self.edits, **edits}, self.hidden)

    def exists(self, path: str) -> bool:
        return path in self.edits or (path not in self.hidden and (self.root / path).is_file())

    def read(self, path: str) -> str:
        """Empty for a file that does not exist."""
        return self.edits[path] if path in self.edits else plain(self._on_disk(path))

    def code(self, path: str) -> str:
        """The text with spaces in place of its comments, so that an offset in it is one in `read` too."""
        return without_comments(self.read(path), PurePosixPath(path).suffix)

    def glob(self, *patterns: str) -> list[str]:
        """`*` stays within a folder, and `**` crosses any number of them."""
        found = {path.relative_to(self.root).as_posix() for each in patterns for path in self.root.glob(each)}
        new = {path for path in self.edits for each in patterns if matches(path, each)}
        return sorted(filter(self.exists, found | new))

    def find(self, regex: str, *patterns: str) -> list[str]:
        """The files among `patterns` in which `regex` matches outside comments."""
        search = re.compile(regex, re.M).search
        return [path for path in self.glob(*patterns) if search(self.code(path))]

    def encoded(self, path: str) -> bytes:
        before, text = self._on_disk(path), self.read(path)
        if path not in self.edits:
            text = before
        else:
            text = text.replace("\n", "\r\n") if 2 * before.count("\r\n") > before.count("\n") else text
            text = BOM * before.startswith(BOM) + text
        return text.encode(errors="surrogateescape")

    def _on_disk(self, path: str) -> str:
        file = self.root / path
        return file.read_bytes().decode(errors="surrogateescape") if path not in self.hidden and file.is_file() else ""


def plain(text: str) -> str:
    return text.removeprefix(BOM).replace("\r\n", "\n")


def matches(path: str, pattern: str) -> bool:
    def match(names: list[str], globs: list[str]) -> bool:
        if not globs or not names:
            return not globs and not names
        if globs[0] == "**":
            return match(names, globs[1:]) or match(names[1:], globs) or len(globs) == 1
        return fnmatchcase(names[0], globs[0]) and match(names[1:], globs[1:])

    return match(path.split("/"), pattern.split("/"))


@lru_cache(maxsize=2048)
def without_comments(text: str, suffix: str) -> str:
    syntax = _SYNTAX.get(suffix)
    return syntax.sub(lambda found: blank(found[0]) if found["comment"] else found[0], text) if syntax else text


def blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))
