"""What an integration stores for a thread: the guard's state, and its rulings on the latest calls."""

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

from obedience_guard.formats.messages import Call, message_id
from obedience_guard.guard.assessment import call_digest
from obedience_guard.runtime.outcome import is_closing

VERSION = 1


class Ruling(TypedDict):
    """The saved decision on one call with its exact arguments. It may run if there are no findings."""

    id: str
    digest: str
    person: str
    findings: list[dict[str, str]]
    on_hold: NotRequired[str]  # only beside findings
    case_file: NotRequired[str]
    asked_in: NotRequired[list[str]]  # where a person decided on its batch, for the integration


class ThreadRecord(TypedDict):
    """Plain JSON. It is replaced at each step, and never changed in place."""

    ledger: int  # the version; 0 stands in for a value that could not be read, and is never written
    state: Any  # the guard's
    prompt: str  # a digest of the system prompt last read
    origin: list[Any]  # in a subagent: the delegation it inherited from, and its cursor then
    reply: str  # the id of the message that the rulings are on
    rulings: list[Ruling]
    approvals: list[dict[str, Any]]
    notes: list[dict[str, Any]]  # left by tool calls, which run in parallel; the next step takes them in


_BLANK = ThreadRecord(
    ledger=VERSION, state=None, prompt="", origin=[], reply="", rulings=[], approvals=[], notes=[]
)
UNREADABLE: ThreadRecord = {**_BLANK, "ledger": 0, "state": {"version": "unknown"}}
_SHAPE = {key: type(value) for key, value in _BLANK.items()}


def load_record(stored: Any) -> ThreadRecord:
    """What cannot be read is replaced by a state that the guard cannot read, so it holds calls as errors."""
    if stored is None:
        return _BLANK
    if isinstance(stored, dict) and stored.get("ledger") == VERSION and "state" in stored:
        record: ThreadRecord = stored  # type: ignore[assignment]
        if dict(zip(stored, map(type, stored.values()), strict=True), state=type(None)) == _SHAPE:
            return record
    return UNREADABLE


def merge_records(old: Any, new: Any) -> Any:
    """Applies a write to a stored record: `{"notes": [...]}` adds to it, and anything else replaces it."""
    if not (isinstance(new, dict) and len(new) == 1 and isinstance(new.get("notes"), list)):
        return new
    record = load_record(old)
    return {**record, "notes": record["notes"] + new["notes"]} if record["ledger"] else old


def ruling_on(record: ThreadRecord, call: Call) -> Ruling | None:
    """The saved ruling, if the call is still exactly what was judged. Of two alike, a held one counts."""
    found, exact = None, call_digest(call)
    for ruling in record["rulings"]:
        if ruling["id"] == call.id and ruling["digest"] == exact and (not found or ruling["findings"]):
            found = ruling
    return found


def cursor_of(state: Any) -> list[str]:
    """The ids of the last messages that a guard's state has read."""
    cursor = state.get("cursor") if isinstance(state, dict) else None
    return cursor if isinstance(cursor, list) else []


def unread(state: Any, history: Sequence[Any]) -> tuple[Any, list[Any]]:
    """The state, and the history from the last message read onwards, without the guard's own closing words.

    If the reply judged last was then replaced, its calls never ran, so the state forgets them.
    """
    cursor, start = cursor_of(state), 0
    for index in range(len(history) - 1, -1, -1) if cursor else ():
        if (found := message_id(history[index])) in cursor:
            start = index
            if found != cursor[-1]:
                state = {**state, "pending": []}
            break
    return state, [message for message in history[start:] if not is_closing(message)]


def messages_after(cursor: list[str], history: Sequence[Any]) -> list[Any]:
    """The messages that follow those in a cursor."""
    return [
        message for message in unread({"cursor": cursor}, history)[1] if message_id(message) not in cursor
    ]
