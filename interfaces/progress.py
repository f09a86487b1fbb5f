"""Show a run as it goes: a live line for each agent on a terminal, a line for each event in a pipe."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from typing import TypeVar

from rich.console import Console
from rich.constrain import Constrain
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Column, Table
from rich.text import Text

from ..tools.report import Event, Progress
from .render import COLOURS
from .screen import printable

T = TypeVar("T")

MARKS = {"passed": "✓", "failed": "✗", "skipped": "-", "blocked": "!"}
QUIET_SECONDS = 30  # in a pipe, before a line says that the run goes on
ROWS = 14  # older lines leave the board, so that a long run fits the window


class Board:
    """The latest event of each agent, with the time that it has taken."""

    def __init__(self) -> None:
        self._rows: dict[tuple[str, str], tuple[Event, float, float]] = {}
        self._lock = threading.Lock()
        self._spinner = Spinner("dots", style="cyan")

    def update(self, event: Event) -> None:
        key, now = (event.op, event.agent), time.monotonic()
        with self._lock:
            before, started, _ = self._rows.get(key, (event, now, now))
            self._rows[key] = (event, started if before.status == "running" else now, now)

    def __rich__(self) -> Table:
        with self._lock:
            rows = list(self._rows.values())[-ROWS:]
        columns = [Column(no_wrap=True) for _ in range(3)]
        table = Table.grid(
            *columns, Column(no_wrap=True, ratio=1), Column(justify="right"), padding=(0, 1), expand=True
        )
        for event, started, ended in rows:
            running = event.status == "running"
            mark = self._spinner if running else Text(MARKS[event.status], COLOURS[event.status])
            seconds = (time.monotonic() if running else ended) - started
            cells = (event.op, event.agent, event.text, f"{seconds:.0f} s")
            table.add_row(mark, *(Text(_one_line(cell)) for cell in cells))
        return table


class Lines:
    """A line for each event, and one more whenever a step has been quiet for long."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._latest: tuple[Event, float] | None = None

    def update(self, event: Event) -> None:
        self._latest = event, time.monotonic()
        self._print(f"{event.op} {event.agent} {event.status}: {event.text}")

    def remind(self) -> None:
        if self._latest and (seconds := time.monotonic() - self._latest[1]) >= QUIET_SECONDS:
            self._print(f"{self._latest[0].op} {self._latest[0].agent} running: still at work, after {seconds:.0f} s")

    def _print(self, text: str) -> None:
        self._console.print(Text(_one_line(text)), soft_wrap=True)


def watch(work: Callable[[Progress], T]) -> T:
    """Run `work` and show its progress, on standard error."""
    console = Console(stderr=True)
    if not console.is_interactive:
        lines = Lines(console)
        return _waited_for(partial(work, lines.update), lines.remind)
    board = Board()
    # The margin is for the terminal's own ^C, which would otherwise wrap and leave a stale line.
    with Live(Constrain(board, console.width - 3), console=console, refresh_per_second=8):
        return _waited_for(partial(work, board.update), lambda: None)


def _waited_for(work: Callable[[], T], meanwhile: Callable[[], None]) -> T:
    """This thread only waits, so Ctrl-C arrives here at once, not after the running agents have finished."""
    pool = ThreadPoolExecutor(1)
    result = pool.submit(work)
    pool.shutdown(wait=False)
    while not wait([result], QUIET_SECONDS).done:
        meanwhile()
    return result.result()


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))
