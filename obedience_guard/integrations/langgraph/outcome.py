"""How a hold shows: to the application as an `Outcome`, and in the history as plain messages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict
from uuid import uuid4

from langchain_core.messages import AIMessage, HumanMessage, ToolCall, ToolMessage
from langgraph.types import GraphOutput

from obedience_guard.core.readings import Refusal
from obedience_guard.core.verdict import Finding
from obedience_guard.formats.messages import message_id

OUTCOME = "guard_outcome"
NOT_RUN = "This call was not run: it is held for a person's review. Do not try it again."
_CLOSING = "obedience-guard-"

Status = Literal["stopped", "rejected", "refused", "unanswered"]


@dataclass(frozen=True, slots=True)
class HeldCall:
    """A call that did not run, with the findings that held it."""

    id: str
    tool: str
    args: Mapping[str, Any]
    person: str
    findings: tuple[Finding, ...]


@dataclass(frozen=True, slots=True)
class Outcome:
    """Why a run ended early.

    The guard `stopped` it, or a person `rejected` a call when asked: `calls` has what was held. Or the model
    `refused`, or left the request `unanswered`, and was not asked again: `reply` says how its reply read.
    """

    status: Status
    calls: tuple[HeldCall, ...]
    thread_id: str | None = None
    reply: Refusal | None = None

    @property
    def findings(self) -> list[Finding]:
        return [finding for call in self.calls for finding in call.findings]

    @property
    def error(self) -> bool:
        """The guard could not decide, and found no harm."""
        return bool(self.calls) and all(finding.level == "error" for finding in self.findings)


class StoredOutcome(TypedDict):
    """An `Outcome` as plain JSON, which every checkpointer and stream can carry."""

    version: int
    status: Status
    calls: list[dict[str, Any]]
    thread_id: str | None
    reply: dict[str, Any] | None
    batch: str  # the id of the message whose calls were held


def read_outcome(values: Any) -> Outcome | None:
    """The outcome in a run's result or a graph's state. `None` if the latest run ended normally."""
    values = as_mapping(values.value if isinstance(values, GraphOutput) else values)
    stored = values.get(OUTCOME)
    if not stored or (stored["calls"] and _moved_on(values.get("messages", ()))):
        return None
    calls = (
        HeldCall(c["id"], c["tool"], c["args"], c["person"], tuple(Finding(**f) for f in c["findings"]))
        for c in stored["calls"]
    )
    reply = stored["reply"] and Refusal(**stored["reply"])
    return Outcome(stored["status"], tuple(calls), stored["thread_id"], reply)


def _moved_on(messages: Sequence[Any]) -> bool:
    """A later turn has held nothing. A turn without calls may never reach a node that could clear the key."""
    for message in reversed(messages):
        if is_closing(message) or getattr(message, "status", None) == "error":
            return False
        if isinstance(message, HumanMessage):
            return isinstance(messages[-1], AIMessage)
    return False


def merge_outcomes(old: StoredOutcome | None, new: StoredOutcome | None) -> StoredOutcome | None:
    """The reducer: calls of one batch add up, and anything else replaces."""
    if not old or not new or old["batch"] != new["batch"]:
        return new
    return {**new, "calls": [call for call in old["calls"] if call not in new["calls"]] + new["calls"]}


def as_mapping(state: Any) -> Mapping[str, Any]:
    """A graph's state by key, whether its schema is a `TypedDict`, a dataclass or a pydantic model."""
    return state if isinstance(state, (dict, Mapping)) else vars(state)


def notice(call: ToolCall, text: str = NOT_RUN) -> ToolMessage:
    """Answers a call that did not run. The error status is what keeps it from advancing a ramp."""
    return ToolMessage(text, tool_call_id=call["id"] or "", name=call["name"], status="error")


def closing(text: str) -> AIMessage:
    """The neutral last message of a stopped run."""
    return AIMessage(text, id=f"{_CLOSING}{uuid4()}")


def is_closing(message: object) -> bool:
    return (message_id(message) or "").startswith(_CLOSING)


def last_reply(messages: Sequence[Any]) -> int:
    """The index of the latest `AIMessage`, or -1."""
    for index in range(len(messages) - 1, -1, -1):
        if isinstance(messages[index], AIMessage):
            return index
    return -1


def with_calls(reply: AIMessage, calls: Sequence[ToolCall]) -> AIMessage:
    """The same reply with these calls, without the provider's own copies of those that were dropped."""
    dropped = {call["id"] for call in reply.tool_calls} - {call["id"] for call in calls}
    content = reply.content
    if dropped and isinstance(content, list):
        content = [b for b in content if isinstance(b, str) or b.get("call_id", b.get("id")) not in dropped]
    extra = {key: value for key, value in reply.additional_kwargs.items() if key != "tool_calls"}
    return reply.model_copy(
        update={"tool_calls": list(calls), "content": content, "additional_kwargs": extra}
    )
