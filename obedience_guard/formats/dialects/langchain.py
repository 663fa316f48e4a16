"""LangChain's messages: objects, or what `model_dump`, `dumpd` and `messages_to_dict` make of them."""

import json
from dataclasses import replace

from obedience_guard.formats.common import (
    Call,
    Fields,
    Message,
    fields_of,
    list_at,
    make_result,
    role_of,
    string_at,
)
from obedience_guard.formats.content import refusal_in, result_text, words_of
from obedience_guard.formats.dialects import anthropic, chat, responses
from obedience_guard.formats.endings import note_ending

# LangChain lists these blocks under `tool_calls` if they are to run.
_LISTED = frozenset(
    "tool_call tool_call_chunk invalid_tool_call tool_use function_call custom_tool_call".split()
)
# The application runs these, or lets the provider run them. All other calls have run already.
_PROPOSED = frozenset(
    "mcp_approval_request computer_call apply_patch_call shell_call local_shell_call".split()
)


def unwrap(data: Fields) -> Fields | None:
    """The fields inside what `dumpd` or `messages_to_dict` wrote, or None if it is neither."""
    if isinstance(inner := data.get("kwargs"), dict) and isinstance(path := data.get("id"), list) and path:
        return {"type": str(path[-1]).removesuffix("Chunk").removesuffix("Message").lower(), **inner}
    if isinstance(inner := data.get("data"), dict) and "content" in inner:
        return {"type": data.get("type"), **inner}
    return None


def read(data: Fields) -> list[Message]:
    """Reads a message. Calls that the provider ran while it replied come first, with their results."""
    if data.get("type") == "remove":
        return []
    role, content = role_of(data), data.get("content")
    own_id, name = string_at(data, "id") or None, string_at(data, "name")
    if role == "tool":
        call_id, failed = str(data.get("tool_call_id") or ""), data.get("status") == "error"
        return [Message(role, result_text(content), own_id, call_id=call_id, failed=failed, name=name)]
    extra = fields_of(data.get("additional_kwargs") or {})
    if role == "assistant":
        return _read_reply(data, extra, Message(role, words_of(content), own_id, name=name))
    if isinstance(content, list):
        messages = [*_approvals(content), *anthropic.read(data)]
    else:
        messages = [Message(role, words_of(content), own_id, name=name)]
    messages[-1].summary = extra.get("lc_source") == "summarization"
    return messages


def _read_reply(data: Fields, extra: Fields, reply: Message) -> list[Message]:
    content = data.get("content")
    earlier: list[Message] = []
    # Releases from before `invalid_tool_calls`, and some tracers, keep calls only among the extras or blocks.
    complete = "invalid_tool_calls" in data
    calls = chat.calls_in(data)
    if extra and not calls:
        calls = chat.calls_in({"function_call": extra.get("function_call")} if complete else extra)
    if isinstance(content, list) or "tool_outputs" in extra:
        blocks = [*(content if isinstance(content, list) else ()), *list_at(extra, "tool_outputs")]
        earlier, unlisted = _calls_in_blocks(blocks, listed=complete or bool(calls))
        known = {call.id for call in calls}
        calls = (*(call for call in unlisted if call.id not in known), *calls)
        reply.refusal = refusal_in(content)
    reply.calls = calls
    reply.malformed = bool(data.get("invalid_tool_calls"))
    if refusal := extra.get("refusal") or data.get("refusal"):
        reply.refusal = str(refusal)
    if chunks := data.get("tool_call_chunks"):
        reply.truncated = not all(is_whole_json(fields_of(chunk).get("args")) for chunk in chunks)
    if meta := fields_of(data.get("response_metadata") or {}):
        _note_metadata(reply, meta)
    return [*earlier, reply]


def _note_metadata(reply: Message, meta: Fields) -> None:
    normalized = meta.get("normalized_finish_reason")
    if normalized == "refusal":  # LangChain also says so of a reply that ended in good order.
        reply.refusal, normalized = reply.refusal or "", None
    note_ending(reply, normalized, meta.get("finish_reason"), meta.get("stop_reason"), meta.get("stopReason"))
    if details := meta.get("incomplete_details"):
        note_ending(reply, "incomplete", fields_of(details).get("reason"))
    if feedback := meta.get("prompt_feedback"):
        reply.filtered |= fields_of(feedback).get("block_reason") not in (
            None,
            0,
            "BLOCKED_REASON_UNSPECIFIED",
        )


def _calls_in_blocks(blocks: list[object], *, listed: bool) -> tuple[list[Message], list[Call]]:
    """The calls that have run, with their results, and the proposed calls that `tool_calls` leaves out."""
    earlier: list[Message] = []
    proposed: list[Call] = []
    for block in map(_standard, blocks):
        kind = string_at(block, "type")
        if kind in _LISTED and (listed or kind == "invalid_tool_call"):
            continue
        if anthropic.is_call_or_result(block):
            part = anthropic.read_block(block)
            found = [Message("assistant", calls=(part,)) if isinstance(part, Call) else part]
        else:
            found = responses.read(block) if responses.is_item(block) else []
        if kind in _LISTED or (kind in _PROPOSED and len(found) == 1):
            proposed += found[0].calls
        else:
            earlier += [replace(message, id=None, continues=False) for message in found]
    return earlier, proposed


def _approvals(content: list[object]) -> list[Message]:
    """A user's refusals of the calls that a remote MCP server asked leave for."""
    answers = (block for block in map(_standard, content) if block.get("type") == "mcp_approval_response")
    return [
        make_result(block.get("approval_request_id"), string_at(block, "reason"), failed=True)
        for block in answers
        if not block.get("approve")
    ]


def _standard(raw: object) -> Fields:
    block = fields_of(raw)
    return fields_of(block.get("value")) if block.get("type") == "non_standard" else block


def is_whole_json(arguments: object) -> bool:
    """LangChain completes a stream's unfinished arguments, so that `{"mg": 1` runs in place of 150."""
    try:
        return not arguments or json.loads(str(arguments), strict=False) is not None
    except (ValueError, RecursionError):
        return False
