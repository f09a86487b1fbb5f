"""One description of each part of an op, from which come its status, its structural check and its draft."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from pathlib import PurePosixPath

from ...drafts.table import NoDraft
from ...report import Stage
from . import lists
from .project import PLACEHOLDER, Step, no_draft
from .tree import Edits, Tree

SOURCES = (".cpp", ".hpp", ".h", ".cl")


@dataclass(frozen=True)
class Part:
    name: str
    wanted: str  # what is missing while `find` finds nothing
    find: Callable[[Tree], list[str]]  # a file's path for each occurrence
    add: Callable[[Tree], Edits] = no_draft
    _: KW_ONLY
    once: bool = False  # a registration or a definition, which the branch must not repeat
    applies: Callable[[Tree], bool] = lambda _: True  # this tree has the idiom, and this op calls for it

    def is_in(self, tree: Tree) -> bool:
        found = self.find(tree)
        return bool(found) and not (self.once and any(PLACEHOLDER in tree.code(path) for path in found))

    def fault(self, tree: Tree, base: Tree) -> str | None:
        if not self.applies(tree):
            return None
        found = self.find(tree)
        if not self.is_in(tree):
            return f"{found[0]} holds only a placeholder." if found else f"Missing: {self.wanted}."
        if self.once and len(found) > 1 and len(found) > len(self.find(base)):
            return f"{len(found)} times, in {' and '.join(sorted(set(found)))}: {self.wanted}."
        return None


@dataclass(frozen=True)
class Parts:
    """Those of one step. Each is asked for anew, since a part can depend on the ones before it."""

    op: str
    of: Callable[[Tree], list[Part]]
    folders: tuple[str, ...]  # patterns of the step's files

    def step(
        self,
        name: str,
        stage: Stage,
        subject: str,
        base: Tree,
        more_faults: Callable[[Tree], Iterable[str]] = lambda _: (),
        placeholder: Callable[[Tree], Edits] = no_draft,
    ) -> Step:
        return Step(
            name,
            stage,
            subject,
            faults=lambda tree: [*self.faults(tree, base), *more_faults(tree)],
            draft=lambda tree: self.draft(tree, base),
            placeholder=lambda tree: self._with_lists(tree, base, placeholder(tree)),
            writable=self.folders,
        )

    def status(self, tree: Tree) -> dict[str, bool]:
        return {part.name: part.is_in(tree) for part in self.of(tree)}

    def sources(self, tree: Tree, base: Tree) -> list[str]:
        """Those that are named after the op, and any that the branch has added."""
        found = {path for part in self.of(tree) for path in part.find(tree)}
        found = {path for path in found if _letters(self.op) in _letters(PurePosixPath(path).stem)}
        new = {path for path in tree.glob(*self.folders) if not base.exists(path)}
        return sorted(path for path in found | new if path.endswith(SOURCES))

    def faults(self, tree: Tree, base: Tree) -> list[str]:
        missing = [fault for part in self.of(tree) if (fault := part.fault(tree, base))]
        sources = self.sources(tree, base)
        missing += [f"{file} is not listed in {path}." for file, path in lists.unlisted(tree, sources)]
        return missing + list(self._lost_headers(tree, [path for path in sources if not base.exists(path)], sources))

    def _lost_headers(self, tree: Tree, new: list[str], known: list[str]) -> Iterator[str]:
        """Those named after the op. No compiler would tell, where a source needs headers that only a build has."""
        for source in new:
            for header in re.findall(r'^#include "([\w/]+\.h(?:pp)?)"', tree.code(source), re.M):
                name, ending = PurePosixPath(header).name, f"/{header}"
                if not _letters(name).startswith(_letters(self.op)) or any(path.endswith(ending) for path in known):
                    continue
                # OpenVINO's own headers may be the wheel's, and have checks of their own.
                if not header.startswith("openvino/") and not tree.glob(f"src/**/{header.removeprefix('src/')}"):
                    yield f"{source} includes {header}, which does not exist."

    def draft(self, tree: Tree, base: Tree) -> Edits:
        """Every missing part that has a draft. Nothing is registered or tested until the first part exists."""
        edits: dict[str, str] = {}
        cause = NoDraft("the drafts add parts, and repair none")
        for index, part in enumerate(self.of(tree)):
            now = tree.with_edits(edits)
            if part.applies(now) and not part.is_in(now):
                try:
                    edits |= part.add(now)
                except NoDraft as error:
                    if not index:
                        raise
                    cause = error
        edits = dict(self._with_lists(tree, base, edits))
        if not edits:
            raise cause
        return edits

    def _with_lists(self, tree: Tree, base: Tree, edits: Edits) -> Edits:
        """`edits`, and a line in a source list for each file that needs one."""
        for file, _ in lists.unlisted(tree.with_edits(edits), self.sources(tree.with_edits(edits), base)):
            edits = {**edits, **lists.listed(tree.with_edits(edits), file)}
        return edits


def _letters(name: str) -> str:
    return name.lower().replace("_", "")


def in_turn(tree: Tree, *changes: Callable[[Tree], Edits]) -> Edits:
    """Each change sees the ones before it."""
    edits: dict[str, str] = {}
    for change in changes:
        edits |= change(tree.with_edits(edits))
    return edits


def added_text(tree: Tree, base: Tree, paths: Iterable[str]) -> str:
    """The lines of code in these files that the branch has added."""
    lines = ((set(base.code(path).split("\n")), tree.code(path).split("\n")) for path in paths)
    return "\n".join(line for old, new in lines for line in new if line not in old)
