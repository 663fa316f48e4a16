"""Waiting for slow work without using the event loop's executor, which many waiting runs would fill."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar, copy_context
from threading import Thread
from typing import TypeVar

T = TypeVar("T")

waiting_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("waiting_loop", default=None)
"""Inside `in_own_thread`, the event loop that is waiting for the result."""

_in_a_hurry: ContextVar[bool] = ContextVar("in_a_hurry", default=False)


class _TooSlow(BaseException):
    """Not an error, so the handlers of errors on its way let it pass."""


def if_quick(work: Callable[[], T]) -> T | None:
    """Runs `work` here, but gives up with None if it would keep an event loop waiting.

    The caller then runs it again on another thread, so it must have no effects before `expect_slow_work`.
    """
    token = _in_a_hurry.set(True)
    try:
        return work()
    except _TooSlow:
        return None
    finally:
        _in_a_hurry.reset(token)


def expect_slow_work() -> None:
    """Ends the work inside `if_quick`, if this thread runs an event loop."""
    if _in_a_hurry.get():
        with suppress(RuntimeError):
            asyncio.get_running_loop()
            raise _TooSlow


def start_thread(work: Callable[[], T]) -> "Future[T]":
    """Runs `work` on a thread of its own. If it hangs, it does not keep the process alive."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future


async def in_own_thread(work: Callable[[], T]) -> T:
    """Awaits `work`, which runs on a thread of its own in a copy of the caller's context."""
    context = copy_context()
    context.run(waiting_loop.set, asyncio.get_running_loop())
    return await asyncio.wrap_future(start_thread(lambda: context.run(work)))


def wait_for(awaitable: Awaitable[T], loop: asyncio.AbstractEventLoop | None, timeout: float) -> T:
    """From a thread, awaits something on `loop`, or on a new loop if there is none."""
    limited = asyncio.wait_for(awaitable, timeout)
    return (
        asyncio.run_coroutine_threadsafe(limited, loop).result(timeout + 1) if loop else asyncio.run(limited)
    )
