"""Sorts spans into conversations in a temporary database, so that memory does not grow with the log."""

import pickle
import sqlite3
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from obedience_guard.core import limits
from obedience_guard.formats.joining import JoinedSpans, chain_marks, fingerprint
from obedience_guard.formats.layouts.span import Span
from obedience_guard.formats.records import TOO_LONG, Record
from obedience_guard.formats.tools import write_tools

_NO_CONTENT = (
    "its requests to the model were recorded without their messages, so what was said is unknown; "
    "turn on the tracer's capture of content"
)
_TABLES = """
CREATE TABLE spans (trace, id, kind, time, length, follows, ends, data, UNIQUE (trace, id));
CREATE TABLE traces (
    trace PRIMARY KEY,
    conversation,
    named,          -- a span gave the conversation's name
    start,
    has_content,    -- a request to a model was recorded with its messages
    has_tools       -- a model was offered tools
);
CREATE TABLE ends (history, conversation);
CREATE INDEX by_history ON ends (history);
"""
_ADD_SPAN = """
INSERT INTO spans VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (trace, id) DO UPDATE
SET length = excluded.length, follows = excluded.follows, ends = excluded.ends, data = excluded.data
WHERE excluded.length > length
"""
_ADD_TO_TRACE = """
INSERT INTO traces VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (trace) DO UPDATE SET
    conversation = iif(named, conversation, excluded.conversation),
    named = named OR excluded.named,
    start = coalesce(min(start, excluded.start), start, excluded.start),
    has_content = has_content OR excluded.has_content,
    has_tools = has_tools OR excluded.has_tools
"""
# What the first span of each trace follows, and how its longest one ends.
_UNNAMED = """
SELECT trace,
    iif(row_number() OVER (PARTITION BY trace ORDER BY time, length) = 1, follows, NULL),
    iif(row_number() OVER (PARTITION BY trace ORDER BY length DESC, time DESC) = 1, ends, NULL)
FROM spans JOIN traces USING (trace)
WHERE NOT named AND ends IS NOT NULL AND (kind = 'model' OR NOT has_content)
ORDER BY time, length, spans.rowid
"""
# Within a trace, the steps that hold a whole state come last, or first if they are all that there is.
_IN_ORDER = """
WITH sized AS (SELECT trace, max(length) AS longest FROM spans GROUP BY trace),
placed AS (
    SELECT *, min(traces.rowid) OVER (PARTITION BY conversation) AS first FROM traces JOIN sized USING (trace)
)
SELECT conversation, spans.rowid, has_content, has_tools FROM spans JOIN placed USING (trace)
ORDER BY first, start, longest, trace,
    iif(kind = 'other', iif(has_content, 1, -1), 0), iif(kind = 'other', -length, time),
    kind, length, spans.rowid
"""


class SpanStore:
    """Takes spans in any order, and then gives each conversation as one record."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.executescript(_TABLES)

    def add(self, span: Span, place: str, labels: dict[str, Any]) -> None:
        """Keeps a span. `labels` are keys of its record that are passed on to its conversation."""
        trace, messages = ascii(span.trace or span.id or place), [*span.asked, *span.answered]
        spoken = span.kind == "model" and bool(messages)
        conversation = ascii(
            ("trace", span.trace or place) if span.thread is None else ("thread", span.thread)
        )
        facts = (span.thread is not None, span.time or None, spoken, spoken and bool(span.tools))
        self._database.execute(_ADD_TO_TRACE, (trace, conversation, *facts))
        follows, ends = _links(span) if span.thread is None and span.kind != "tool" else (None, None)
        data = pickle.dumps((span, place, labels))
        own_id = ascii(span.id) if span.id else None
        self._database.execute(
            _ADD_SPAN, (trace, own_id, span.kind, span.time, len(messages), follows, ends, data)
        )

    def conversations(self) -> Iterator[Record]:
        """A record for each conversation, and one for each thing in it that could not be read."""
        self._link_unnamed_traces()
        for _, rows in groupby(self._database.execute(_IN_ORDER), lambda row: row[0]):
            yield from self._join(rows)

    def _link_unnamed_traces(self) -> None:
        """A trace that names no conversation belongs with the one whose history it carries on."""
        run = self._database.execute
        for trace, follows, ends in run(_UNNAMED):
            if found := run("SELECT rowid, conversation FROM ends WHERE history = ?", (follows,)).fetchone():
                run("UPDATE traces SET conversation = ? WHERE trace = ?", (found[1], trace))
                run("DELETE FROM ends WHERE rowid = ?", found[:1])  # Two conversations may begin alike.
            if ends:
                run("INSERT INTO ends SELECT ?, conversation FROM traces WHERE trace = ?", (ends, trace))

    def _join(self, rows: Iterator[tuple[Any, ...]]) -> Iterator[Record]:
        joined, start, without_content = JoinedSpans(), "", ""
        keys: dict[str, Any] = {}
        state_read = None  # the last trace whose messages were taken from a state
        for _, row, has_content, has_tools in rows:
            (data,) = self._database.execute("SELECT data FROM spans WHERE rowid = ?", (row,)).fetchone()
            span, place, labels = pickle.loads(data)
            start, keys = start or place, {"id": span.trace or None, **keys, **labels}
            if span.thread is not None:
                keys["id"] = span.thread
            spare = span.kind == "other" and (has_content or state_read == span.trace)
            if span.problem:
                if not spare:
                    yield Record(place, problem=f"span {span.id[:40]!r}: {span.problem}")
            elif span.kind == "other":
                if span.asked and (not spare or joined.lacks_a_call_of(span)):
                    joined.add(span)
                    state_read = span.trace
            elif span.kind == "model" and not has_content:
                without_content = without_content or (place if state_read != span.trace else "")
            elif not (has_tools and _is_side_request(span)):
                joined.add(span)
        if without_content:
            yield Record(without_content, problem=_NO_CONTENT)
        if (size := sum(len(message.text) for message in joined.messages)) > limits.RECORD_CHARACTERS:
            yield Record(start, problem=TOO_LONG)
        elif joined.messages:
            tools = write_tools(joined.tools)
            value = {**keys, "messages": joined.messages, "system": joined.system, "tools": tools}
            yield Record(start, size, value=value)


def _links(span: Span) -> tuple[bytes | None, bytes | None]:
    """Fingerprints of the history up to the reply before this span, and up to the span's own end."""
    spoken = [message for message in (*span.asked, *span.answered) if message.role != "system"]
    histories = chain_marks(map(fingerprint, spoken))
    given = len(spoken) - len(span.answered)
    if span.kind == "other":  # A state ends with its own turn, which began at the user's last message.
        given = max((index for index, message in enumerate(spoken) if message.role == "user"), default=0)
    replies = [index for index in range(given) if spoken[index].role == "assistant"]
    return histories[replies[-1]] if replies else None, histories[-1] if histories else None


def _is_side_request(span: Span) -> bool:
    """Beside an agent with tools, a model with none writes titles, summaries or verdicts."""
    talk = (*span.asked, *span.answered)
    replied = any(message.role == "assistant" for message in span.asked)
    return span.kind == "model" and not (span.tools or replied or any(message.calls for message in talk))
