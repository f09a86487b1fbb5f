"""Hand tasks to a sandboxed worker, and read back what it wrote as untrusted data."""

import json
import pickle
import re
import sys
import threading
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import ml_dtypes  # noqa: F401  (teaches NumPy the name bfloat16)
import numpy as np

from ..cases import Array
from ..errors import Blocked
from ..logs import errors_in
from ..targets.extension.layout import skeleton
from ..targets.target import Package
from ..workspace import sandbox
from ..workspace.build import CORES
from .resident import Resident, write_all

SCRIPTS = [Path(__file__).with_name(f"{name}.py") for name in ("worker", "mutate", "describe", "whole")]
SCRIPTS += Path(__file__).with_name("steps").glob("[!_]*.py")
HELPERS = ("testing/", "plain_inputs.py")  # of the workspace's files, those that a job without one needs too
BFLOAT16 = np.dtype([("bfloat16", "u2")])  # as in the workspace's testing/models.py
MOST_RESULT_BYTES = 256 << 20
NOISE = re.compile(
    r"^(Exception from src/|Check '.*' failed at src/.*:$|FrontEnd API failed|Summary:|Model wasn't fully).*\n?", re.M
)
# Freed memory is overwritten, so a stale result cannot pass for a new one.
SETTINGS = {"MALLOC_PERTURB_": "165", "OPENBLAS_NUM_THREADS": "1"}
CONVERTING = ("portable", "fused", "decomposed")

_residents: list[Resident] = []
_starting = threading.Lock()


@dataclass
class Result:
    error: str | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    outputs: list[list[Array]] = field(default_factory=list)  # for each feed


class Room(NamedTuple):
    """What a job may use."""

    readable: tuple[Path, ...] = ()
    seconds: float = 120
    memory_mb: int = 4096
    harvest: Callable[[Path], None] | None = None  # given the job's folder before it goes; what lies there is untrusted


def run(
    mode: str,
    tasks: Sequence[Mapping[str, Any]],
    package: Package | None = None,
    env: Mapping[str, str] | None = None,
    room: Room = Room(),  # noqa: B008
    trusted: bool = False,
) -> list[Result]:
    """A `trusted` package holds nothing that a model writes in this run, so its job may share a resident worker."""
    if not tasks:
        return []
    scripts = {script.name: script.read_bytes() for script in SCRIPTS}
    scripts |= {path: text.encode() for path, text in skeleton().items() if path.startswith(HELPERS)}
    files = {f"workspace/{path}": content for path, content in (package or {}).items()}
    needs_torch = mode in CONVERTING and all(task["model"].startswith(b"pytorch\n") for task in tasks)
    processes = max(1, min(CORES, 4, len(tasks) // (40 if needs_torch else 8)))  # each is slow at first
    files["job.pickle"] = pickle.dumps({"mode": mode, "tasks": list(tasks), "processes": processes})
    may_share = (trusted or not package) and room == Room() and not env
    resident = _resident(scripts) if needs_torch and may_share else None
    with TemporaryDirectory(prefix="opwright-", dir=resident.folder if resident else None) as name:
        folder = Path(name)
        write_all(folder, files if resident else scripts | files)
        settings = SETTINGS | dict(env or {})
        policy = sandbox.Policy(
            folder,
            room.readable,
            room.seconds + len(tasks),
            room.memory_mb,
            settings,
            gpu=mode.startswith(("opencl", "gpu")),
        )
        command = [sys.executable, "-B", "worker.py"]
        outcome = resident.run(folder, policy.seconds) if resident else sandbox.run(command, policy)
        if room.harvest:
            room.harvest(folder)
        if not (folder / "results").exists() and not outcome.stopped:
            raise Blocked(f"The gate's worker did not start: {errors_in(outcome.output, 1000)}")
        missing = outcome.stopped or errors_in(outcome.output, 1000) or "not run, since earlier cases hung"
        steps = 2 if mode == "portable" else 1
        return [_read(folder / "results", index, steps, missing) for index in range(len(tasks))]


def _resident(scripts: Mapping[str, bytes]) -> Resident:
    with _starting:
        if not _residents or _residents[0].ending:
            _residents[:] = [Resident(scripts, SETTINGS)]
        return _residents[0]


def _read(folder: Path, index: int, steps: int, missing: str) -> Result:
    result = Result()
    for step in range(steps):
        path = folder / f"{index}-{step}.json"
        if not is_plain_file(path, folder.parent):
            return Result(missing)
        try:
            result.facts |= json.loads(path.read_bytes())
            if "error" in result.facts:
                result.error = errors_in(NOISE.sub("", str(result.facts["error"])), 2500).strip() or "it failed"
                break
            if "counts" in result.facts:
                result.outputs = _by_feed(arrays_in(path.with_suffix(".npz"), folder.parent), result.facts["counts"])
        except (ValueError, TypeError, KeyError, OSError, zipfile.BadZipFile) as error:
            return Result(f"the process left a damaged result: {error}")
    return result


def arrays_in(path: Path, sandboxed: Path) -> list[Array]:
    if not is_plain_file(path, sandboxed):
        raise ValueError("no outputs")
    with np.load(path) as stored:
        if sum(member.file_size for member in stored.zip.infolist()) > MOST_RESULT_BYTES:
            raise ValueError("the outputs are too large")
        return [stored[name] for name in stored.files]


def _by_feed(arrays: list[Array], counts: list[int]) -> list[list[Array]]:
    if len(arrays) != sum(counts):
        raise ValueError("outputs are missing")
    return [[_unpacked(arrays.pop(0)) for _ in range(count)] for count in counts]


def _unpacked(value: Array) -> Array:
    if value.dtype == BFLOAT16:
        return value.view("bfloat16")
    return value.astype(object) if value.dtype.kind == "U" else value


def packed(value: Array) -> Array:
    """An array as a worker takes it."""
    return value.view(BFLOAT16) if value.dtype == "bfloat16" else value


def is_plain_file(path: Path, sandboxed: Path) -> bool:
    """A link that was left in the folder `sandboxed` could lead to a file that its maker may not read."""
    unlinked = path.resolve() == sandboxed.resolve() / path.relative_to(sandboxed)
    return unlinked and path.is_file() and path.stat().st_size < MOST_RESULT_BYTES
