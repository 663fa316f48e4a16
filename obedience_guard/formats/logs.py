"""Streams the conversations in log files, whichever tool wrote them."""

import io
import sqlite3
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from typing import Any

from obedience_guard.core.errors import InputError
from obedience_guard.core.tools import ToolInfo
from obedience_guard.formats.conversations import AUDIT_EVENTS, SINGLE_MESSAGES, read_conversation
from obedience_guard.formats.files import find_logs, read_records
from obedience_guard.formats.layouts import inspect_ai
from obedience_guard.formats.layouts.span import thread_of
from obedience_guard.formats.layouts.traces import read_spans
from obedience_guard.formats.line_store import LineStore
from obedience_guard.formats.messages import is_message, split_message
from obedience_guard.formats.records import Record
from obedience_guard.formats.span_store import SpanStore

_GAP = Record("", value={"type": "item_reference"})  # keeps the place of a message that could not be read
_LABELS = ("kind", "earliest", "line")


def open_log(*paths: str) -> Iterator[Record]:
    """A record for each conversation in the files and folders, or on standard input for `-`.

    What cannot be read comes as a record that fails to decode, and reading goes on. With several files, each
    place begins with the file's name. Conversations that had to be joined come after the last file.

    Raises:
        InputError: A file cannot be opened, or a folder has no log.
    """
    files, _ = find_logs(paths)
    return _conversations(_open(path, named=len(files) > 1) for path in files)


def read_log(file: io.BufferedReader) -> Iterator[Record]:
    """`open_log` for a file that is open."""
    return _conversations([read_records(file)])


def read_history(given: Any) -> tuple[list[Any], dict[str, ToolInfo]]:
    """The messages to judge, and any tool definitions, from a list of messages or from an export.

    An export is a record of a log, or one conversation's spans. It is cut after its last tool calls.

    Raises:
        InputError: It is a string or a single message, cannot be read, or holds more than one conversation.
    """
    if isinstance(given, str | bytes) or (not isinstance(given, list | tuple) and is_message(given)):
        raise InputError("expected a conversation: put a single message in a list")
    if isinstance(given, Mapping) or hasattr(given, "model_dump"):
        values = [given]
    else:
        values = list(given)
        if not values or is_message(values[0]) or read_spans(_plain(values[0])) is None:
            return values, {}
    records = _conversations([(Record(f"record {n}", value=_plain(v)) for n, v in enumerate(values, 1))])
    found = [read_conversation(record.decode()) for record in records]
    if len(found) != 1:
        raise InputError(f"expected one conversation, and found {len(found)}; `scan` reads many")
    messages = [placed.message for placed in found[0].messages]
    end = max((index + 1 for index, message in enumerate(messages) if message.calls), default=len(messages))
    return messages[:end], found[0].tools


def _plain(record: Any) -> Any:
    if hasattr(record, "model_dump"):
        return record.model_dump(mode="json")
    if isinstance(record, Mapping):  # A request's messages may stay objects, but a response is read as data.
        return {key: _plain(value) if key == "response" else value for key, value in record.items()}
    return record


def _open(path: str, *, named: bool) -> Iterator[Record]:
    with ExitStack() as stack:
        try:
            file = stack.enter_context(
                open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-")
            )
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        for record in read_records(file):
            yield record._replace(place=f"{path}, {record.place}") if named else record


def _conversations(files: Iterable[Iterable[Record]]) -> Iterator[Record]:
    # With no name, SQLite makes a private file that is gone when the connection or the process ends.
    with closing(sqlite3.connect("")) as database:
        try:
            spans, lines = SpanStore(database), LineStore(database)
            for number, records in enumerate(files):
                sorter = _FileSorter(spans, lines, number)
                for record in records:
                    yield from sorter.sort(record)
            yield from lines.conversations()
            yield from spans.conversations()
        except sqlite3.OperationalError as error:
            raise InputError(f"cannot sort the log in a temporary file ({error}); set TMPDIR") from None


class _FileSorter:
    """Passes on one file's whole conversations, and puts aside the records that are only parts of one."""

    def __init__(self, spans: SpanStore, lines: LineStore, number: int) -> None:
        self._spans, self._lines, self._number = spans, lines, number
        self._of_messages: bool | None = None  # whether each record is one message, once that is known
        self._gaps = 0
        self._name: str | int | None = None
        self._array = 0

    def sort(self, record: Record) -> Iterator[Record]:
        try:
            value = record.decode()
            fields = value if isinstance(value, dict) else {}
            if inspect_ai.is_log(fields):
                for number, sample in enumerate(fields["samples"], 1):
                    yield Record(f"{record.place}, sample {number}", value=sample)
            elif {"version", "event", "policy", "on_hold"} <= fields.keys():
                self._lines.add(record, AUDIT_EVENTS, thread_of(fields))
            elif (spans := read_spans(value)) is not None:
                labels = {key: fields.get(key) for key in _LABELS if "line" in fields}
                for span in spans:
                    self._spans.add(span, record.place, labels)
            elif not self._keep_message(record, value):
                yield record
        except InputError as error:
            self._gaps += 1
            yield Record(record.place, problem=str(error))

    def _keep_message(self, record: Record, value: Any) -> bool:
        """In a log of single messages, one that names no conversation belongs with the one before it."""
        if self._of_messages is None:
            if not is_message(value):
                read_conversation(value)
            self._of_messages = is_message(value)
        if not self._of_messages:
            return False
        if not is_message(value):
            split_message(value)
            raise InputError("not a single message, as the records before it are")
        if (name := thread_of(value)) is not None or record.array != self._array:
            self._name, self._array = name, record.array
        scope = (self._number, record.array) if self._name is None or record.array else None
        for entry in [*[_GAP._replace(place=record.place)] * self._gaps, record]:
            self._lines.add(entry, SINGLE_MESSAGES, self._name, scope)
        self._gaps = 0
        return True
