"""Compile and link C++ against the openvino wheel, in the sandbox. Results are cached by their content."""

import importlib.metadata
import importlib.util
import os
import posixpath
import re
import shutil
import subprocess
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from ..errors import Blocked
from ..logs import errors_in
from . import sandbox
from .cache import cache_dir, digest, write_if_changed

Tree = Mapping[str, str]  # the text of files, by their paths

FLAGS = [
    *("-std=c++17", "-fPIC", "-fvisibility=hidden", "-DOV_THREAD=OV_THREAD_TBB_ADAPTIVE", "-I."),
    *("-fopenmp-simd", "-fno-math-errno", "-fno-trapping-math", "-Werror=return-type", "-fmax-errors=8"),
]
LINK_FLAGS = ["-Wl,-z,nodelete", "-Wl,--wrap=__cpu_indicator_init"]  # the second is for support/isa.cpp
SANITIZE = ["-O0", "-g1", "-fsanitize=address,undefined", "-fno-sanitize=vptr", "-fno-sanitize-recover=all"]
# Optimising code that runs once for a model would only lengthen the build.
RUNS_ONCE = re.compile(r"translator|fusion|extension|isa|forest|\w+_graphs")
ON_DEMAND = re.compile(r"support/(lines|line_graphs|forest|forest_graphs)\.cpp")
MATHS = re.compile(r"(a?(sin|cos|tan)h?|atan2|exp(2|m1)?|log(2|10|1p)?|pow|erfc?|[lt]gamma|cbrt|hypot|fmod)f?")
UNUSED_DAYS = 30
CORES = len(os.sched_getaffinity(0))

_slots = threading.Semaphore(min(CORES, 4))  # a compiler takes a few hundred MB
_locks: dict[str, threading.Lock] = defaultdict(threading.Lock)


class BuildError(Exception):
    """The compiler's or the linker's errors, cut to those that matter."""


@cache
def compiler() -> str:
    """The compiler's version line."""
    if not shutil.which(cxx()):
        installers = {
            "dnf": "sudo dnf install gcc-c++",
            "pacman": "sudo pacman -S gcc",
            "zypper": "sudo zypper install gcc-c++",
        }
        command = next((line for tool, line in installers.items() if shutil.which(tool)), "sudo apt-get install g++")
        raise Blocked(f"There is no C++ compiler ({cxx()} is not on the PATH). Install one with: {command}")
    return subprocess.run([cxx(), "--version"], capture_output=True, text=True).stdout.partition("\n")[0]


@cache
def openvino_dir() -> Path:
    """Found without importing openvino, which would load its libraries into this process."""
    found = importlib.util.find_spec("openvino")
    assert found and found.origin
    return Path(found.origin).parent


@cache
def openvino_version() -> str:
    return importlib.metadata.version("openvino")


@cache
def sanitizer_env() -> dict[str, str] | None:
    """What a Python process needs in order to load a sanitized library, or None when the runtimes are absent."""
    asked = ([cxx(), f"-print-file-name={name}"] for name in ("libasan.so", "libstdc++.so", "libubsan.so"))
    paths = [Path(subprocess.run(command, capture_output=True, text=True).stdout.strip()) for command in asked]
    if not all(path.is_absolute() for path in paths):
        return None
    return {
        "LD_PRELOAD": ":".join(str(path.resolve()) for path in paths[:2]),
        "TBB_ENABLE_SANITIZERS": "1",  # or TBB's RTLD_DEEPBIND aborts
        "ASAN_OPTIONS": "detect_leaks=0:print_legend=0",
    }


def needed(tree: Tree, sources: Iterable[str]) -> list[str]:
    """Without the support files that serve only a few ops, unless the tree has one of those."""
    ops = [path for path in tree if path.startswith("ops/") and path.endswith(".cpp")]
    included = {name for path in ops for name in _with_headers(tree, path)}
    return [path for path in sources if not ON_DEMAND.fullmatch(path) or path.replace(".cpp", ".hpp") in included]


def compile_all(tree: Tree, sources: Sequence[str], sanitize: bool = False) -> list[Path]:
    def compile_one(source: str) -> Path:
        # The compiler sees only these files, so the key covers all that the object can depend on.
        path, seen = PurePosixPath(source), _with_headers(tree, source)
        flags = ["-O0"] if RUNS_ONCE.match(path.name) else SANITIZE if sanitize and path.parts[0] == "ops" else ["-O2"]
        command = [cxx(), *FLAGS, *flags, "-isystem", str(openvino_dir() / "include"), "-c", source, "-o", "out"]
        return _made(command, {path: text.encode() for path, text in seen.items()})

    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(compile_one, sources))


