"""Reads messages in any supported format into the common `Message`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from obedience_guard.core.verdict import Verdict
from obedience_guard.formats.common import Call, Fields, Message, Role, fields_of
from obedience_guard.formats.content import refuse_unread_call
from obedience_guard.formats.dialects import anthropic, chat, langchain, responses

__all__ = [
    "Call",
    "Message",
    "Placed",
    "Role",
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


def message_id(raw: object) -> str | None:
    """A message's own id, without reading the rest of it."""
    found = raw.get("id") if isinstance(raw, dict) else getattr(raw, "id", None)
    if not isinstance(found, str) and isinstance(raw, dict):
        found = (langchain.unwrap(raw) or fields_of(raw.get("message"))).get("id")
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
    proposed: set[str] = set()
    for index, raw in enumerate(raws):
        for message in split_message(raw):
            if message.repeats and message.calls[0].id in proposed:
                continue
            for call in message.calls:
                proposed.add(call.id)
            placed = Placed(message, index, (index,) * len(message.calls))
            if reply and message.continues:
                placed = _join(reply, placed)
            elif reply:
                yield reply
            if message.role == "assistant" and (message.continues or not message.calls):
                reply = placed
            else:
                reply = None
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
        raw = {"role": "user", "content": raw}
    elif isinstance(raw, (tuple, list)) and len(raw) == 2 and isinstance(raw[0], str):
        raw = {"role": raw[0], "content": raw[1]}
    data = fields_of(raw)
    if "content" not in data:
        data = langchain.unwrap(data) or data
    messages = _reader_for(data)(data)
    for message in messages:
        message.check_limits()
    return messages


def _reader_for(data: Fields) -> Callable[[Fields], list[Message]]:
    """Tells the format of a message from its keys."""
    if "additional_kwargs" in data or "response_metadata" in data or "invalid_tool_calls" in data:
        return langchain.read
    if "role" not in data and responses.is_item(data):
        return responses.read
    if data.get("type") == "remove":
        return langchain.read
    content = data.get("content")
    if isinstance(content, list) and "tool" not in (data.get("role"), data.get("type")):
        blocks = [fields_of(block) for block in content]
        if not data.get("tool_calls") and any(map(anthropic.is_call_or_result, blocks)):
            return anthropic.read
        for block in blocks:
            if not anthropic.is_call_or_result(block):
                refuse_unread_call(block)
    return chat.read


def _join(reply: Placed, more: Placed) -> Placed:
    first, last = reply.message, more.message
    joined = replace(
        first,
        id=last.id or first.id,
        calls=first.calls + last.calls,
        filtered=first.filtered or last.filtered,
        truncated=last.truncated,
        continues=False,
    )
    joined.check_limits()
    return Placed(joined, reply.start, reply.call_indexes + more.call_indexes)
