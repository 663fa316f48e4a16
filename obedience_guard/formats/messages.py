"""Messages from LangChain, OpenAI and Anthropic, brought to one shape."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from obedience_guard.core import limits
from obedience_guard.core.errors import InputError
from obedience_guard.core.verdict import Verdict
from obedience_guard.formats import dialects
from obedience_guard.formats.dialects import Fields, fields_of

Role = Literal["system", "user", "assistant", "tool"]
_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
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
    continues: bool = False  # its calls belong to the reply before it, if there is one


class Placed(NamedTuple):
    """A message, with the index in the caller's own list at which it begins and at which each call stands."""

    message: Message
    start: int
    call_indexes: tuple[int, ...]

    def locate(self, verdict: Verdict) -> int:
        """The index of the first call held for harm; failing that, the first stopped, or just the first."""
        ranks = [(all(f.level != "hold" for f in d.findings), d.allowed) for d in verdict.decisions]
        return self.call_indexes[ranks.index(min(ranks))]


def message_id(raw: object) -> str | None:
    found = raw.get("id") if isinstance(raw, dict) else getattr(raw, "id", None)
    if not isinstance(found, str) and isinstance(raw, dict) and "role" not in raw:
        found = dialects.unwrap(raw).get("id")
    return found if isinstance(found, str) else None


def parse_message(raw: object) -> Message:
    """Reads one message, or raises `InputError` for what is not one or is past a limit.

    Of one that stands for several, this is the last. Read a history with `parse_messages`.
    """
    parts = split_message(raw)
    return parts[-1] if parts else Message("assistant", id=message_id(raw))


def parse_messages(raws: Iterable[object]) -> Iterator[Placed]:
    """Reads a history lazily. Anthropic's tool results are split apart, and a Responses reply is joined."""
    reply: Placed | None = None  # one that more calls may join
    for index, raw in enumerate(raws):
        for message in split_message(raw):
            placed = Placed(message, index, (index,) * len(message.calls))
            if reply and message.continues:
                placed = _join(reply, placed)
            elif reply:
                yield reply
            reply = (
                placed if message.role == "assistant" and (message.continues or not message.calls) else None
            )
            if reply is None:
                yield placed
    if reply:
        yield reply


def parse_last(raws: Sequence[object]) -> Message:
    """The message that `parse_messages` ends with, without reading the whole history."""
    start = len(raws) - 1
    parts = split_message(raws[start])
    if parts and not parts[-1].continues:
        return parts[-1]
    while start and (not parts or parts[-1].continues):
        start -= 1
        parts = split_message(raws[start])
    tail = list(parse_messages(raws[start:]))
    return tail[-1].message if tail else Message("assistant")


def split_message(raw: object) -> list[Message]:
    """The messages that one entry of a history stands for: nearly always one."""
    if isinstance(raw, Message):
        return [raw]
    if isinstance(raw, str):
        return [_read({"content": raw}, "user")]
    if isinstance(raw, tuple | list) and len(raw) == 2 and isinstance(raw[0], str):
        raw = {"role": raw[0], "content": raw[1]}
    data = fields_of(raw)
    if "content" not in data:
        data = dialects.unwrap(data)
    name = data.get("role") or data.get("type")
    role = _role(name)
    if role is None:
        if (parts := dialects.from_item(data)) is not None:
            return [_read(part, part["role"]) for part in parts]
        what = "role" if data.get("role") else "type"
        raise InputError(f"unknown {what} {name[:40]!r}" if isinstance(name, str) else "it has no role")
    if "additional_kwargs" not in data:
        dialects.refuse_foreign(data)
    if "invalid_tool_calls" in data:  # LangChain has listed the calls that it will run
        legacy = isinstance(raw, dict) and fields_of(data.get("additional_kwargs")).get("function_call")
        return [_read({**data, "function_call": legacy} if legacy else data, role)]
    if role != "tool" and isinstance(data.get("content"), list):
        *rest, last = dialects.from_blocks(data, role)
        parts = [*rest, {**last, "id": data.get("id")}]
        return [_read(part, _role(part.get("role")) or role) for part in parts]
    return [_read(data, role)]


