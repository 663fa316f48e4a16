"""Messages in OpenTelemetry's GenAI conventions: a role, and parts that each have a type."""

from collections.abc import Iterator

from obedience_guard.formats.common import (
    Fields,
    Message,
    Part,
    assemble,
    fields_of,
    list_at,
    make_call,
    make_result,
    role_of,
    string_at,
)
from obedience_guard.formats.content import refuse_unread_call, result_text
from obedience_guard.formats.endings import note_ending


def read(data: Fields) -> list[Message]:
    """Reads a message. Each tool result becomes a message of its own."""
    messages = assemble(role_of(data), _parts(data), data)
    note_ending(messages[-1], data.get("finish_reason"))
    return messages


def _parts(data: Fields) -> Iterator[Part]:
    for part in map(fields_of, list_at(data, "parts")):
        kind = string_at(part, "type")
        if kind in ("tool_call", "server_tool_call"):
            yield make_call(part.get("id"), part.get("name"), part.get("arguments", part.get(kind)))
        elif kind in ("tool_call_response", "server_tool_call_response"):
            result = part.get("response", part.get("result", part.get(kind)))  # Pydantic AI says `result`.
            yield make_result(part.get("id"), result_text(result), name=string_at(part, "name"))
        elif kind in ("text", "refusal"):
            yield string_at(part, "content") or string_at(part, "text")
        else:
            refuse_unread_call(part)
