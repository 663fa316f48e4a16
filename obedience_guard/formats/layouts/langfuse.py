"""Langfuse's observations and traces, from its API, its download button or its exports to storage."""

from collections.abc import Iterator

from obedience_guard.formats.common import Fields, fields_of, list_at, snake_case, string_at
from obedience_guard.formats.layouts.span import Kind, Span, seconds, thread_of

KINDS: dict[str, Kind] = {"generation": "model", "tool": "tool"}
_TYPES = (*KINDS, "span", "event", "agent", "chain", "retriever", "evaluator", "embedding", "guardrail")


def recognises(record: Fields) -> bool:
    """Whether a record is an observation, a trace, or a trace with its observations."""
    if "trace_id" in record and string_at(record, "type").lower() in _TYPES:
        return True
    is_trace = "html_path" in record or {"timestamp", "project_id", "tags", "input"} <= record.keys()
    return is_trace or (
        isinstance(record.get("observations"), list) and bool(record.keys() & {"id", "trace"})
    )


def spans(record: Fields) -> Iterator[Span]:
    """The record's own span, and those of the observations inside it."""
    own = snake_case(fields_of(record.get("trace"))) or record
    yield (outer := _span(own, string_at(own, "id")))
    for observation in list_at(record, "observations") or list_at(own, "observations"):
        if isinstance(observation, dict):  # A list of traces gives only their observations' ids.
            yield _span(snake_case(observation), outer.trace)


def _span(record: Fields, trace: str) -> Span:
    kind = KINDS.get(string_at(record, "type").lower(), "other")
    time = seconds(record.get("start_time") or record.get("timestamp"))
    span = Span(
        kind, string_at(record, "id"), string_at(record, "trace_id") or trace, thread_of(record), time
    )
    failed = record.get("level") == "ERROR"
    return span.read(record.get("input"), record.get("output"), name=record.get("name"), failed=failed)
