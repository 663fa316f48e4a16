"""Spreads numbered pieces of work over threads, when they wait, or over the cores, when they compute."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Generator
from multiprocessing.pool import ThreadPool
from typing import Any, TypeVar

T = TypeVar("T")
_WORTH_A_PROCESS = 12
_inherited: list[Callable[[int], Any]] = []


def run_parallel(
    work: Callable[[int], T], count: int, *, threads: int = 0
) -> Generator[tuple[int, T], None, None]:
    """Does numbered pieces of work at the same time.

    Args:
        work: Does the piece with this number.
        count: How many pieces there are.
        threads: The threads to use, for work that waits. With 0, the work is shared among the cores.

    Returns:
        Each number with its result, as they finish. Closing it abandons what has not begun.
    """
    # Forked workers inherit the trials and users' own defenses, which need not be picklable.
    cores = min(len(os.sched_getaffinity(0)), count // _WORTH_A_PROCESS) if sys.platform == "linux" else 1
    if threads:
        with ThreadPool(max(1, min(threads, count))) as pool:
            yield from pool.imap_unordered(lambda number: (number, work(number)), range(count))
    elif cores > 1:
        with multiprocessing.get_context("fork").Pool(cores, _inherit, (work,)) as forked:
            yield from forked.imap_unordered(_do, range(count), 1 + count // 500)
    else:
        yield from enumerate(map(work, range(count)))


def _inherit(work: Callable[[int], Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # if the parent is killed, end without a traceback
    _inherited.append(work)


def _do(number: int) -> tuple[int, Any]:
    return number, _inherited[-1](number)
