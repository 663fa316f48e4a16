"""Subagents inherit the guard's state and return it, so that a parent cannot ramp through fresh ones."""

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

from obedience_guard.core.steps import Steps
from obedience_guard.guard.state import UnreadableStateError, fork, join, working_copy
from obedience_guard.runtime.guard_runtime import GuardRuntime
from obedience_guard.runtime.outcome import StoredOutcome
from obedience_guard.runtime.record import UNREADABLE, ThreadRecord, cursor_of, messages_after

Note = dict[str, Any]
"""What a tool call leaves for the next step: a subagent's state and messages, a changed call, or a time."""


class Delegation:
    """One running tool call, as the guarded agents inside it see it. Enter it around the call.

    Args:
        runtime: The calling agent's.
        state: The calling agent's guard state.
        id: Names this call, and is the same when it is resumed.

    Attributes:
        children: The latest note from each guarded agent inside the call.
        outcomes: How their runs ended early.
        told: The `hand_over` functions that have had those outcomes.
        outer: The delegation that the calling agent itself runs in.
    """

    __slots__ = ("_token", "children", "id", "outcomes", "outer", "runtime", "state", "told")

    def __init__(self, runtime: GuardRuntime, state: Any, id: str) -> None:
        self.runtime, self.state, self.id, self.outer = runtime, state, id, current.get()
        self.children: dict[str, Note] = {}
        self.outcomes: list[StoredOutcome] = []
        self.told: list[object] = []

    def __enter__(self) -> None:
        self._token = current.set(self)

    def __exit__(self, *_: object) -> None:
        current.reset(self._token)

    def hand_down(self, record: ThreadRecord) -> Steps[ThreadRecord]:
        """A subagent's record, which starts each delegation from all that its parent knows."""
        if not record["ledger"] or record["origin"][:1] == [self.id]:
            return record
        state = yield from take_in(self.runtime, self.state, list(self.children.values()))
        own = record["state"]
        try:
            # The parent's cursor stays, so that history handed down to the child is not read twice.
            state = join(working_copy(own), state) if own else {**fork(state), "cursor": cursor_of(state)}
        except UnreadableStateError:
            return UNREADABLE
        return {**record, "state": state, "origin": [self.id, cursor_of(state)]}


current: ContextVar[Delegation | None] = ContextVar("obedience_guard_delegation", default=None)


def unread_by_child(note: Note) -> list[Any]:
    """The messages that a subagent ended without reading."""
    return messages_after(cursor_of(note["child"]), note["messages"])


def take_in(runtime: GuardRuntime, state: Any, notes: Sequence[Note]) -> Steps[Any]:
    """The state once it has taken in the notes of a batch of tool calls.

    Subagents that ran side by side each began from the same state, and a defense's memory cannot be merged
    from outside. So the first one's state is adopted, and the others' messages are read on top of it.
    """
    if not notes:
        return state
    try:
        merged, first = working_copy(state), True
        for note in notes:
            if "answered" in note:  # a result that was stored for other threads as it came
                remembered = merged["remembered"]
                merged["remembered"] = {**remembered, "answered": remembered["answered"] | note["answered"]}
                continue
            if "child" not in note:  # a call that was judged again, because its arguments had changed
                changed = {call["id"]: call for call in note["pending"]}
                merged["pending"] = [changed.get(call["id"], call) for call in merged["pending"]]
                merged["holds"] = merged["holds"] | note["holds"]
                continue
            child = working_copy(note["child"])
            start, messages = (child, unread_by_child(note)) if first else (fork(merged), note["messages"])
            learned, _ = yield from runtime.step(start, messages)
            merged, first = join(merged, learned or child), False
            merged["holds"] = merged["holds"] | child["holds"]
    except UnreadableStateError:
        return state  # the guard meets the same fault, and holds
    return merged
