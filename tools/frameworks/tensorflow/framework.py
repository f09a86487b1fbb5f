"""The Framework protocol, for the ops of `tf.raw_ops`.

TensorFlow runs in a process of its own: some of its kernels abort on a shape that they do not expect.
"""

import os
import pickle
import re
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, cast

from ... import catalog
from ...cases import Case, Suite
from ...errors import Blocked
from ...spec import OpSpec
from .. import Framework


class Stopped(Blocked):
    """TensorFlow's process ended on a request."""


class TensorFlow(Framework):
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def names(self) -> list[str]:
        return cast(list[str], self._ask("names"))

    def spec(self, op: str) -> OpSpec:
        return cast(OpSpec, self._ask("spec", op))

    def tests(self, spec: OpSpec) -> list[Case]:
        try:
            return cast(list[Case], self._ask("sample", spec.op, _own_examples()))
        except Stopped:
            return []  # one op must not end a survey; asked for by name, it says what happened

    def suite(self, spec: OpSpec, seed: int, full: bool = False, cuts: Sequence[Path] = ()) -> Suite:
        # By its name, so that what is expected never depends on a spec that someone could have edited.
        return cast(Suite, self._ask("suite", spec.op, _own_examples(), seed, full))

    def _ask(self, *request: Any) -> Any:
        """Call a function of server.py."""
        with self._lock:
            process, self._process = self._process or self._start(), None  # an interrupted one is not used again
            assert process.stdin and process.stdout
            try:
                pickle.dump(request, process.stdin)
                process.stdin.flush()
                answer = pickle.load(process.stdout)
            except (EOFError, BrokenPipeError):
                raise Stopped(f"TensorFlow stopped: {self._last_words(process.wait())}") from None
            except BaseException:
                process.kill()
                raise
            self._process = process
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _start(self) -> subprocess.Popen[bytes]:
        """It ends when this process does, which closes its input."""
        self._log = TemporaryFile()  # noqa: SIM115
        command = [sys.executable, "-P", "-m", f"{__package__}.server"]
        env = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        pipe = subprocess.PIPE
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=self._log, env=env, start_new_session=True)

    def _last_words(self, status: int) -> str:
        self._log.seek(0)
        causes = re.findall(r"Check failed.*|^\w*Error\b.*", self._log.read().decode(errors="replace"), re.MULTILINE)
        return causes[-1].strip() if causes else f"it exited with status {status}"


def _own_examples() -> Path:
    return catalog.folders()[0].absolute() / "tensorflow"


FRAMEWORK = TensorFlow()
