"""Where things lie in an extension workspace, and the files that every workspace starts with."""

import itertools
import json
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path, PurePosixPath

import pydantic

from ...errors import RequestError
from ...report import Origin, Route, Stage, State
from ...workspace.build import Tree, needed

FORMAT = 2
SKELETON = Path(__file__).with_name("skeleton")
LIBRARY, VERSION_STAMP = "build/libopwright_ops.so", "build/openvino_version"
STAGE_FILES: dict[Stage, tuple[str, ...]] = {
    "core": ("op.hpp", "op.cpp"),
    "frontend": ("translator.cpp",),
    "cpu": ("cpu.cpp",),
    "gpu": ("gpu.cl", "gpu.xml"),
    "fusion": ("fusion.cpp",),
}
SOURCE_SUFFIXES = (".cpp", ".hpp", ".h", ".cl", ".xml", ".json", ".py", ".onnxtxt", ".txt")


class Fusion(pydantic.BaseModel):
    type: str
    nodes: int
    faster: bool


class Entry(pydantic.BaseModel):
    folder: str
    state: State
    route: Route | None
    authors: dict[Stage, str]
    fusion: Fusion | None = None
    origin: Origin | None = None


class Manifest(pydantic.BaseModel):
    format: int = FORMAT
    ops: dict[str, Entry] = {}
    rewrites: list[str] = []  # of rewrites.py: those that measured faster in a model
    shared: dict[str, str] = {}  # git's blob id of each shared file as opwright wrote it; format 1 has none

    @classmethod
    def read(cls, root: Path) -> "Manifest":
        path = root / "manifest.json"
        if not path.exists():
            return cls()
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] > FORMAT:
                raise RequestError(f"{root} was written by a newer opwright (format {stored['format']}). Upgrade it.")
            return cls.model_validate(stored)
        except (ValueError, KeyError, TypeError) as error:
            raise RequestError(f"{path} is not an opwright manifest: {str(error).splitlines()[0]}") from error

    def text(self) -> str:
        ordered = self.model_copy(update={"ops": dict(sorted(self.ops.items()))})
        return ordered.model_dump_json(indent=2, exclude_none=False) + "\n"


@cache
def skeleton() -> Tree:
    # Packaging tools drop dot files, so .gitignore is shipped under another name.
    files = (path for path in sorted(SKELETON.rglob("*")) if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(SKELETON).as_posix().replace("gitignore", ".gitignore"): text_of(path) for path in files}


def read_folder(folder: Path) -> dict[str, str]:
    return {path.name: text_of(path) for path in sorted(folder.glob("[!.]*")) if path.suffix in SOURCE_SUFFIXES}


def under(folder: str, files: Mapping[str, str]) -> dict[str, str]:
    return {f"{folder}/{name}": text for name, text in files.items()}


def sources(tree: Tree) -> Iterator[str]:
    return iter(needed(tree, (path for path in sorted(tree) if path.endswith(".cpp"))))


def gpu_config(tree: Tree) -> str:
    """The GPU plugin takes one file, with a CustomLayer element for each op."""
    return "".join(text.rstrip() + "\n" for path, text in sorted(tree.items()) if PurePosixPath(path).name == "gpu.xml")


def text_of(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def keep_copy(path: Path) -> Path:
    copies = (path.with_name(f"{path.name}{number or ''}.orig") for number in itertools.count())
    kept = next(copy for copy in copies if not copy.exists())
    kept.write_bytes(path.read_bytes())
    return kept
