"""LangChain messages and OpenAI dicts, brought to one shape."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from obedience_guard.core import limits
from obedience_guard.core.errors import InputError

Role = Literal["system", "user", "assistant", "tool"]
_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "aimessagechunk": "assistant",
    "tool": "tool",
    "function": "tool",
}


@dataclass(frozen=True, slots=True)
class Call:
    id: str
    name: str
    args: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Message:
    role: Role
    text: str = ""
    id: str | None = None
    calls: tuple[Call, ...] = ()
    call_id: str = ""  # the call that a tool message answers
    failed: bool = False  # that call did not run
    refusal: str | None = None  # the API's refusal field; empty when streaming lost its text
    filtered: bool = False
    truncated: bool = False
    malformed: bool = False  # it has a call whose arguments did not parse
    summary: bool = False  # it stands for earlier messages


def message_id(raw: object) -> str | None:
    found = raw.get("id") if isinstance(raw, dict) else getattr(raw, "id", None)
    return found if isinstance(found, str) else None


def parse_message(raw: object) -> Message:
    """Reads one message, or raises `InputError` for what is not one or is past a limit."""
    if isinstance(raw, Message):
        return raw
    if isinstance(raw, str):
        raw = ("user", raw)
    if isinstance(raw, tuple) and len(raw) == 2:
        raw = {"role": raw[0], "content": raw[1]}
    data = raw if isinstance(raw, Mapping) else getattr(raw, "__dict__", {})
    name = data.get("role") or data.get("type")
    role = _ROLES.get(str(name).strip().lower())
    if role is None:
        raise InputError(f"unknown role {str(name)[:40]!r}" if name else "not a message: it has no role")
    content, extra = data.get("content"), _mapping(data.get("additional_kwargs"))
    text = _text(content)
    if len(text) > limits.MESSAGE_CHARACTERS:
        raise InputError(f"a message is longer than the limit of {limits.MESSAGE_CHARACTERS:,} characters")
    if role == "assistant":
        return _reply(data, text, extra)
    return Message(
        role,
        text,
        message_id(raw),
        call_id=str(data.get("tool_call_id") or ""),
        failed=data.get("status") == "error",
        summary=extra.get("lc_source") == "summarization",
    )


def _reply(data: Mapping[str, Any], text: str, extra: Mapping[str, Any]) -> Message:
    listed = data.get("tool_calls") or ([data["function_call"]] if data.get("function_call") else [])
    if not isinstance(listed, list | tuple):
        raise InputError("tool_calls is not a list")
    if len(listed) > limits.CALLS_PER_MESSAGE:
        raise InputError(f"a message has more than the limit of {limits.CALLS_PER_MESSAGE} tool calls")
    meta = _mapping(data.get("response_metadata"))
    endings = [meta.get(key) for key in ("normalized_finish_reason", "finish_reason", "stop_reason")]
    endings += [data.get("finish_reason"), data.get("stop_reason")]
    refusal = data.get("refusal") or extra.get("refusal") or _refusal_block(data.get("content"))
    return Message(
        "assistant",
        text,
        message_id(data),
        calls=tuple(_call(call, index) for index, call in enumerate(listed)),
        refusal=str(refusal) if refusal else "" if "refusal" in endings else None,
        filtered="content_filter" in endings or "SAFETY" in endings,
        truncated="length" in endings or "max_tokens" in endings,
        malformed=bool(data.get("invalid_tool_calls")),
    )


def _call(raw: object, index: int) -> Call:
    call = _mapping(raw)
    inner = _mapping(call.get("function")) or call
    if not isinstance(name := inner.get("name"), str):
        raise InputError("a tool call has no name")
    args = inner.get("args", inner.get("arguments")) or {}
    if isinstance(args, str):
        try:
            args = json.loads(args)
        except RecursionError:
            raise InputError(f"arguments are nested deeper than the limit of {limits.NESTING}") from None
        except ValueError:
            pass  # still a call: it is judged with its raw arguments
    return Call(str(call.get("id") or f"#{index}"), name, args if isinstance(args, dict) else {"input": args})


def _mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else getattr(value, "__dict__", {})


def _text(content: object) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list) and all(isinstance(b, str) or "type" in _mapping(b) for b in content):
        parts = (block if isinstance(block, str) else _mapping(block).get("text") for block in content)
        if text := "\n".join(part for part in parts if isinstance(part, str)):
            return text
        return ""
    return json.dumps(content, ensure_ascii=False, default=str)


def _refusal_block(content: object) -> str | None:
    for block in map(_mapping, content if isinstance(content, list) else ()):
        if block.get("type") == "refusal":
            return str(block.get("refusal") or block.get("text") or "refusal")
    return None
