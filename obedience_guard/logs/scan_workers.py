"""Scans the records of a log in order and in constant memory, on one core or several."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from threading import Thread

from obedience_guard.core.errors import InputError
from obedience_guard.formats.records import Record
from obedience_guard.guard.engine import Guard
from obedience_guard.logs.scan import scan_record
from obedience_guard.logs.scanned import Scanned

_BATCH_RECORDS, _BATCH_CHARACTERS = 32, 1 << 18


def scan_records(records: Iterable[Record], policy: str, *, jobs: int = 1) -> Iterator[Scanned]:
    """With several jobs, each worker process loads `policy` for itself."""
    guard = Guard.from_policy(policy)
    if jobs == 1:
        yield from (scan_record(guard, record) for record in records)
        return
    # Spawned, since a reader's model or a user's module may have started threads, which a fork would break.
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _follow_parent)
    running: deque[Future[list[Scanned]]] = deque()
    try:
        for batch in _batches(records):
            running.append(pool.submit(_scan_batch, policy, batch))
            if len(running) > 4 * jobs:
                yield from running.popleft().result()
        while running:
            yield from running.popleft().result()
    except BrokenProcessPool:
        raise InputError("a worker process died; try fewer --jobs") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    batch, size = [], 0
    for record in records:
        batch.append(record)
        size += record.size
        if len(batch) == _BATCH_RECORDS or size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


_worker_guard = cache(Guard.from_policy)


def _scan_batch(policy: str, batch: list[Record]) -> list[Scanned]:
    return [scan_record(_worker_guard(policy), record) for record in batch]


def _follow_parent() -> None:
    """Leaves Ctrl-C to the parent, and ends this worker if the parent is killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=watch, daemon=True).start()
