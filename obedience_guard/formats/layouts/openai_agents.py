"""Traces and spans of the OpenAI Agents SDK, as their `export` method gives them."""

from collections.abc import Iterator

from obedience_guard.formats.common import Fields, fields_of, string_at
from obedience_guard.formats.layouts.span import Kind, Span, seconds, thread_of

_KINDS: dict[str, Kind] = {"generation": "model", "response": "model", "function": "tool"}


def recognises(record: Fields) -> bool:
    """Whether a record is a trace or a span."""
    return record.get("object") in ("trace", "trace.span")


def spans(record: Fields) -> Iterator[Span]:
    """The one span in a record. A trace has no messages, but its `group_id` names the conversation."""
    data, own_id = fields_of(record.get("span_data")), string_at(record, "id")
    kind, trace = _KINDS.get(string_at(data, "type"), "other"), string_at(record, "trace_id") or own_id
    span = Span(kind, own_id, trace, thread_of(record, "group_id"), seconds(record.get("started_at")))
    response = fields_of(data.get("response"))
    given = data.get("input")
    if kind == "model":
        given = {key: data.get(key) or response.get(key) for key in ("input", "instructions", "tools")}
    output = response or data.get("output")
    if isinstance(output, list) and len(output) == 1 and "output" in fields_of(output[0]):
        output = output[0]  # A streamed reply is recorded as a whole response.
    yield span.read(given, output, name=data.get("name"), failed=record.get("error"))
