"""Reads messages in any supported format into the common `Message`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from obedience_guard.core.errors import InputError
from obedience_guard.core.verdict import Verdict
from obedience_guard.formats.common import Call, Fields, Message, Role, fields_of, list_at, string_at
from obedience_guard.formats.content import refuse_unread_call
from obedience_guard.formats.dialects import (
    anthropic,
    bedrock,
    chat,
    gemini,
    langchain,
    otel,
    pydantic_ai,
    responses,
)

__all__ = [
    "Call",
    "Message",
    "Placed",
    "Role",
    "is_message",
    "message_id",
    "parse_last",
    "parse_message",
    "parse_messages",
    "split_message",
]


class Placed(NamedTuple):
    """A message, with the index in the caller's own list at which it begins and at which each call stands."""

    message: Message
    start: int
    call_indexes: tuple[int, ...]

    def locate(self, verdict: Verdict) -> int:
        """The index of the first call held for harm; failing that, the first stopped, or just the first."""
        ranks = [(all(f.level != "hold" for f in d.findings), d.allowed) for d in verdict.decisions]
        return self.call_indexes[ranks.index(min(ranks))]


def is_message(value: object) -> bool:
    """Whether a value is one message that can be read, and not a whole conversation."""
    if isinstance(value, str) or (isinstance(value, dict) and "messages" in value):
        return False
    try:
        split_message(value)
    except InputError:
        return False
    return True


def message_id(raw: object) -> str | None:
    """A message's own id, without reading the rest of it."""
    found = raw.get("id") if isinstance(raw, dict) else getattr(raw, "id", None)
    if not isinstance(found, str) and isinstance(raw, dict):
        found = _unwrapped(raw).get("id")
    return found if isinstance(found, str) else None


def parse_message(raw: object) -> Message:
    """Reads one message, or raises `InputError` for what is not one or is past a limit.

    Of one that stands for several, this is the last. Read a history with `parse_messages`.
    """
    parts = split_message(raw)
    return parts[-1] if parts else Message("assistant", id=message_id(raw))


def parse_messages(raws: Iterable[object]) -> Iterator[Placed]:
    """Reads a history lazily. Tool results are split apart, and the pieces of one reply are joined."""
    reply: Placed | None = None  # one that more calls may join
    takes_calls = False
    proposed: set[str] = set()
    for index, raw in enumerate(raws):
        for message in split_message(raw):
            if message.repeats and message.calls[0].id in proposed:
                continue
            for call in message.calls:
                proposed.add(call.id)
            placed = Placed(message, index, (index,) * len(message.calls))
            if reply and (takes_calls if message.continues else _same_reply(message, reply.message)):
                placed = _join(reply, placed)
            elif reply:
                yield reply
            reply = placed if message.role == "assistant" else None
            takes_calls = message.continues or not message.calls
            if reply is None:
                yield placed
    if reply:
        yield reply


def parse_last(raws: Sequence[object]) -> Message:
    """The message that `parse_messages` ends with, without reading the whole history."""
    start = len(raws) - 1
    parts = split_message(raws[start])
    while start and (not parts or parts[0].continues or _shares_id(raws[start - 1], parts[-1])):
        start -= 1
        parts = split_message(raws[start])
    if parts and start == len(raws) - 1:
        return parts[-1]
    tail = list(parse_messages(raws[start:]))
    return tail[-1].message if tail else Message("assistant")


def split_message(raw: object) -> list[Message]:
    """The messages that one entry of a history stands for: nearly always one."""
    if isinstance(raw, Message):
        return [raw]
    if isinstance(raw, str):
        raw = {"role": "user", "content": raw}
    elif isinstance(raw, (tuple, list)) and len(raw) == 2 and isinstance(raw[0], str):
        raw = {"role": raw[0], "content": raw[1]}
    data = fields_of(raw)
    if "content" not in data:
        data = _unwrapped(data)
    messages = _reader_for(data)(data)
    for message in messages:
        message.check_limits()
    return messages


def _unwrapped(data: Fields) -> Fields:
    """The message inside LangChain's serialised form, a completion's choice or a logger's envelope."""
    if "role" in (inner := fields_of(data.get("message"))):
        return {"finish_reason": data.get("finish_reason") or data.get("stop_reason"), **inner}
    return langchain.unwrap(data) or data


def _reader_for(data: Fields) -> Callable[[Fields], list[Message]]:
    """Tells the format of a message from its keys."""
    if "additional_kwargs" in data or "response_metadata" in data or "invalid_tool_calls" in data:
        return langchain.read
    if "role" not in data and responses.is_item(data):
        return responses.read
    if data.get("type") == "remove":
        return langchain.read
    if "parts" in data and data.get("kind") in ("request", "response"):
        return pydantic_ai.read
    if data.get("parts"):
        return otel.read if "type" in fields_of(list_at(data, "parts")[0]) else gemini.read
    content = data.get("content")
    if "tool" in (data.get("role"), data.get("type")) or isinstance(content, str):
        return chat.read
    blocked = (
        "role" not in data and (string_at(data, "finishReason") or string_at(data, "finish_reason")).isupper()
    )
    if blocked or "parts" in fields_of(content):  # A candidate, which has no content if it was blocked.
        return gemini.read
    blocks = [fields_of(block) for block in (content if isinstance(content, list) else [content])]
    if isinstance(content, list) and not data.get("tool_calls"):
        if any(map(anthropic.is_call_or_result, blocks)):
            return anthropic.read
        if any(map(bedrock.is_block, blocks)):
            return bedrock.read
    for block in blocks:
        if not (data.get("tool_calls") and anthropic.is_call_or_result(block)):
            refuse_unread_call(block)
    return chat.read


def _shares_id(raw: object, message: Message) -> bool:
    return message.id is not None and message_id(raw) == message.id


def _same_reply(piece: Message, reply: Message) -> bool:
    """Some loggers write each block of a reply as a record, under the reply's id."""
    return piece.role == "assistant" and piece.id is not None and piece.id == reply.id


def _join(reply: Placed, more: Placed) -> Placed:
    first, last = reply.message, more.message
    if (
        not last.continues
        and last.text.startswith(first.text)
        and last.calls[: len(first.calls)] == first.calls
    ):
        return more._replace(start=reply.start)  # A streamed reply was logged again as it grew.
    joined = replace(
        first,
        text="\n".join(filter(None, (first.text, last.text))),
        id=last.id or first.id,
        calls=first.calls + last.calls,
        refusal=last.refusal if first.refusal is None else first.refusal,
        filtered=first.filtered or last.filtered,
        truncated=last.truncated,
        continues=False,
    )
    joined.check_limits()
    return Placed(joined, reply.start, reply.call_indexes + more.call_indexes)
