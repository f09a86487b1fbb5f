"""Adding a line to a list in someone else's file: includes, tables, registrations, CMake's sources."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from ...drafts.table import NoDraft
from .tree import Edits, Tree

Span = tuple[int, int]


def places(tree: Tree, word: str, regex: str, *patterns: str) -> list[str]:
    """A file's path for each match outside comments. Blanking those is slow, so only files with `word` are read."""
    files = (path for path in tree.glob(*patterns) if word in tree.read(path))
    return [path for path in files for _ in re.finditer(regex, tree.code(path), re.M)]


def span(tree: Tree, path: str, regex: str) -> Span:
    if not (found := re.search(regex, tree.code(path), re.M | re.S)):
        raise NoDraft(f"{path} is not laid out as the drafts expect")
    return found.span()


def inserted(
    tree: Tree, path: str, entry: str, key: str, text: str, within: Span | None = None, cased: bool = False
) -> Edits:
    """`text` on lines of its own, after the entry that sorts just before `key`. `entry` has a group named `key`."""
    code, source = tree.code(path), tree.read(path)
    found = list(re.compile(entry, re.M).finditer(code, *(within or ())))
    depths = [_conditions(code, each.start()) for each in found]
    entries = [each for each, depth in zip(found, depths, strict=True) if depth == min(depths)]
    if not entries:
        raise NoDraft(f"{path} has no list in the form that the drafts expect")

    def order(each: re.Match[str]) -> list[object]:
        return _natural(each["key"], cased)

    before = [each for each in entries if order(each) <= _natural(key, cased)]
    neighbour = max(reversed(before), key=order) if before else min(entries, key=order)
    start = source.rfind("\n", 0, neighbour.start()) + 1
    line = source[start:]
    source += "" if source.endswith("\n") else "\n"
    at = source.index("\n", neighbour.end() - 1) + 1 if before else start
    indented = textwrap.indent(text, line[: len(line) - len(line.lstrip(" \t"))])
    return {path: f"{source[:at]}{indented}\n{source[at:]}"}


def included(tree: Tree, path: str, header: str) -> Edits:
    """An include, beside those from the same top folder."""
    if f'#include "{header}"' in tree.code(path):
        return {}
    beside = f'^#include "(?P<key>{re.escape(header.partition("/")[0])}/[^"]+)"'
    entry = beside if re.search(beside, tree.code(path), re.M) else r'^#include ["<](?P<key>[^">]+)[">]'
    return inserted(tree, path, entry, header, f'#include "{header}"')


def spliced(tree: Tree, path: str, at: Span, text: str) -> Edits:
    return {path: tree.read(path)[: at[0]] + text + tree.read(path)[at[1] :]}


def appended(tree: Tree, path: str, text: str, gap: int = 1) -> Edits:
    if not tree.exists(path):
        raise NoDraft(f"the tree has no {path}")
    return {path: tree.read(path).rstrip("\n") + "\n" * (gap + 1) + text.strip("\n") + "\n"}


def unlisted(tree: Tree, files: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each file that no CMake list names although one names its neighbours, with that list. Other folders are globs."""
    for file in files:
        lists = list(_source_lists(tree, file))
        if lists and not any(PurePosixPath(file).name in names for *_, names in lists):
            yield file, max(lists, key=lambda each: len(each[-1]))[0]


def listed(tree: Tree, file: str) -> Edits:
    path, entry, within, _ = max(_source_lists(tree, file), key=lambda each: len(each[-1]))
    neighbour = re.compile(entry, re.M).search(tree.code(path), *within)
    assert neighbour
    name = PurePosixPath(file).name
    any_kind = re.sub(r"\(\?P<key>.*?\)\"\?", lambda _: r'(?P<key>[\w.-]+)"?', entry)
    return inserted(tree, path, any_kind, name, neighbour[0].strip().replace(neighbour["key"], name), within)


def _source_lists(tree: Tree, file: str) -> Iterator[tuple[str, str, Span, list[str]]]:
    """The commands that list files of the same folder and kind, with their pattern, place and names."""
    new = PurePosixPath(file)
    kind = r"\.cl" if new.suffix == ".cl" else r"\.(?:h|hpp)" if new.suffix in (".h", ".hpp") else re.escape(new.suffix)
    neighbours = {PurePosixPath(each).name for each in tree.glob(f"{new.parent}/*{new.suffix}")} - {new.name}
    for folder in new.parents:
        prefix = "".join(f"{re.escape(part)}/" for part in new.parent.relative_to(folder).parts)
        entry = rf'^[ \t]*"?(?:\$\{{CMAKE_CURRENT_\w+_DIR\}}/)?{prefix}(?P<key>[\w.-]+{kind})"?[ \t]*(?:$|(?=\)))'
        for path in tree.glob(str(folder / "*.cmake"), str(folder / "CMakeLists.txt")):
            for command in re.finditer(r"\([^()]*\)", tree.code(path)):
                names = [each["key"] for each in re.finditer(entry, command[0], re.M)]
                # A list with few of the folder's files excludes them, or sets their flags.
                if names and (path.endswith(".cmake") or 2 * len(neighbours & set(names)) >= len(neighbours)):
                    yield path, entry.replace(r"(?:$|(?=\)))", "$"), command.span(), names


def _conditions(code: str, at: int) -> int:
    """How many #if blocks hold this place. An entry that lies deeper than its list is for some platforms only."""
    return sum(-1 if word == "endif" else 1 for word in re.findall(r"^#\s*(if|endif)", code[:at], re.M))


def _natural(key: str, cased: bool) -> list[object]:
    parts = re.split(r"(\d+)", key if cased else key.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
