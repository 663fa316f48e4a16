"""Carries the guard's state from agent to agent in a team whose graph has no key for it.

Under `langgraph-supervisor`, or with handoffs by `Command`, agents share nothing but messages, and often not
all of those. So an agent that is a node of such a graph attaches its state to the last message that it hands
on, in `response_metadata`, which no model is sent. The next guarded agent starts from there.
"""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from obedience_guard.core.steps import Steps
from obedience_guard.runtime.outcome import StoredOutcome
from obedience_guard.runtime.record import UNREADABLE, cursor_of, load_record, messages_after
from obedience_guard.runtime.thread import GuardedThread

HANDED_ON = "obedience_guard"
VERSION = 1


def attach_state(
    thread: GuardedThread,
    history: Sequence[Any],
    carrier: BaseMessage,
    outcome: StoredOutcome | None,
    *,
    released: bool = False,
) -> Steps[None]:
    """Reads the history to its end, and attaches what the guard then knows to `carrier`."""
    yield from thread.catch_up()
    if thread.readable:
        state = thread.record["state"]
        state, _ = yield from thread.runtime.step(state, messages_after(cursor_of(state), history))
        attached = {"version": VERSION, "state": state, "approvals": thread.record["approvals"]}
        attached |= {"outcome": outcome, "released": released}
        carrier.response_metadata = carrier.response_metadata | {HANDED_ON: attached}


def take_over_state(thread: GuardedThread, history: Sequence[Any]) -> bool:
    """Starts from the latest state attached to a message that the thread has not read. Says if it did."""
    cursor = cursor_of(thread.record["state"])
    for message in reversed(history):
        if message.id in cursor:
            break
        if attached := _attached(message):
            state = attached.get("state")
            if attached.get("version") == VERSION and isinstance(state, dict):
                state = {**state, "cursor": [message.id]}
                thread.record = load_record(
                    {**load_record(None), "state": state, "approvals": attached.get("approvals")}
                )
            else:
                thread.record = UNREADABLE
            return True
    return False


def attached_outcome(history: Sequence[Any]) -> StoredOutcome | None:
    """How an agent of the team ended early in the latest turn. A later agent's work outweighs a refusal."""
    later_work = False
    for message in reversed(history):
        attached = _attached(message)
        if isinstance(message, HumanMessage) or attached.get("released"):
            break
        outcome: StoredOutcome | None = attached.get("outcome")
        if outcome and attached.get("version") == VERSION and (outcome["calls"] or not later_work):
            return outcome
        later_work |= bool(attached)
    return None


def can_carry_state(message: BaseMessage) -> bool:
    """A user's own message is never trusted with it."""
    return isinstance(message, (AIMessage, ToolMessage))


def _attached(message: Any) -> dict[str, Any]:
    attached = message.response_metadata.get(HANDED_ON) if can_carry_state(message) else None
    return attached if isinstance(attached, dict) else {}
