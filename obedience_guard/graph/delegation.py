"""Subagents inherit the guard's state and return it, so that a parent cannot ramp through fresh ones."""

from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from langgraph.config import get_config

from obedience_guard.graph.ledger import Ledger, cursor_of, unread
from obedience_guard.graph.outcome import StoredOutcome
from obedience_guard.guard.engine import Guard
from obedience_guard.guard.state import UnreadableStateError, fork, join, working_copy


@dataclass(slots=True)
class Delegation:
    """One running tool call, as the guarded graphs inside it see it."""

    id: str  # the same when the call is resumed
    guard: Guard
    state: Any
    children: dict[str, dict[str, Any]] = field(default_factory=dict)
    outcomes: list[StoredOutcome] = field(default_factory=list)


current: ContextVar[Delegation | None] = ContextVar("obedience_guard_delegation", default=None)


def inherit(ledger: Ledger) -> Ledger:
    """A subagent starts each delegation from all that its parent knows."""
    parent = current.get()
    if parent is None or not ledger["ledger"] or ledger["origin"][:1] == [parent.id]:
        return ledger
    state, own = settle(parent.guard, parent.state, list(parent.children.values())), ledger["state"]
    try:
        # The parent's cursor stays, so that history handed down to the child is not read twice.
        state = join(working_copy(own), state) if own else {**fork(state), "cursor": cursor_of(state)}
    except UnreadableStateError:
        return {**ledger, "ledger": 0, "state": {"version": "unknown"}}
    return {**ledger, "state": state, "origin": [parent.id, cursor_of(state)]}


def report(ledger: Ledger, history: Sequence[Any]) -> None:
    """Tells the delegating call, if there is one, what this subagent knows by now."""
    if (parent := current.get()) and ledger["ledger"]:
        config = get_config()["configurable"]
        graph = f"{config.get('thread_id')}/{config.get('checkpoint_ns', '').rpartition('|')[0]}"
        _, messages = unread({"cursor": ledger["origin"][1]}, history)
        new = [message for message in messages if message.id not in ledger["origin"][1]]
        parent.children[graph] = {"child": ledger["state"], "messages": new}


def settle(guard: Guard, state: Any, notes: Sequence[dict[str, Any]]) -> Any:
    """The state once it has taken in the notes of a batch of tool calls.

    Subagents that ran side by side each began from the same state, and a defense's memory cannot be merged
    from outside. So the first one's state is adopted, and the others' messages are read on top of it.
    """
    if not notes:
        return state
    try:
        settled, first = working_copy(state), True
        for note in notes:
            if "child" not in note:
                changed = {call["id"]: call for call in note["pending"]}
                settled["pending"] = [changed.get(call["id"], call) for call in settled["pending"]]
                settled["holds"] = settled["holds"] | note["holds"]
                continue
            if not first:
                settled = join(settled, working_copy(guard.step(fork(settled), note["messages"])[0]))
                settled["holds"] = settled["holds"] | working_copy(note["child"])["holds"]
            else:
                settled, first = join(settled, working_copy(note["child"])), False
    except UnreadableStateError:
        return state  # the engine meets the same fault, and holds
    return settled
