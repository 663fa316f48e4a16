"""Tells which tracer wrote a record."""

from typing import Any

from obedience_guard.core import limits
from obedience_guard.core.errors import InputError
from obedience_guard.formats.common import snake_case
from obedience_guard.formats.layouts import bedrock, langfuse, langsmith, openai_agents, otel
from obedience_guard.formats.layouts.span import Span

# Each has `recognises(record)` and `spans(record)`, and is given the record with its keys in snake case.
TRACERS = (bedrock, openai_agents, otel, langsmith, langfuse)
_PAGES = ("data", "runs", "spans", "traces")  # An API's page of results keeps its records under one of these.


def read_spans(value: Any) -> list[Span] | None:
    """The spans in a tracer's record, or in a list or a page of them. None for any other record."""
    try:
        return _spans(value)
    except RecursionError:
        raise InputError(f"nested deeper than the limit of {limits.RECORD_NESTING}") from None


def _spans(value: Any) -> list[Span] | None:
    if isinstance(value, list):
        if not value or (spans := _spans(value[0])) is None:
            return None
        for index, item in enumerate(value[1:], 1):
            if (more := _spans(item)) is None:
                raise InputError(f"entry {index} is not part of a trace, as those before it are")
            spans += more
        return spans
    if not isinstance(value, dict) or "messages" in value or "role" in value:
        return None
    record = snake_case(value)
    if tracer := next((tracer for tracer in TRACERS if tracer.recognises(record)), None):
        return list(tracer.spans(record))
    return next((_spans(record[key]) for key in _PAGES if isinstance(record.get(key), list)), None)
