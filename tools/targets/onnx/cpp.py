"""As much of C++ as it takes to find and move ONNX's schemas and their helpers."""

import re
from functools import lru_cache
from typing import NamedTuple

from ..checkout.tree import C_STRING, blank, without_comments

_STRING = re.compile(C_STRING, re.S)
_NAMESPACE = re.compile(r"\s*namespace\b[\w:\s]*")


class Item(NamedTuple):
    """A declaration outside any function or class. Its span takes in the comment above it."""

    name: str
    start: int
    end: int
    words: frozenset[str]  # the identifiers in it


@lru_cache(maxsize=256)
def masked(text: str) -> str:
    """With spaces in place of comments, preprocessor lines and the insides of strings."""
    code = _STRING.sub(lambda found: f'"{blank(found[0][1:-1])}"', without_comments(text, ".cc"))
    return re.sub(r"(?m)^[ \t]*#(?:.*\\\n)*.*", lambda found: blank(found[0]), code)


def closing(text: str, opening: int) -> int:
    """Where the bracket at `opening` closes, or the end of the text."""
    depth = 0
    for found in re.compile(r"[(){}]").finditer(masked(text), opening):
        depth += 1 if found[0] in "({" else -1
        if not depth:
            return found.start()
    return len(text)


@lru_cache(maxsize=256)
def items(text: str) -> list[Item]:
    code, found, start, at = masked(text), [], 0, 0
    while mark := re.compile(r"[(){};]").search(code, at):
        at = mark.end()
        if mark[0] in ")}" or (mark[0] == "{" and _NAMESPACE.fullmatch(code, start, mark.start())):
            start = at
            continue
        if mark[0] != ";":
            at = closing(text, mark.start()) + 1
            if mark[0] == "(" or re.compile(r"\s*[;(),]").match(code, at):
                continue
        first = start + len(code[start:at]) - len(code[start:at].lstrip())
        head = re.sub(r"<[^;={}]*?>+", " ", code[first:at])  # template arguments may hold brackets
        name = re.search(r"(\w+)\s*[(=\[{;]", head)
        comment = re.search(r"(?m)(?:^[ \t]*//.*\n)*[ \t]*\Z", text[start:first])
        words = frozenset(re.findall(r"[A-Za-z_]\w*", code[first:at]))
        found.append(Item(name[1] if name else "", start + comment.start() if comment else first, at, words))
        start = at
    return found


def used_by(users: list[Item], among: list[Item]) -> list[Item]:
    """What `users` need, directly or not, in the order of the file."""
    needed: set[Item] = set()
    while more := {item for item in among if any(item.name in user.words for user in [*users, *needed])} - needed:
        needed |= more
    return sorted(needed, key=lambda item: item.start)


def without(text: str, gone: list[Item]) -> str:
    for item in sorted(gone, key=lambda item: -item.start):
        text = text[: item.start] + text[item.end :].lstrip("\n")
    return text


def in_namespace(text: str, addition: str) -> str:
    """`addition` at the end of the file's last namespace."""
    end = masked(text).rindex("}")
    return f"{text[:end].rstrip()}\n\n{addition.strip()}\n\n{text[end:]}"


def with_include(text: str, header: str) -> str:
    """`header` has its quotes or angle brackets, and joins the others of its kind in their order."""
    line = f"#include {header}\n"
    every = list(re.finditer(r"(?m)^#include (\S+).*\n", text))
    if any(found[1] == header for found in every):
        return text
    alike = [found for found in every if found[1][0] == header[0]] or every
    at = next((found.start() for found in alike if found[1] > header), alike[-1].end() if alike else 0)
    return text[:at] + line + text[at:]
