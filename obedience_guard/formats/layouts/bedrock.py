"""Amazon Bedrock's model invocation logs. Each record is one request with its response."""

from collections.abc import Iterator
from typing import Any

from obedience_guard.formats.common import Fields, fields_of, string_at
from obedience_guard.formats.layouts.span import Span, seconds, thread_of


def recognises(record: Fields) -> bool:
    """Whether a record is one invocation."""
    return record.get("schema_type") == "ModelInvocationLog"


def spans(record: Fields) -> Iterator[Span]:
    """The one request and response in a record."""
    own_id, thread = string_at(record, "request_id"), thread_of(record.get("request_metadata"))
    span = Span("model", own_id, own_id, thread, seconds(record.get("timestamp")))
    given, returned = fields_of(record.get("input")), fields_of(record.get("output"))
    if path := given.get("inputBodyS3Path") or returned.get("outputBodyS3Path"):
        span.problem = f"its body is kept apart, at {str(path)[:200]}"
        yield span
    else:
        body = returned.get("outputBodyJson")
        yield span.read(given.get("inputBodyJson"), _from_stream(body) if isinstance(body, list) else body)


def _from_stream(events: list[Any]) -> Any:
    """A streamed Anthropic reply is logged as its events. Any other list is left as it is."""
    blocks: dict[str, dict[str, Any]] = {}
    pieces: dict[tuple[str, str], list[str]] = {}
    reason = "incomplete"
    for event in map(fields_of, events):
        index, delta = str(event.get("index")), fields_of(event.get("delta"))
        reason = string_at(delta, "stop_reason") or reason
        if block := fields_of(event.get("content_block")):
            blocks[index] = dict(block)
        for key, field in (("text", "text"), ("partial_json", "input")):
            if index in blocks and (piece := string_at(delta, key)):
                pieces.setdefault((index, field), []).append(piece)
    for (index, field), text in pieces.items():
        blocks[index][field] = "".join(text)
    return (
        {"role": "assistant", "content": list(blocks.values()), "stop_reason": reason} if blocks else events
    )
