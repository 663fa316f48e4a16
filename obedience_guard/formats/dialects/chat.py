"""OpenAI's Chat Completions messages, which most other tools copy."""

from obedience_guard.core.errors import InputError
from obedience_guard.formats.common import (
    Call,
    Fields,
    Message,
    fields_of,
    list_at,
    make_call,
    role_of,
    string_at,
)
from obedience_guard.formats.content import refusal_in, refuse_unread_call, result_text, words_of
from obedience_guard.formats.endings import note_ending

_CALL_KEYS = ("tool_calls", "function_call", "invalid_tool_calls")


def read(data: Fields) -> list[Message]:
    """Reads a message, or a completion's choice with the message inside it."""
    if "role" in (inner := fields_of(data.get("message"))):
        data = {"finish_reason": data.get("finish_reason") or data.get("stop_reason"), **inner}
    role, content = role_of(data), data.get("content")
    _refuse_unread(data)
    own_id, name = string_at(data, "id") or None, string_at(data, "name")
    if role == "tool":
        call_id, failed = str(data.get("tool_call_id") or ""), data.get("status") == "error"
        return [Message(role, result_text(content), own_id, call_id=call_id, failed=failed, name=name)]
    if role != "assistant":
        return [Message(role, words_of(content), own_id, name=name)]
    reply = Message(role, words_of(content), own_id, calls_in(data), name=name)
    reply.refusal = str(data["refusal"]) if data.get("refusal") else refusal_in(content)
    note_ending(reply, data.get("finish_reason"), data.get("stop_reason"), data.get("status"))
    return [reply]


def calls_in(data: Fields) -> tuple[Call, ...]:
    """The calls under `tool_calls`, or the one under the older `function_call`."""
    listed = list_at(data, "tool_calls") or ([data["function_call"]] if data.get("function_call") else ())
    return tuple(_call(fields_of(call), index) for index, call in enumerate(listed))


def _call(call: Fields, index: int) -> Call:
    inner = fields_of(call.get("function") or call.get("custom") or call)
    args = inner.get("args") or inner.get("arguments") or inner.get("input")
    return make_call(call.get("id"), inner.get("name"), args, index)


def _refuse_unread(data: Fields) -> None:
    """A message in an unknown format must not pass as one with no words or no calls."""
    refuse_unread_call(data, _CALL_KEYS)
    for key in ("parts",) if "content" in data else ("parts", "text", "value", "body", "message"):
        if data.get(key):
            raise InputError(f"a message with {key!r} belongs to a format that is not supported")
