"""Ops that a model enabled once, kept so that nobody needs a model for them again. The gate checks each on every use.

An entry is a folder, FRAMEWORK/OP, with its origin.json and either a definition or the files of its stages.
"""

import os
import shutil
from pathlib import Path

from platformdirs import user_data_path

from ..report import Origin
from ..spec import OpSpec
from ..targets.target import Parts

DEFINITION, ORIGIN = "definition.onnxtxt", "origin.json"


def folders() -> list[Path]:
    """The user's own catalog comes before the one that ships."""
    own = os.environ.get("OPWRIGHT_CATALOG") or user_data_path("opwright") / "catalog"
    return [Path(own).expanduser(), Path(__file__).parent]


def ops(framework: str) -> list[str]:
    found = (path.parent.name for folder in folders() for path in folder.glob(f"{framework}/*/{ORIGIN}"))
    return sorted({name.replace("--", "::") for name in found})


def entry(spec: OpSpec) -> Parts:
    """The op's files, or none."""
    found = (folder / _place(spec) for folder in folders() if spec.standard)
    files = next((sorted(each.glob("*.*")) for each in found if (each / ORIGIN).exists()), [])
    return {path.name: path.read_text(encoding="utf-8-sig") for path in files}


def add(spec: OpSpec, files: Parts, origin: Origin) -> Path:
    folder = folders()[0] / _place(spec)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, text in {**files, ORIGIN: origin.model_dump_json(indent=2) + "\n"}.items():  # the origin marks it whole
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def _place(spec: OpSpec) -> Path:
    return Path(spec.framework, spec.op.replace("::", "--"))  # not every file system takes a colon
