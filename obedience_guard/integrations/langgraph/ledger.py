"""What the guard keeps in a graph's checkpoint: the engine's state, and its rulings on the latest calls."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware.types import OmitFromInput, PrivateStateAttr
from langchain_core.messages import ToolCall
from langgraph.channels import LastValue
from langgraph.graph import MessagesState
from typing_extensions import TypedDict  # LangGraph's own, so that the schemas can be combined

from obedience_guard.formats.messages import Call, message_id
from obedience_guard.guard.assessment import call_digest
from obedience_guard.integrations.langgraph.outcome import is_closing, merge_outcomes

LEDGER = "guard_ledger"
VERSION = 1


class Ruling(TypedDict):
    """The saved decision on one call with its exact arguments. It may run if there are no findings."""

    id: str
    digest: str
    person: str
    findings: list[dict[str, str]]


class Ledger(TypedDict):
    ledger: int  # the version; 0 stands in for a value that could not be read, and is never written
    state: Any  # the engine's
    prompt: str  # a digest of the system prompt last read
    origin: list[Any]  # in a subagent: the delegation it inherited from, and its cursor then
    reply: str  # the id of the message that the rulings are on
    rulings: list[Ruling]
    approvals: list[dict[str, Any]]
    notes: list[dict[str, Any]]  # left by tool calls, which run in parallel; the next step takes them in


_BLANK = Ledger(
    ledger=VERSION, state=None, prompt="", origin=[], reply="", rulings=[], approvals=[], notes=[]
)
UNREADABLE: Ledger = {**_BLANK, "ledger": 0, "state": {"version": "unknown"}}
_SHAPE = {key: type(value) for key, value in _BLANK.items()}


def load(stored: Any) -> Ledger:
    """What cannot be read is replaced by a state that the engine cannot read, so it holds calls as errors."""
    if stored is None:
        return _BLANK
    if isinstance(stored, dict) and stored.get("ledger") == VERSION and "state" in stored:
        ledger: Ledger = stored  # type: ignore[assignment]
        if dict(zip(stored, map(type, stored.values()), strict=True), state=type(None)) == _SHAPE:
            return ledger
    return UNREADABLE


def save(ledger: Ledger) -> dict[str, Any]:
    """The update that stores it. A value that could not be read stays, for a worker that can read it."""
    return {LEDGER: ledger} if ledger["ledger"] else {}


def merge_ledgers(old: Any, new: Any) -> Any:
    """The reducer: notes add up, and anything else replaces."""
    if not (isinstance(new, dict) and len(new) == 1 and isinstance(new.get("notes"), list)):
        return new
    ledger = load(old)
    return {**ledger, "notes": ledger["notes"] + new["notes"]} if ledger["ledger"] else old


class _Merged(LastValue[Any]):
    """A channel with a reducer. LangGraph's own is slow to copy, and each edge copies every channel."""

    merge: Callable[[Any, Any], Any]

    def update(self, values: Sequence[Any]) -> bool:
        for value in values:
            self.value = self.merge(self.value if self.is_available() else None, value)
        return bool(values)


class _Ledgers(_Merged):
    merge = staticmethod(merge_ledgers)


class _Outcomes(_Merged):
    merge = staticmethod(merge_outcomes)


class GuardKeys(TypedDict):
    guard_ledger: NotRequired[Annotated[Any, PrivateStateAttr, _Ledgers]]
    guard_outcome: NotRequired[Annotated[Any, OmitFromInput, _Outcomes]]


class GuardedState(MessagesState, GuardKeys):
    """`MessagesState` with the guard's two keys. Extend it with your own."""


def digest(call: ToolCall) -> str:
    return call_digest(Call("", call["name"], call["args"]))


def ruling_on(ledger: Ledger, call: ToolCall) -> Ruling | None:
    """The saved ruling, if the call is still exactly what was judged. Of twins, a held one counts."""
    found, call_id, exact = None, call["id"] or "", digest(call)
    for ruling in ledger["rulings"]:
        if ruling["id"] == call_id and ruling["digest"] == exact and (not found or ruling["findings"]):
            found = ruling
    return found


def cursor_of(state: Any) -> list[str]:
    cursor = state.get("cursor") if isinstance(state, dict) else None
    return cursor if isinstance(cursor, list) else []


def unread(state: Any, history: Sequence[Any]) -> tuple[Any, list[Any]]:
    """The history from the last message read onwards, without the guard's own closing words.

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