def link(objects: Sequence[Path], sanitize: bool = False) -> Path:
    libs = openvino_dir() / "libs"
    needed = [f"-l:{next(libs.glob(pattern)).name}" for pattern in ("libopenvino.so.*", "libtbb.so.*")]
    if any(b"dnnl_" in path.read_bytes() for path in objects):
        needed += ["-ldnnl", "-fopenmp"]
    runtime = ["-fsanitize=address,undefined"] if sanitize else ["-Wl,-z,defs"]
    command = [cxx(), "-shared", *map(str, objects), "-o", "out", f"-L{libs}", *needed, "-lm", *LINK_FLAGS]
    return _made([*command, *runtime], {}, readable=(cache_dir("objects"),))


def symbols(objects: Sequence[Path]) -> tuple[set[str], set[str]]:
    """The names that the objects use and do not define, demangled; and those that they offer to others, mangled."""
    script = '{ nm --undefined-only --demangle "$@" && nm --defined-only --extern-only "$@"; } > out'
    command = ["sh", "-c", script, "nm", *map(str, objects)]
    listing = _made(command, {}, readable=(cache_dir("objects"),)).read_text() if objects else ""
    used, offered = (set(re.findall(line, listing, re.MULTILINE)) for line in (r"^ +[Uwv] (.+)$", r"^\w+ \w (.+)$"))
    return used, offered


def vector_report(tree: Tree, source: str) -> str:
    """What the compiler made of each loop in a source file, and the maths that it calls one element at a time."""
    flags = [*FLAGS, "-O2", "-fopt-info-vec-optimized-missed=out", "-isystem", str(openvino_dir() / "include")]
    files = {path: text.encode() for path, text in _with_headers(tree, source).items()}
    notes = _made([cxx(), *flags, "-c", source, "-o", "object"], files).read_text(errors="replace")
    loops: dict[int, int] = {}
    causes: dict[str, None] = {}
    for line, text in re.findall(rf"^{re.escape(source)}:(\d+):\d+: \w+: +(.*)", notes, re.MULTILINE):
        if width := re.match(r"loop vectorized using (\d+) byte|couldn't vectorize loop", text):
            loops[int(line)] = max(loops.get(int(line), 0), int(width[1] or 0))
        elif text.startswith("not vectorized"):
            causes[f"line {line}: {text[:120]}"] = None
    called = symbols(compile_all(tree, [source]))[0]
    scalar = [name for name in sorted(called) if MATHS.fullmatch(name) and f"_ZGVdN8v_{name}" not in called]
    scalar = [name for name in scalar if f"_ZGVdN8vv_{name}" not in called]
    found = [f"line {line}: the loop is {'vectorised' if width else 'scalar'}" for line, width in sorted(loops.items())]
    found += list(causes)[:12] if 0 in loops.values() else []
    return "\n".join(found + [f"{name} is called one element at a time" for name in scalar]) or "It has no loop."


def prune() -> None:
    for path in cache_dir("objects").iterdir():
        if time.time() - path.stat().st_mtime > UNUSED_DAYS * 86400:
            path.unlink(missing_ok=True)


def _with_headers(tree: Tree, source: str) -> dict[str, str]:
    """A source, and the headers beside it or in support/ that it names, or that those name."""
    folders, seen = {posixpath.dirname(source), "support"}, [source]
    for reader in seen:
        named = {posixpath.join(folder, name) for folder in folders for name in _headers_named(tree[reader])}
        seen += sorted(path for path in named if path in tree and path not in seen)
    return {path: tree[path] for path in seen}


@lru_cache(maxsize=4096)
def _headers_named(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"(?<![\w.-])[\w.-]+\.h(?:pp)?\b", text))


def cxx() -> str:
    return os.environ.get("CXX") or "g++"


def _made(command: list[str], files: Mapping[str, bytes], readable: tuple[Path, ...] = ()) -> Path:
    """The file `out` that a command makes from `files`."""
    key = digest([compiler(), openvino_version(), *command, *files, *files.values()])
    made = cache_dir("objects") / f"{key}.o"
    with _locks[key]:
        if made.exists():
            made.touch()
            return made
        with _slots, TemporaryDirectory(prefix="opwright-") as folder:
            for path, content in files.items():
                write_if_changed(Path(folder, path), content)
            outcome = sandbox.run(command, sandbox.Policy(Path(folder), readable, seconds=300))
            if not outcome.ok:
                raise BuildError(outcome.stopped or errors_in(outcome.output))
            write_if_changed(made, Path(folder, "out").read_bytes())
    return made
