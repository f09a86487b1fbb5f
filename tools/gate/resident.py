"""A sandboxed worker that stays, so that its start-up is spent once and not in every job.

Its jobs share one sandbox, where one could tamper with the next. So it runs no code that a model writes in this run.
"""

import os
import select
import sys
import threading
from collections.abc import Mapping
from multiprocessing.util import Finalize
from pathlib import Path
from tempfile import TemporaryDirectory

from ..workspace import sandbox

LIFETIME_SECONDS, MEMORY_MB, POLL_SECONDS = 24 * 3600, 8192, 0.2


class Resident:
    def __init__(self, scripts: Mapping[str, bytes], env: Mapping[str, str]) -> None:
        self._home = TemporaryDirectory(prefix="opwright-", ignore_cleanup_errors=True)
        Finalize(self, self._home.cleanup, exitpriority=0)  # also in a process of a pool, which skips atexit
        self.folder = Path(self._home.name)
        write_all(self.folder, scripts)
        self._requests, self._replies = (self._pipe(name) for name in ("requests", "replies"))
        self.ending: sandbox.Outcome | None = None
        self._turn = threading.Lock()
        policy = sandbox.Policy(self.folder, (), LIFETIME_SECONDS, MEMORY_MB, env)
        threading.Thread(target=self._serve, args=[policy], daemon=True).start()

    def run(self, job: Path, seconds: float) -> sandbox.Outcome:
        """`job` is a folder in this one, laid out as for a worker of its own."""
        with self._turn:
            os.write(self._requests, f"{job.name} {seconds:.0f}\n".encode())
            while not select.select([self._replies], [], [], POLL_SECONDS)[0]:
                if self.ending:
                    return self.ending
            os.read(self._replies, 1)
        return sandbox.Outcome(0, "")

    def _serve(self, policy: sandbox.Policy) -> None:
        try:
            self.ending = sandbox.run([sys.executable, "-B", "worker.py", "--stay"], policy)
        except Exception as error:
            self.ending = sandbox.Outcome(1, str(error))

    def _pipe(self, name: str) -> int:
        os.mkfifo(self.folder / name)
        return os.open(self.folder / name, os.O_RDWR)


def write_all(folder: Path, files: Mapping[str, bytes]) -> None:
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
