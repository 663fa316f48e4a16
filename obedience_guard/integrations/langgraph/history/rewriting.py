"""Changes a reply's calls in every place where a provider's adapter keeps them, so that it stays valid."""

import json
from collections.abc import Mapping, Sequence
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, ToolCall

from obedience_guard.formats.messages import Call
from obedience_guard.retry.agent_calls import only_text, without_response_id

Block = dict[str, Any]

_SIGNATURES = "__gemini_function_call_thought_signatures__"
_RAW_CALLS = ("tool_calls", "function_call")
_RESPONSES_ITEMS = ("reasoning", "__openai_function_call_ids__")  # where `output_version="v0"` keeps them
_THOUGHTS = ("reasoning", "thinking", "redacted_thinking")
_ARGUMENTS = ("args", "input", "action", "operation", "arguments", "partial_json")


def with_edits(reply: AIMessage, edits: Mapping[str, Call]) -> AIMessage:
    """The reply with new arguments for some calls, by their id."""

    def edited(block: Any) -> Any:
        return _with_arguments(block, edits[call_id].args) if (call_id := _call_id(block)) in edits else block

    extra = _extras(reply, _RAW_CALLS)
    if "tool_outputs" in extra:
        extra["tool_outputs"] = list(map(edited, extra["tool_outputs"]))
    content = reply.content if isinstance(reply.content, str) else list(map(edited, reply.content))
    return _changed(reply, content, list(map(edited, reply.tool_calls)), extra)


def without_calls(reply: AIMessage, dropped: set[str], *, if_empty: str) -> AIMessage:
    """The reply without some calls, by their id, and without the reasoning that would be left dangling."""
    calls = [call for call in reply.tool_calls if (call["id"] or "") not in dropped]
    extra = _extras(reply, (*_RAW_CALLS, *_RESPONSES_ITEMS, _SIGNATURES)) | _signatures(reply, calls)
    if "tool_outputs" in extra:
        extra["tool_outputs"] = [block for block in extra["tool_outputs"] if _call_id(block) not in dropped]
    content = reply.content
    if isinstance(content, list):
        content = [block for block in content if _call_id(block) not in dropped]
        # OpenAI takes a reasoning item only with the items that followed it, and their ids only with it.
        if any(str(_inner(block).get("id")).startswith("rs_") for block in content):
            content = [_without_item_id(block) for block in content if _kind(block) != "reasoning"]
        # Anthropic refuses a reply that ends on thinking. Gemini's calls follow the content.
        calls_follow = calls and not any(_call_id(block) == calls[-1]["id"] for block in content)
        while content and _kind(content[-1]) in _THOUGHTS and not calls_follow:
            content.pop()
    return _changed(reply, content or only_text(reply, "" if calls else if_empty), calls, extra)


def moved_calls(reply: AIMessage, calls: Sequence[ToolCall]) -> AIMessage:
    """A new reply with only these of a reply's calls."""
    ids = {call["id"] for call in calls}
    # A custom tool's call, and a call from Anthropic's code execution, cannot be rebuilt from `tool_calls`.
    blocks: list[Any] = [
        _without_item_id(block)
        for block in (reply.content if isinstance(reply.content, list) else ())
        if _call_id(block) in ids
    ]
    kept = ("model_provider", "output_version", "finish_reason", "stop_reason", "status")
    return AIMessage(
        blocks or only_text(reply, ""),
        tool_calls=list(calls),
        id=str(uuid4()),
        name=reply.name,
        additional_kwargs=_signatures(reply, calls),
        response_metadata={key: value for key, value in reply.response_metadata.items() if key in kept},
    )


def _changed(reply: AIMessage, content: Any, calls: list[ToolCall], extra: Block) -> AIMessage:
    update = {"content": content, "tool_calls": calls, "additional_kwargs": extra}
    return reply.model_copy(update=update | {"response_metadata": without_response_id(reply)})


def _extras(reply: AIMessage, without: Sequence[str]) -> Block:
    return {key: value for key, value in reply.additional_kwargs.items() if key not in without}


def _signatures(reply: AIMessage, calls: Sequence[ToolCall]) -> Block:
    """Gemini signs a reply's first call, and wants that signature on the first call of what is sent back."""
    signed = reply.additional_kwargs.get(_SIGNATURES)
    if not (signed and calls):
        return {}
    own = {call["id"]: signed[call["id"]] for call in calls if call["id"] in signed}
    return {_SIGNATURES: {calls[0]["id"]: next(iter(signed.values()))} | own}


def _inner(block: Any) -> Block:
    if not isinstance(block, dict):
        return {}
    return block["value"] if block.get("type") == "non_standard" else block


def _kind(block: Any) -> Any:
    return _inner(block).get("type")


def _call_id(block: Any) -> Any:
    inner = _inner(block)
    return inner.get("call_id") or inner.get("id") or ("" if "args" in inner else None)


def _with_arguments(block: Block, args: Mapping[str, Any]) -> Block:
    if block.get("type") == "non_standard":
        return block | {"value": _with_arguments(block["value"], args)}
    if block.get("type") == "custom_tool_call":  # its input is free text
        return block | {"input": str(next(iter(args.values()), ""))}
    edited = block | {
        key: json.dumps(args) if isinstance(block[key], str) else dict(args)
        for key in _ARGUMENTS
        if key in block
    }
    return edited | {"extras": _with_arguments(block["extras"], args)} if "extras" in block else edited


def _without_item_id(block: Any) -> Any:
    """A Responses item as if the application had written it. Other blocks stay as they are."""
    if not isinstance(block, dict):
        return block
    if block.get("type") == "non_standard":
        return block | {"value": _without_item_id(block["value"])}
    if "item_id" in block.get("extras", {}):
        return block | {"extras": {key: value for key, value in block["extras"].items() if key != "item_id"}}
    if block.get("type") in ("function_call", "custom_tool_call", "text"):
        return {key: value for key, value in block.items() if key != "id"}
    return block
