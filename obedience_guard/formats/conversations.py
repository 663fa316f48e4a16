"""Finds the conversation in one record of a log."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from obedience_guard.core.errors import InputError
from obedience_guard.formats.messages import Placed, parse_messages, split_message

_THREAD_KEYS = ("conversation_id", "thread_id", "session_id")
_REQUEST_KEYS = ("request", "body", "params", "values")


class Conversation(NamedTuple):
    """Indexes count the record's own messages and then its response. A separate system prompt is at -1."""

    id: str | int | None
    messages: list[Placed]


def is_message(value: Any) -> bool:
    """Whether a record is one message, and not a whole conversation."""
    if isinstance(value, str) or (isinstance(value, dict) and "messages" in value):
        return False
    try:
        split_message(value)
    except InputError:
        return False
    return True


def thread_of(value: Any, *keys: str) -> str | int | None:
    """The name that a record gives to its conversation, under `keys` or one of the usual ones."""
    found = (value.get(key) for key in (*keys, *_THREAD_KEYS)) if isinstance(value, dict) else ()
    return next((n if isinstance(n, str | int) else str(n) for n in found if n is not None), None)


def read_conversation(record: Any) -> Conversation:
    if isinstance(record, list):
        record = {"messages": record}
    if not isinstance(record, dict):
        raise InputError("not a conversation: expected an object with 'messages'")
    request = _request(record)
    asked = _listed(request, "messages" if request.get("messages") is not None else "input")
    answered = _response(record)
    if asked is None and not answered:
        keys = ", ".join(repr(key[:30]) for key in list(record)[:6]) or "none"
        raise InputError(f"not a conversation: it has no 'messages', 'input' or 'output' (its keys: {keys})")
    messages = _parse([*(asked or ()), *answered])
    if system := request.get("system") or request.get("instructions"):
        messages.insert(0, Placed(split_message(("system", system))[0], -1, ()))
    return Conversation(thread_of(record, "id", "custom_id"), messages)


def _request(record: dict[str, Any]) -> dict[str, Any]:
    for inner in (record, *map(record.get, _REQUEST_KEYS)):
        if isinstance(inner, dict) and (inner.get("messages") is not None or inner.get("input") is not None):
            return inner
    return record


def _listed(request: dict[str, Any], key: str) -> list[Any] | None:
    value = request.get(key)
    if isinstance(value, str):
        if key == "input":
            return [("user", value)]
        try:
            value = json.loads(value, strict=False)  # as a database exports a JSON column
        except (ValueError, RecursionError):
            raise InputError(f"{key!r} is text, not a list") from None
    if value is not None and not isinstance(value, list):
        raise InputError(f"{key!r} is not a list")
    return value


def _response(record: dict[str, Any]) -> list[Any]:
    """The reply that a record keeps apart from the request: a completion, a response or a message."""
    inner = record.get("response")
    response = inner if isinstance(inner, dict) else record
    if isinstance(body := response.get("body"), dict):
        response = body
    if choices := response.get("choices"):
        return choices[:1] if isinstance(choices, list) else [choices]
    if isinstance(output := response.get("output"), list) and output:
        details = response.get("incomplete_details")
        if isinstance(details, dict) and details.get("reason") == "content_filter":
            return [*output, {"role": "assistant", "finish_reason": "content_filter"}]
        return output
    for reply in (inner, output):
        if is_message(reply):
            return [reply]
    return []


def _parse(raws: list[Any]) -> list[Placed]:
    index = 0

    def checked() -> Iterator[Any]:
        nonlocal index
        for index, raw in enumerate(raws):  # noqa: B007
            if isinstance(raw, str):
                raise InputError("it is bare text, with no role")
            yield raw

    try:
        return list(parse_messages(checked()))
    except InputError as error:
        raise InputError(f"message {index}: {error}") from None
