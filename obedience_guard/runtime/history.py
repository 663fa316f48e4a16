"""Prepares a history for the guard: the system prompt in its place, and calls as their tools receive them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from zlib import crc32

from obedience_guard.core.errors import InputError
from obedience_guard.formats.messages import Call, message_id, parse_message, split_message


def with_calls(reply: Any, calls: Sequence[Call]) -> list[Any]:
    """The messages that a reply stands for, with these calls in place of the same calls as they were made."""
    try:
        *earlier, last = split_message(reply)
    except InputError:  # the guard meets the same fault, and holds
        return [reply]
    if len(calls) != len(last.calls):
        by_id = {call.id: call for call in calls}
        calls = [by_id.get(call.id, call) for call in last.calls]
    return [*earlier, replace(last, calls=tuple(calls))]


def insert_prompt(messages: list[Any], prompt: str, last_read: str, cursor: list[str]) -> str:
    """Puts a new system prompt before what is new, and returns its digest if it did."""
    if (mark := f"{crc32(prompt.encode(errors='replace')):x}") == last_read:
        return ""
    end = len(messages) - 1
    new = (i for i, m in enumerate(messages) if message_id(m) not in cursor and not _is_result(m))
    if (place := next(new, end)) == end and last_read:
        return ""  # a prompt that changes within a turn is read at the next turn
    messages.insert(place, ("system", prompt))
    return mark


def _is_result(message: Any) -> bool:
    """Nothing may come between a call and its result."""
    try:
        return parse_message(message).role == "tool"
    except InputError:
        return False
