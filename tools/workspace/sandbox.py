"""Runs a command that cannot be trusted: no network, no secrets, one writable folder, capped resources."""

import marshal
import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from ..errors import Blocked
from .sandbox_backends import BACKENDS
from .sandbox_syscalls import syscall_filter
from .sandbox_usage import exceeded
from .sandbox_view import View, search_path

MAX_FILE_MB = 4096
MAX_OUTPUT_MB = 64
KEPT_BYTES = 128 << 10  # of the output's head, and as many of its tail
POLL_SECONDS = 0.05
OPENCL_DRIVERS = ("OCL_ICD_FILENAMES", "OCL_ICD_VENDORS")  # containers name a GPU's driver by these

_lock = threading.RLock()
_lifelines: set[IO[bytes]] = set()  # one for each running job; closing it ends the job


@dataclass(frozen=True)
class Policy:
    """What a command may use, beyond the system's folders, this Python and the compiler."""

    writable: Path  # the working folder, and also HOME and TMPDIR
    readable: tuple[Path, ...] = ()
    seconds: float = 120
    memory_mb: int = 4096  # resident, over all of its processes
    env: Mapping[str, str] = field(default_factory=dict)  # added to a cleared environment
    gpu: bool = False


@dataclass(frozen=True)
class Outcome:
    returncode: int  # -N after signal N, as in subprocess
    output: str  # stdout and stderr; when long, its head and tail
    stopped: str | None = None  # why the sandbox ended it

    @property
    def ok(self) -> bool:
        return self.returncode == 0 and self.stopped is None


def run(command: Sequence[str | Path], policy: Policy) -> Outcome:
    """Run `command` confined, from any thread. Every process that it started is gone on return."""
    return _run(backend(), command, policy)


def stop_all() -> None:
    """End every running job now. For Ctrl-C, which only the main thread sees."""
    with _lock:
        for lifeline in list(_lifelines):
            _cut(lifeline)


def backend() -> str:
    """The first backend that works here, or the one that OPWRIGHT_SANDBOX names."""
    chosen = os.environ.get("OPWRIGHT_SANDBOX")
    if chosen and chosen not in BACKENDS:
        raise Blocked(f"OPWRIGHT_SANDBOX is {chosen!r}. Set it to {' or '.join(BACKENDS)}, or unset it.")
    return _first_working((chosen,) if chosen else tuple(BACKENDS))


@cache
def _first_working(names: tuple[str, ...]) -> str:
    problems = []
    for name in names:
        try:
            with TemporaryDirectory() as folder:
                probe = _run(name, ["true"], Policy(Path(folder)))
        except OSError as error:
            problems.append(f"{name}: {error}")
            continue
        if probe.ok:
            return name
        problems.append(f"{name}: {probe.stopped or probe.output.strip()}")
    raise Blocked(
        f"No sandbox works here, and generated code never runs without one ({'; '.join(problems)}). "
        "Install bubblewrap (`sudo apt-get install bubblewrap`), or use Linux 5.13 or later with Landlock enabled."
    )


def _run(name: str, command: Sequence[str | Path], policy: Policy) -> Outcome:
    view = View.of(policy.writable, policy.readable, policy.gpu)
    seccomp = syscall_filter()
    with BACKENDS[name](view) as (launcher, ruleset):
        warden = subprocess.Popen(
            launcher,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=view.writable,
            env={key: os.environ[key] for key in ("LD_LIBRARY_PATH",) if key in os.environ},  # some Pythons need it
            pass_fds=[] if ruleset is None else [ruleset],
            start_new_session=True,
            bufsize=0,
        )
    assert warden.stdin and warden.stdout
    drivers = {key: os.environ[key] for key in OPENCL_DRIVERS if policy.gpu and key in os.environ}
    job = {
        "command": [str(part) for part in command],
        "env": _environment(view.writable, {**drivers, **policy.env}),
        "file_bytes": MAX_FILE_MB << 20,
        "ruleset": ruleset,
        "filter": seccomp.program,
        "syscalls": seccomp.numbers,
    }
    with warden:
        try:
            with _lock, suppress(BrokenPipeError):  # a launcher that failed says why in its output
                _lifelines.add(warden.stdin)
                marshal.dump(job, warden.stdin)
            output, stopped = _watch(warden.stdout, warden.pid, policy)
            if warden.stdin not in _lifelines:  # not `closed`: the job may end before the pipe is closed
                stopped = "it was interrupted"
        finally:
            _cut(warden.stdin)
    # The warden reports a signal as a shell does, because that is all that bubblewrap passes on.
    returncode = 128 - warden.returncode if 128 < warden.returncode < 128 + signal.NSIG else warden.returncode
    if returncode == -signal.SIGXFSZ:
        stopped = f"it wrote a file of more than {MAX_FILE_MB} MB"
    return Outcome(returncode, output, stopped)


def _environment(home: Path, extra: Mapping[str, str]) -> dict[str, str]:
    return {
        "PATH": search_path(),
        "HOME": str(home),
        "TMPDIR": str(home),
        "USER": "sandbox",
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",  # under Landlock git would find that file, and stop when it cannot read it
        **{key: os.environ[key] for key in ("CXX", "LD_LIBRARY_PATH") if key in os.environ},
        **extra,
        "OPENVINO_TELEMETRY_OPTOUT": "1",
        "ORT_DISABLE_TELEMETRY": "1",
    }


def _watch(pipe: IO[bytes], session: int, policy: Policy) -> tuple[str, str | None]:
    """Collect output until the job ends or breaks a cap; return it, and which cap."""
    kept, total, stopped = bytearray(), 0, None
    started = measured = time.monotonic()
    poller = select.poll()
    poller.register(pipe, select.POLLIN)
    while not stopped:
        if poller.poll(POLL_SECONDS * 1000):
            if not (chunk := pipe.read(1 << 16)):
                break
            total += len(chunk)
            kept += chunk
            del kept[KEPT_BYTES:-KEPT_BYTES]
        now = time.monotonic()
        if total > MAX_OUTPUT_MB << 20:
            stopped = f"it printed more than {MAX_OUTPUT_MB} MB"
        elif now - started > policy.seconds:
            stopped = f"it ran for more than {policy.seconds:g} s"
        elif now - measured >= POLL_SECONDS:
            measured, stopped = now, exceeded(session, policy.memory_mb)
    if total > len(kept):
        kept[KEPT_BYTES:KEPT_BYTES] = f"\n[... {total - len(kept)} bytes left out ...]\n".encode()
    return kept.decode(errors="replace"), stopped


def _cut(lifeline: IO[bytes]) -> None:
    with _lock:
        if lifeline in _lifelines:
            _lifelines.remove(lifeline)
            with suppress(BrokenPipeError):
                lifeline.write(b"!")  # closing is not enough while a fork of this process holds the pipe
        lifeline.close()
