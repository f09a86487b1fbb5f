"""Which files a sandboxed command sees. Both backends enforce this one list."""

import os
import shutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

# Only these parts of an installation, because its prefix may be the home folder or hold projects (/usr/src).
INSTALLED = "bin sbin include lib lib32 lib64 libexec *-linux-* share/cmake* opt/compiler etc/OpenCL pyvenv.cfg"
SYSTEM = "sys usr/share usr/local/share nix/store etc/alternatives etc/ld.so.* etc/localtime etc/python3*"
DEVICES = "dev/null dev/zero dev/full dev/random dev/urandom"
GPU_DRIVERS = "etc/OpenCL opt/intel opt/rocm* usr/local/nvidia usr/local/cuda*"
GPU_DEVICES = "dev/dri dev/nvidia* dev/kfd dev/dxg"


@dataclass(frozen=True)
class View:
    writable: Path
    readable: frozenset[Path]  # and executable
    devices: frozenset[Path]
    links: frozenset[Path]  # the symlinks on the way to all of these

    @classmethod
    def of(cls, writable: Path, readable: Iterable[Path], gpu: bool) -> "View":
        asked = [path.absolute() for path in readable if path.exists()]
        if gpu:
            asked += _find("/", GPU_DRIVERS)
        system, system_links = _toolchain(_compiler())
        return cls(
            writable=writable.resolve(strict=True),
            readable=system | {path.resolve() for path in asked},
            devices=frozenset(_find("/", f"{DEVICES} {GPU_DEVICES}" if gpu else DEVICES)),
            links=system_links | _links([writable.absolute(), *asked]),
        )


def search_path() -> str:
    """PATH inside: this Python and the compiler come first."""
    programs = [Path(sys.executable), *_compiler()]
    return os.pathsep.join([*(str(program.parent) for program in programs), "/usr/local/bin", "/usr/bin", "/bin"])


def _compiler() -> tuple[Path, ...]:
    """The programs that CXX names, which may be two ("ccache g++"), and g++."""
    cxx = os.environ.get("CXX", "")
    found = filter(None, map(shutil.which, [cxx, *cxx.split(), "g++"]))
    return tuple(dict.fromkeys(Path(program).absolute() for program in found))


@cache
def _toolchain(compiler: tuple[Path, ...]) -> tuple[frozenset[Path], frozenset[Path]]:
    prefixes = [Path(prefix) for prefix in ("/", "/usr", "/usr/local", sys.prefix, sys.base_prefix)]
    prefixes += [program.resolve().parent.parent for program in compiler]
    paths = [Path(sys.executable), *compiler, *_find("/", SYSTEM)]
    paths += [path for prefix in prefixes for path in _find(prefix, INSTALLED)]
    return frozenset(path.resolve() for path in paths), _links(paths)


def _find(folder: str | Path, patterns: str) -> list[Path]:
    return [path for pattern in patterns.split() for path in Path(folder).glob(pattern) if path.exists()]


def _links(paths: Iterable[Path]) -> frozenset[Path]:
    found: set[Path] = set()
    for link in {part for path in paths for part in (path, *path.parents) if part.is_symlink()}:
        folder = link.parent.resolve()
        found |= {folder / link.name, *_links([folder / link.readlink()])}
    return frozenset(found)