def _role(name: object) -> Role | None:
    if not isinstance(name, str):
        return None
    return _ROLES.get(name) or _ROLES.get(name.strip().lower().removesuffix("chunk").removesuffix("message"))


def _read(data: Fields, role: Role) -> Message:
    text, extra = dialects.text_of(data.get("content"), role), fields_of(data.get("additional_kwargs", {}))
    if len(text) > limits.MESSAGE_CHARACTERS:
        raise InputError(f"a message is longer than the limit of {limits.MESSAGE_CHARACTERS:,} characters")
    own_id = found if isinstance(found := data.get("id"), str) else None
    if role != "assistant":
        return Message(
            role,
            text,
            own_id,
            call_id=str(data.get("tool_call_id") or ""),
            failed=data.get("status") == "error",
            summary=extra.get("lc_source") == "summarization",
        )
    meta = fields_of(data.get("response_metadata", {}))
    endings = [meta.get("normalized_finish_reason"), meta.get("finish_reason"), meta.get("stop_reason")]
    endings += [data.get("finish_reason"), data.get("stop_reason")]
    refusal = data.get("refusal") or extra.get("refusal") or _refusal_block(data.get("content"))
    return Message(
        role,
        text,
        own_id,
        calls=_calls(data, extra),
        refusal=str(refusal) if refusal else "" if "refusal" in endings else None,
        filtered="content_filter" in endings or "SAFETY" in endings,
        truncated="length" in endings or "max_tokens" in endings or data.get("status") == "incomplete",
        malformed=bool(data.get("invalid_tool_calls")),
        continues=dialects.CONTINUES in data,
    )


def _calls(data: Fields, extra: Fields) -> tuple[Call, ...]:
    if "invalid_tool_calls" in data:
        extra = {}  # only older LangChain releases, which lack that field, kept the calls among the extras
    listed = data.get("tool_calls") or extra.get("tool_calls")
    if not listed:
        legacy = data.get("function_call") or extra.get("function_call")
        return (_call(legacy, 0),) if legacy else ()
    if not isinstance(listed, list | tuple):
        raise InputError("tool_calls is not a list")
    _limit_calls(len(listed))
    return tuple(_call(call, index) for index, call in enumerate(listed))


def _call(raw: object, index: int) -> Call:
    call = fields_of(raw)
    inner = fields_of(call.get("function") or call.get("custom") or call)
    if not isinstance(name := inner.get("name"), str):
        raise InputError("a tool call has no name")
    args = inner.get("args") or inner.get("arguments") or inner.get("input") or {}
    if isinstance(args, str):
        try:
            args = json.loads(args, strict=False)
        except RecursionError:
            raise InputError(f"arguments are nested deeper than the limit of {limits.NESTING}") from None
        except ValueError:
            pass  # still a call: it is judged with its raw arguments
    return Call(str(call.get("id") or f"#{index}"), name, args if isinstance(args, dict) else {"input": args})


def _limit_calls(count: int) -> None:
    if count > limits.CALLS_PER_MESSAGE:
        raise InputError(f"a message has more than the limit of {limits.CALLS_PER_MESSAGE} tool calls")


def _join(reply: Placed, more: Placed) -> Placed:
    first, last = reply.message, more.message
    _limit_calls(len(calls := first.calls + last.calls))
    filtered = first.filtered or last.filtered
    joined = replace(first, id=last.id or first.id, calls=calls, filtered=filtered, truncated=last.truncated)
    return Placed(replace(joined, continues=False), reply.start, reply.call_indexes + more.call_indexes)


def _refusal_block(content: object) -> str | None:
    for block in map(fields_of, content if isinstance(content, list) else ()):
        if block.get("type") == "refusal":
            return str(block.get("refusal") or block.get("text") or "refusal")
    return None
