"""Subagents inherit the guard's state and return it, so that a parent cannot ramp through fresh ones."""

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.config import get_config

from obedience_guard.guard.engine import Guard
from obedience_guard.guard.state import UnreadableStateError, fork, join, working_copy
from obedience_guard.integrations.langgraph.ledger import UNREADABLE, Ledger, cursor_of, unread
from obedience_guard.integrations.langgraph.outcome import StoredOutcome


class Delegation:
    """One running tool call or subgraph, as the guarded graphs inside it see it."""

    __slots__ = ("_token", "children", "guard", "id", "outcomes", "outer", "state")

    def __init__(self, guard: Guard, state: Any, config: RunnableConfig, call_id: str | None = "") -> None:
        self.id = f"{config['configurable'].get('checkpoint_ns')}/{call_id}"  # the same when it is resumed
        self.guard, self.state, self.outer = guard, state, current.get()
        self.children: dict[str, dict[str, Any]] = {}
        self.outcomes: list[StoredOutcome] = []

    def __enter__(self) -> None:
        self._token = current.set(self)

    def __exit__(self, *_: object) -> None:
        current.reset(self._token)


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
        return UNREADABLE
    return {**ledger, "state": state, "origin": [parent.id, cursor_of(state)]}


def report(ledger: Ledger, history: Sequence[Any]) -> None:
    """Tells the delegating call, if there is one, what this subagent knows and has seen by now."""
    if (parent := current.get()) and ledger["ledger"] and ledger["origin"]:
        parent.children[_graph()] = {
            "child": ledger["state"],
            "messages": _after(ledger["origin"][1], history),
        }


def report_result(result: object) -> None:
    """Adds a tool's result to the last report, since the subagent may end without another step."""
    if (
        (parent := current.get())
        and isinstance(result, ToolMessage)
        and (note := parent.children.get(_graph()))
    ):
        note["messages"].append(result)


def _graph() -> str:
    config = get_config()["configurable"]
    return f"{config.get('thread_id')}/{config.get('checkpoint_ns', '').rpartition('|')[0]}"


def _after(cursor: list[str], history: Sequence[Any]) -> list[Any]:
    return [message for message in unread({"cursor": cursor}, history)[1] if message.id not in cursor]


def rest(note: dict[str, Any]) -> list[Any]:
    """The messages that a subagent ended without reading."""
    return _after(cursor_of(note["child"]), note["messages"])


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
            if "child" not in note:  # a call that was judged again, because its arguments had changed
                changed = {call["id"]: call for call in note["pending"]}
                settled["pending"] = [changed.get(call["id"], call) for call in settled["pending"]]
                settled["holds"] = settled["holds"] | note["holds"]
                continue
            child = working_copy(note["child"])
            learned, _ = (
                guard.step(child, rest(note)) if first else guard.step(fork(settled), note["messages"])
            )
            settled, first = join(settled, learned or child), False
            settled["holds"] = settled["holds"] | child["holds"]
    except UnreadableStateError:
        return state  # the engine meets the same fault, and holds
    return settled
