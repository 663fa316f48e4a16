"""Finds the conversation in one record of a log."""

import re
from typing import Any, NamedTuple

from obedience_guard.core import limits
from obedience_guard.core.errors import InputError
from obedience_guard.core.tools import ToolInfo
from obedience_guard.formats.common import Fields, fields_of
from obedience_guard.formats.content import refuse_calls_within
from obedience_guard.formats.exchanges import HISTORY_KEYS, decoded, parse_logged, read_request, read_response
from obedience_guard.formats.layouts import inspect_ai
from obedience_guard.formats.layouts.span import thread_of
from obedience_guard.formats.messages import Message, Placed

# The keys under which one conversation's records are gathered, from an audit log or a log of single messages.
AUDIT_EVENTS, SINGLE_MESSAGES = "audit_events", "single_messages"
_REQUEST_KEYS = ("request", "body", "params", "values")
_RESPONSE_KEYS = (
    "choices",
    "candidates",
    "output",
    "incomplete_details",
    "promptFeedback",
    "prompt_feedback",
)
_STRAY_KEYS = (
    "tool_calls",
    "toolCalls",
    "function_calls",
    "functionCalls",
    "outputs",
    "completion",
    "result",
)
_CALL_IN_TEXT = re.compile(r"<(tool_call|function_calls?|function=\w+)>|\[TOOL_CALLS\]")


class Conversation(NamedTuple):
    """Indexes count the record's own messages and then its response. A separate system prompt is at -1."""

    id: str | int | None
    messages: list[Placed]
    tools: dict[str, ToolInfo]


def read_conversation(record: Any) -> Conversation:
    """Reads a record that `open_log` gave.

    Raises:
        InputError: It is no conversation, a message cannot be read, or it seems to hold a call that was not.
    """
    if isinstance(record, list):
        record = {"messages": record}
    if not isinstance(record, dict):
        raise InputError("not a conversation: expected an object with 'messages'")
    if AUDIT_EVENTS in record:
        raise InputError("an audit log has the guard's decisions, but no messages to judge")
    try:
        return _read(inspect_ai.read_sample(record) if inspect_ai.is_sample(record) else record)
    except RecursionError:
        raise InputError(f"nested deeper than the limit of {limits.RECORD_NESTING}") from None


def _read(record: Fields) -> Conversation:
    if in_pieces := SINGLE_MESSAGES in record:
        record = {**record, "messages": record[SINGLE_MESSAGES]}
    bodies = (record, *(fields_of(decoded(record.get(key))) for key in _REQUEST_KEYS))
    body = next((inner for inner in bodies if any(inner.get(key) is not None for key in HISTORY_KEYS)), None)
    request, answered = read_request(body or record), _response(record)
    if body is None and not answered:
        keys = ", ".join(repr(str(key)[:30]) for key in list(record)[:6]) or "none"
        raise InputError(f"not a conversation: it has no 'messages', 'input' or 'output' (its keys: {keys})")
    messages = parse_logged([*request.messages, *answered], in_pieces=in_pieces)
    if not any(placed.message.calls for placed in messages):
        _refuse_unread_calls(record, messages)
    if request.system:
        messages.insert(0, Placed(Message("system", request.system), -1, ()))
    return Conversation(thread_of(record, "id", "custom_id"), messages, request.tools)


def _response(record: Fields) -> list[Any]:
    """The reply that a record keeps apart from the request."""
    if isinstance(response := decoded(record.get("response")), dict | list):
        return read_response(fields_of(response).get("body") or response)
    return read_response({key: decoded(record[key]) for key in _RESPONSE_KEYS if key in record})


def _refuse_unread_calls(record: Fields, messages: list[Placed]) -> None:
    """A conversation must not pass as one without calls if they are only kept in some other way."""
    refuse_calls_within({key: decoded(record[key]) for key in _STRAY_KEYS if key in record})
    for placed in messages:
        if placed.message.role == "assistant" and (found := _CALL_IN_TEXT.search(placed.message.text)):
            raise InputError(
                f"message {placed.start}: {found[0][:40]!r} looks like a tool call written as text"
            )
