"""Calls the application's `hand_over` function, which may be blocking or async."""

import asyncio
import logging
from collections.abc import Callable
from contextvars import copy_context
from functools import partial
from inspect import iscoroutine, iscoroutinefunction

from obedience_guard.core.steps import Steps, wait_on_either
from obedience_guard.core.threads import in_own_thread, start_thread
from obedience_guard.runtime.outcome import Outcome

HandOver = Callable[[Outcome], object]

logger = logging.getLogger("obedience_guard")


def call_hand_over(function: HandOver, outcome: Outcome) -> Steps[None]:
    """Waits for the function. If it fails, that is logged and the hold stands."""
    try:
        yield wait_on_either(_call, _acall, function, outcome)
    except Exception:
        logger.exception("The hand-over callback failed; the hold stands.")


def _call(function: HandOver, outcome: Outcome) -> None:
    if iscoroutine(result := function(outcome)):  # this thread may have a loop running already
        start_thread(partial(copy_context().run, asyncio.run, result)).result()


async def _acall(function: HandOver, outcome: Outcome) -> None:
    call = partial(function, outcome)
    if iscoroutine(result := call() if iscoroutinefunction(function) else await in_own_thread(call)):
        await result
