"""Serialised LangChain messages, Responses items and Anthropic blocks, rewritten as chat messages."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from obedience_guard.core import limits
from obedience_guard.core.errors import InputError

Fields = Mapping[str, Any]

# Set on a call that the Responses API lists apart from the rest of its reply.
CONTINUES = "continues_reply"

# Items in which nobody speaks or acts.
_BOOKKEEPING = frozenset(
    "reasoning reasoning_deadline item_reference compaction compaction_trigger configuration_update "
    "additional_tools current_time_reminder mcp_list_tools mcp_approval_request mcp_approval_response "
    "program program_output remove".split()
)
_ARGUMENTS = ("arguments", "args", "input", "action", "actions", "operation", "queries", "code")
_TEXT = frozenset(("text", "input_text", "output_text", "text-plain"))
_MEDIA = frozenset(
    "image image_url input_image audio input_audio video media file input_file computer_screenshot".split()
)
# Marks of other APIs. Read as chat, their messages would seem to hold no calls.
_FOREIGN_KEYS = ("parts", "toolCalls", "toolInvocations", "functionCall")
_FOREIGN_BLOCKS = frozenset(("tool-call", "tool-result", "toolCall", "toolUse", "toolResult", "functionCall"))


def fields_of(value: object) -> Fields:
    """The keys of a mapping, or the attributes of a LangChain or SDK object."""
    if isinstance(value, dict):
        return value
    found = getattr(value, "__dict__", {})
    return value if "content" not in found and isinstance(value, Mapping) else found


def kind_of(data: Fields) -> str:
    kind = data.get("type")
    return kind if isinstance(kind, str) else ""


def unwrap(data: Fields) -> Fields:
    """The message inside what `dumpd`, `messages_to_dict` or a completion's choice puts around it."""
    if isinstance(inner := data.get("kwargs"), dict) and isinstance(path := data.get("id"), list) and path:
        return {"type": str(path[-1]).removesuffix("Chunk").removesuffix("Message").lower(), **inner}
    if isinstance(inner := data.get("data"), dict) and "content" in inner:
        return {"type": data.get("type"), **inner}
    if "role" in (inner := fields_of(data.get("message"))):
        return {"finish_reason": data.get("finish_reason"), **inner}
    return data


def from_item(item: Fields) -> list[Fields] | None:
    """What a Responses item other than a message stands for, or None if it is no such item."""
    kind, call_id = kind_of(item), item.get("call_id") or item.get("id")
    if kind in _BOOKKEEPING:
        return []
    failed = item.get("status") == "failed" or item.get("error")
    result = _result(call_id, item.get("output"), failed) | {"id": item.get("id")}
    if kind.endswith(("_call_output", "_search_output")):
        return [result]
    if not kind.endswith("_call"):
        return None
    name = item.get("name") or (None if kind == "function_call" else kind.removesuffix("_call"))
    args = next((item[key] for key in _ARGUMENTS if item.get(key)), None)
    call = {
        "role": "assistant",
        "id": item.get("id"),
        "tool_calls": [{"id": call_id, "name": name, "args": getattr(args, "__dict__", args)}],
        "status": item.get("status"),
        "finish_reason": item.get("finish_reason"),
        CONTINUES: True,
    }
    return [call, result] if failed or item.get("output") is not None else [call]


def from_blocks(data: Fields, role: str) -> Iterator[Fields]:
    """One message for each tool result among the content blocks, and one for each run of blocks between."""
    blocks: list[Any] = []
    calls: list[Fields] = []
    split = False
    for raw in data["content"]:
        block = fields_of(raw)
        kind = kind_of(block)
        if kind.endswith("tool_result"):
            if calls:
                yield {"role": role, "content": blocks, "tool_calls": calls}
                blocks, calls = [], []
            failed, split = block.get("is_error") or block.get("status") == "failed", True
            yield _result(block.get("tool_use_id"), block.get("content"), failed)
        elif role == "assistant" and kind.endswith(("tool_use", "tool_call", "function_call")):
            args = next((block[key] for key in _ARGUMENTS if block.get(key)), None)
            calls.append(
                {"id": block.get("call_id") or block.get("id"), "name": block.get("name"), "args": args}
            )
        elif foreign := _FOREIGN_BLOCKS.intersection((kind, *block)):
            raise InputError(f"a {min(foreign)!r} block belongs to a format that is not supported")
        else:
            blocks.append(raw)
    if blocks or calls or not split:
        yield {**data, "content": blocks, "tool_calls": data.get("tool_calls") or calls}


def _result(call_id: object, content: object, failed: object) -> dict[str, Any]:
    return {"role": "tool", "tool_call_id": call_id, "content": content, "status": failed and "error"}


def refuse_foreign(data: Fields) -> None:
    for key in _FOREIGN_KEYS if "content" in data else (*_FOREIGN_KEYS, "text", "value", "body", "message"):
        if data.get(key):
            raise InputError(f"a message with {key!r} belongs to a format that is not supported")


def text_of(content: object, role: str) -> str:
    """The words in a message, without thinking or attachments. A tool's own data comes back as JSON."""
    if content is None or isinstance(content, str):
        return content or ""
    blocks = content if isinstance(content, list | tuple) else [content]
    parts = []
    for raw in blocks:
        block = {"type": "text", "text": raw} if isinstance(raw, str) else fields_of(raw)
        kind, text = kind_of(block), block.get("text")
        if isinstance(text, str) and (kind in _TEXT or (role != "tool" and "reasoning" not in kind)):
            parts.append(text)
        elif not kind or (role == "tool" and kind not in _MEDIA):
            try:
                return json.dumps(content, ensure_ascii=False, default=str, skipkeys=True)
            except (RecursionError, ValueError):
                raise InputError(f"content is nested deeper than the limit of {limits.NESTING}") from None
    return "\n".join(parts)
