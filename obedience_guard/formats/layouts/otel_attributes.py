"""Finds the messages among a span's attributes and events, in each version of the GenAI conventions."""

from typing import Any

from obedience_guard.formats.common import Fields, fields_of, list_at, string_at
from obedience_guard.formats.exchanges import decoded

_INPUT, _OUTPUT = "gen_ai.input.messages", "gen_ai.output.messages"
_EVENT_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}


def gather(record: Fields, events: list[Fields]) -> dict[str, Any]:
    """A span's attributes, with those of its events. Events that are one message each become two lists."""
    found = _attributes(record.get("attributes"))
    older: dict[str, list[Any]] = {}
    for event in events:
        attributes = _attributes(event.get("attributes"))
        name = (
            string_at(event, "event_name") or string_at(attributes, "event.name") or string_at(event, "name")
        )
        body = (
            fields_of(decoded(_value(event.get("body")) or attributes.get("gen_ai.event.content")))
            or attributes
        )
        body = {
            key: decoded(value) if key in ("content", "message", "tool_calls") else value
            for key, value in body.items()
        }
        if name == "gen_ai.choice":
            reply = body.get("message")
            reply = reply if isinstance(reply, dict) else {"content": reply}
            older.setdefault(_OUTPUT, []).append(
                {"role": "assistant", "finish_reason": body.get("finish_reason"), **reply}
            )
        elif name in _EVENT_ROLES:
            older.setdefault(_INPUT, []).append(
                {"role": _EVENT_ROLES[name], "tool_call_id": body.get("id"), **body}
            )
        else:
            found |= attributes
    return older | found


def messages(found: Fields) -> tuple[Any, Any]:
    """The messages that went in and the one that came out, still in their own format."""
    asked = decoded(found.get(_INPUT) or found.get("pydantic_ai.all_messages") or found.get("gen_ai.prompt"))
    answered = decoded(found.get(_OUTPUT) or found.get("gen_ai.completion"))
    return asked or _numbered(found, "gen_ai.prompt."), answered or _numbered(found, "gen_ai.completion.")


def _numbered(found: Fields, prefix: str) -> list[Any]:
    """Messages that are spread over keys such as `gen_ai.prompt.2.tool_calls.0.name`."""
    rows: dict[int, dict[str, Any]] = {}
    for key, value in found.items():
        number, _, rest = key.removeprefix(prefix).partition(".")
        if key.startswith(prefix) and number.isdecimal() and len(number) < 9:
            rows.setdefault(int(number), {})[rest] = value
    if prefix == "tool_calls.":
        return [rows[number] for number in sorted(rows)]
    return [{**rows[number], "tool_calls": _numbered(rows[number], "tool_calls.")} for number in sorted(rows)]


def _attributes(raw: Any) -> dict[str, Any]:
    if isinstance(raw, list):
        return {string_at(pair, "key"): _value(pair.get("value")) for pair in map(fields_of, raw)}
    return dict(fields_of(decoded(raw)))


def _value(raw: Any) -> Any:
    """OTLP wraps each value in an object that names its type."""
    if not isinstance(raw, dict) or len(raw) != 1:
        return raw
    ((kind, value),) = raw.items()
    if kind in ("arrayValue", "array_value"):
        return [_value(item) for item in list_at(fields_of(value), "values")]
    if kind in ("kvlistValue", "kvlist_value"):
        return _attributes(fields_of(value).get("values"))
    if kind in ("intValue", "int_value") and isinstance(value, str):
        return int(value) if value.removeprefix("-").isdecimal() and len(value) < 21 else value
    return value if kind.endswith(("Value", "_value")) else raw
