"""OpenTelemetry's spans and events, as OTLP JSON or as the Python SDK's `to_json` writes them."""

import re
from collections.abc import Iterator
from typing import Any

from obedience_guard.formats.common import Fields, fields_of, list_at, snake_case, string_at
from obedience_guard.formats.exchanges import decoded
from obedience_guard.formats.layouts import langfuse, otel_attributes
from obedience_guard.formats.layouts.span import Kind, Span, seconds, thread_of

_OPERATIONS: dict[str, Kind] = {
    "chat": "model",
    "generate_content": "model",
    "text_completion": "model",
    "execute_tool": "tool",
    "llm": "model",  # OpenInference's names for the same
    "tool": "tool",
}
_CALL_ATTRIBUTE = re.compile(r"(tool|function)[._]?calls?(\.|$)", re.IGNORECASE)


def recognises(record: Fields) -> bool:
    """Whether a record is a batch, a span or an event."""
    if "resource_spans" in record or "resource_logs" in record:
        return True
    return "attributes" in record and ("trace_id" in record or "trace_id" in fields_of(record.get("context")))


def spans(record: Fields) -> Iterator[Span]:
    """The spans in a record. In a batch of log records, those of one span are read together."""
    for span in _inside(record, "resource_spans", "scope_spans", "spans"):
        yield _span(span, list_at(span, "events"))
    events: dict[str, list[Fields]] = {}
    for event in _inside(record, "resource_logs", "scope_logs", "log_records"):
        events.setdefault(string_at(event, "span_id"), []).append(event)
    for group in events.values():
        yield _span(group[0], group)
    if "attributes" in record:
        yield _span(record, [record] if "body" in record else list_at(record, "events"))


def _inside(record: Fields, key: str, *deeper: str) -> Iterator[Fields]:
    for raw in list_at(record, key):
        inner = snake_case(fields_of(raw))
        yield from _inside(inner, *deeper) if deeper else [inner]


def _span(record: Fields, events: Any) -> Span:
    ids = fields_of(record.get("context")) or record
    found = otel_attributes.gather(record, [snake_case(fields_of(event)) for event in events])
    operation = string_at(found, "gen_ai.operation.name") or string_at(found, "openinference.span.kind")
    asked, answered = otel_attributes.messages(found)
    if not operation:
        operation = "chat" if asked or answered else "tool" if "gen_ai.tool.name" in found else ""
    kind = _OPERATIONS.get(operation.lower(), "other")
    kind = langfuse.KINDS.get(string_at(found, "langfuse.observation.type"), kind)
    thread = thread_of({"thread_id": found.get("gen_ai.conversation.id") or found.get("session.id")})
    times = ("start_time", "start_time_unix_nano", "timestamp", "time_unix_nano", "observed_time_unix_nano")
    span = Span(
        kind, string_at(ids, "span_id"), string_at(ids, "trace_id"), thread, seconds(_first(record, *times))
    )
    if kind != "tool" and (asked or answered):
        system, tools = (
            decoded(found.get(f"gen_ai.{key}")) for key in ("system_instructions", "tool.definitions")
        )
        return span.read({"messages": asked, "system": system, "tools": tools}, answered)
    if kind == "other" and (unread := next(filter(_CALL_ATTRIBUTE.search, found), None)):
        span.problem = f"{unread[:60]!r} looks like a tool call, in conventions that are not supported"
        return span
    status = fields_of(record.get("status"))
    return span.read(
        _first(
            found, "gen_ai.tool.call.arguments", "tool_arguments", "langfuse.observation.input", "input.value"
        ),
        _first(
            found, "gen_ai.tool.call.result", "tool_response", "langfuse.observation.output", "output.value"
        ),
        name=_first(found, "gen_ai.tool.name", "tool.name") or record.get("name"),
        call_id=found.get("gen_ai.tool.call.id"),
        failed=_first(status, "status_code", "code") in ("ERROR", "STATUS_CODE_ERROR", 2),
    )


def _first(data: Fields, *keys: str) -> Any:
    return next((data[key] for key in keys if data.get(key)), None)
