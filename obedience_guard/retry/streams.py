"""Finds calls that a broken stream left unfinished.

LangChain completes unfinished arguments and drops the raw text, so `{"mg": 1` would run in place of 150.
"""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, ToolCallChunk
from langchain_core.output_parsers.openai_tools import make_invalid_tool_call

from obedience_guard.formats.dialects.langchain import is_whole_json

_ENDINGS = ("finish_reason", "normalized_finish_reason", "finish_state", "stop_reason", "status")


def note_streamed_calls(reply: AIMessage, chunks: Sequence[ToolCallChunk]) -> None:
    """Marks a reply as cut off or as whole, from the pieces of its calls as they were streamed."""
    ids: dict[object, str | None] = {}
    pieces: dict[str | None, list[str]] = {}
    for chunk in chunks:
        ids[chunk["index"]] = call_id = chunk["id"] or ids.get(chunk["index"])
        pieces.setdefault(call_id, []).append(chunk["args"] or "")
    if not reply.tool_calls:
        return
    *earlier, last = reply.tool_calls
    raw = {call_id: "".join(parts) for call_id, parts in pieces.items()}
    for call in earlier:  # calls may be streamed side by side, and only the last is held for a cut-off
        if not is_whole_json(raw.get(call["id"])):
            function = {"name": call["name"], "arguments": raw[call["id"]]}
            reply.tool_calls.remove(call)
            reply.invalid_tool_calls.append(
                make_invalid_tool_call(
                    {"id": call["id"], "function": function}, "The arguments were cut off."
                )
            )
    arguments, ended = raw.get(last["id"]), _ended(reply)
    if not is_whole_json(arguments) or (arguments == "" and not ended):
        reply.response_metadata["finish_reason"] = "incomplete"
    elif not ended:
        reply.response_metadata["finish_reason"] = "tool_calls"  # some servers never send one


def marked_if_cut_off(reply: AIMessage) -> AIMessage:
    """For a stream that nobody watched: a reply with calls that ends without a reason counts as cut off."""
    metadata = reply.response_metadata
    if metadata.get("model_provider") in ("openai", "anthropic") and reply.tool_calls and not _ended(reply):
        return reply.model_copy(update={"response_metadata": metadata | {"finish_reason": "incomplete"}})
    return reply


def _ended(reply: AIMessage) -> bool:
    """A reply that was not streamed has one of these keys, even if its server left the value empty."""
    return any(reply.response_metadata.get(key, "in_progress") != "in_progress" for key in _ENDINGS)
