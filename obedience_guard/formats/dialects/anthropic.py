"""Anthropic's messages, whose calls and results are blocks of the content."""

from collections.abc import Iterator

from obedience_guard.formats.common import (
    Call,
    Fields,
    Message,
    Part,
    assemble,
    fields_of,
    make_call,
    make_result,
    role_of,
    string_at,
)
from obedience_guard.formats.content import refusal_in, refuse_unread_call, result_text, words_of
from obedience_guard.formats.endings import note_ending

# Gateways and LangChain put calls in the same place under their own names.
_CALLS = ("tool_use", "tool_call", "function_call")


def is_call_or_result(block: Fields) -> bool:
    """Whether a content block is a call, run by the client or by the provider, or a call's result."""
    return string_at(block, "type").endswith((*_CALLS, "tool_result"))


def read(data: Fields) -> list[Message]:
    """Reads a message with a list of blocks. Each tool result becomes a message of its own."""
    content = data["content"]
    messages = assemble(role_of(data), _parts(content), data)
    if (last := messages[-1]).role == "assistant":
        last.refusal = refusal_in(content)
        last.truncated = any(string_at(fields_of(b), "type").startswith("incomplete_") for b in content)
        note_ending(last, data.get("stop_reason"), data.get("finish_reason"))
    return messages


def read_block(block: Fields) -> Call | Message:
    """The call or the result in a block for which `is_call_or_result` holds."""
    if string_at(block, "type").endswith(_CALLS):
        args = block.get("input") or block.get("args") or block.get("arguments")
        return make_call(block.get("call_id") or block.get("id"), block.get("name"), args)
    failed = block.get("is_error") or block.get("status") in ("failed", "error")
    text = result_text(block.get("content", block.get("output")))
    return make_result(block.get("tool_use_id") or block.get("tool_call_id"), text, failed)


def _parts(content: list[object]) -> Iterator[Part]:
    for raw in content:
        if is_call_or_result(block := fields_of(raw)):
            yield read_block(block)
            if "tool_type" in block:  # Inspect keeps a provider's call and its result in one block.
                yield make_result(block.get("id"), result_text(block.get("result")), block.get("error"))
        else:
            refuse_unread_call(block)
            if words := words_of([raw]):
                yield words
