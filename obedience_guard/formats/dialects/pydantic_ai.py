"""Pydantic AI's `ModelRequest` and `ModelResponse`, as objects or from `all_messages_json`."""

from obedience_guard.formats.common import (
    Fields,
    Message,
    Part,
    assemble,
    fields_of,
    list_at,
    make_call,
    make_result,
    string_at,
)
from obedience_guard.formats.content import refuse_unread_call, result_text
from obedience_guard.formats.endings import note_ending

_SPOKEN = ("text", "user-prompt", "retry-prompt", "retry-feedback", "capability", "speech")


def read(data: Fields) -> list[Message]:
    """Reads a request or a response. System prompts and tool results become messages of their own."""
    parts = [part for raw in list_at(data, "parts") if (part := _part(fields_of(raw)))]
    if data["kind"] == "request":
        # Every request repeats the instructions. They are read at the start of a turn.
        starts_turn = not any(isinstance(part, Message) and part.role == "tool" for part in parts)
        if starts_turn and (instructions := string_at(data, "instructions")):
            parts.insert(0, Message("system", instructions))
        return assemble("user", parts, data) if parts else []
    messages = assemble("assistant", parts, data)
    details = fields_of(data.get("provider_details"))
    messages[-1].refusal = string_at(details, "refusal") or None
    note_ending(messages[-1], data.get("finish_reason"), details.get("finish_reason"), data.get("state"))
    return messages


def _part(part: Fields) -> Part | None:
    kind, name = string_at(part, "part_kind"), string_at(part, "tool_name")
    content = part.get("content") or part.get("transcript")
    if kind.endswith("tool-call"):
        return make_call(part.get("tool_call_id"), part.get("tool_name"), part.get("args"))
    if kind.endswith("tool-return") or (kind == "retry-prompt" and name):
        failed = kind == "retry-prompt" or part.get("outcome", "success") != "success"
        return make_result(part.get("tool_call_id"), result_text(part.get("content")), failed, name)
    if kind == "system-prompt":
        return Message("system", result_text(content))
    if kind == "user-prompt" and isinstance(content, list | tuple):  # Text, mixed with attachments.
        return "\n".join(c if isinstance(c, str) else string_at(fields_of(c), "content") for c in content)
    if kind in _SPOKEN:
        return result_text(content)
    refuse_unread_call({"type": kind})
    return None
