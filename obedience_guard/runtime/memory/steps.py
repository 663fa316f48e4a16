"""Where a thread's steps meet the memory, and what happens when the store fails."""

import logging
import time
from collections.abc import Sequence
from typing import Any

from obedience_guard.core.errors import InputError
from obedience_guard.core.steps import Steps
from obedience_guard.core.verdict import Verdict
from obedience_guard.formats.messages import Call
from obedience_guard.guard.engine import Tools, undecided
from obedience_guard.guard.people import people_affected
from obedience_guard.guard.state import UnreadableStateError
from obedience_guard.runtime.delegation import Note
from obedience_guard.runtime.guard_runtime import GuardRuntime
from obedience_guard.runtime.memory.thread_memory import ThreadMemory

NO_STORE = (
    "remember_days needs a LangGraph store to remember people in: "
    "pass store=... to create_agent or compile, such as InMemoryStore() or a PostgresStore"
)

logger = logging.getLogger("obedience_guard")


def step_with_memory(
    runtime: GuardRuntime,
    memory: ThreadMemory | None,
    state: Any,
    messages: Sequence[Any],
    calls: Sequence[Call],
    tools: Tools,
) -> Steps[tuple[Any, Verdict]]:
    """`GuardRuntime.step` under `remember_days`. If the store fails, `calls` are held as errors.

    Raises:
        InputError: There is no store, or the thread is another tenant's.
        Exception: The store's own error, if there is no call to hold. The thread may have no later step, so
            what it has just heard would be lost unnoticed.
    """
    if memory is None:
        raise InputError(NO_STORE)
    try:
        joined = memory.joined(state)
    except UnreadableStateError:  # the guard meets the same fault, and holds
        return (yield from runtime.step(state, messages, tools))
    try:
        after, verdict = yield from memory.step(
            joined, messages, people_affected(runtime.guard, calls, tools), tools
        )
    except Exception as error:
        if runtime.modes == {"log"}:
            logger.exception("The memory across threads failed, so this step is judged without it.")
            return (yield from runtime.step(state, messages, tools))
        if not calls:
            raise
        return state, undecided(runtime.guard, calls, error)
    return after or state, verdict


def remember_result(
    runtime: GuardRuntime, memory: ThreadMemory, state: Any, call: Call, result: Any, tools: Tools
) -> Steps[list[Note]]:
    """Stores what a tool's result says at once, since the thread may never take another step.

    The thread itself reads the result at its next step. The notes tell it when the result came.
    """
    try:
        joined, people = memory.joined(state), people_affected(runtime.guard, [call], tools)
        ids = [pending["id"] for pending in joined["pending"]]
        if not people or call.id not in ids:
            return []
        joined["remembered"] = {
            **joined["remembered"],
            "answered": (answered := dict.fromkeys(people, time.time())),
        }
        yield from memory.step(joined, [result], people, tools, slot=ids.index(call.id))
    except Exception:  # the tool has run, so its result must reach the thread
        logger.exception("A result could not be stored for other threads. The next step tries again.")
        return []
    return [{"answered": answered}]
