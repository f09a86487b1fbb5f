"""Run independent pieces of work here, in local processes, or on a Dask cluster."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

from .errors import Blocked
from .extras import require

Item = TypeVar("Item")
Result = TypeVar("Result")
Pool = tuple[Executor, Callable[[], int]]  # with how many items it can work on at present
CONNECT_SECONDS = 10
RECOUNT_SECONDS = 2
WORKERLESS_SECONDS = 60.0  # Dask itself would wait for ever


def completed(
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int = 1, scheduler: str | None = None
) -> Iterator[tuple[Item, Result]]:
    """Each item with its result, as they finish. An item is taken only when a worker is free for it.

    `work`, the items and the results must pickle. Dask gives a lost worker's item to another worker.
    """
    if jobs == 1 and not scheduler:
        yield from ((item, work(item)) for item in items)
        return
    waiting = iter(items)
    running: dict[Future[Result], Item] = {}
    with _cluster(scheduler) if scheduler else _processes(jobs) as (executor, slots):
        while True:
            running |= {executor.submit(work, item): item for item in islice(waiting, max(slots() - len(running), 0))}
            if not running:
                return
            for future in wait(running, RECOUNT_SECONDS, FIRST_COMPLETED).done:
                yield running.pop(future), future.result()


@contextmanager
def _processes(jobs: int) -> Iterator[Pool]:
    try:
        with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _end_with_parent) as executor:
            yield executor, lambda: jobs
    except BrokenProcessPool as error:
        raise Blocked("A worker process was killed. The same command goes on from what had finished.") from error


def _end_with_parent() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[Pool]:
    require("dask", "--scheduler")
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Blocked(f"No Dask scheduler answers at {address}: {error}") from error

    def slots() -> int:
        try:
            client.wait_for_workers(1, timeout=WORKERLESS_SECONDS)
        except TimeoutError:
            raise Blocked(f"The Dask scheduler at {address} has no workers.") from None
        return max(int(sum(client.nthreads().values())), 1)

    with client:
        try:
            yield client.get_executor(pure=False), slots
        except KilledWorker as error:
            raise Blocked(f"One piece of work ended every Dask worker that took it. {error}") from error
