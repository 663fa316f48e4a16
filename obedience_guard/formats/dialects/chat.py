"""OpenAI's Chat Completions messages, which most other tools copy."""

from obedience_guard.core.errors import InputError
from obedience_guard.formats.common import (
    Call,
    Fields,
    Message,
    fields_of,
    list_at,
    make_call,
    make_result,
    role_of,
    string_at,
)
from obedience_guard.formats.content import as_json, refusal_in, refuse_unread_call, result_text, words_of
from obedience_guard.formats.endings import note_ending

_CALL_KEYS = ("tool_calls", "toolCalls", "function_call", "invalid_tool_calls")


def read(data: Fields) -> list[Message]:
    """Reads a message. Inspect's differ only in how they name a tool and mark its failure."""
    role, content = role_of(data), data.get("content")
    _refuse_unread(data)
    own_id = string_at(data, "id") or string_at(data, "message_id") or string_at(data, "messageId") or None
    name = string_at(data, "name") or string_at(data, "function")
    if role == "tool":
        call_id, error = data.get("tool_call_id") or data.get("toolCallId"), data.get("error")
        text = result_text(content) or result_text(fields_of(error).get("message") or error or None)
        result = make_result(call_id, text, error or data.get("status") == "error", name)
        result.id = own_id
        return [result]
    if role != "assistant":
        return [Message(role, words_of(content), own_id, name=name)]
    reply = Message(role, words_of(content), own_id, calls_in(data), name=name)
    reply.refusal = str(data["refusal"]) if data.get("refusal") else refusal_in(content)
    note_ending(reply, data.get("finish_reason"), data.get("stop_reason"), data.get("status"))
    return [reply]


def write(message: Message) -> dict[str, object]:
    """A common message in this format, such that `read` gives the guard the same facts."""
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": as_json(call.args)}}
        for call in message.calls
    ]
    optional = {
        "name": message.name,
        "tool_calls": calls,
        "tool_call_id": message.call_id,
        "status": "error" if message.failed else None,
        "refusal": message.refusal,
        "stop_reason": "refusal" if message.refusal == "" else None,
        "finish_reason": "content_filter" if message.filtered else "length" if message.truncated else None,
    }
    return {"role": message.role, "content": message.text} | {k: v for k, v in optional.items() if v}


def calls_in(data: Fields) -> tuple[Call, ...]:
    """The calls under `tool_calls`, or the one under the older `function_call`."""
    listed = list_at(data, "tool_calls") or list_at(data, "toolCalls")
    if not listed and (older := data.get("function_call")):
        listed = [older]
    return tuple(_call(fields_of(call), index) for index, call in enumerate(listed))


def _call(call: Fields, index: int) -> Call:
    inner = fields_of(call.get("function") or call.get("custom")) or call
    args = inner.get("args") or inner.get("arguments") or inner.get("input")
    return make_call(call.get("id"), inner.get("name", call.get("function")), args, index)


def _refuse_unread(data: Fields) -> None:
    """A message in an unknown format must not pass as one with no words or no calls."""
    refuse_unread_call(data, _CALL_KEYS)
    for key in () if "content" in data else ("text", "value", "body", "message"):
        if data.get(key):
            raise InputError(f"a message with {key!r} belongs to a format that is not supported")
