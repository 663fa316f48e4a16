"""Streams the conversations of a log: JSON Lines or a JSON array, plain or gzipped."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from typing import Any

from obedience_guard.core import limits
from obedience_guard.core.errors import InputError
from obedience_guard.formats.conversations import is_message, read_conversation, thread_of
from obedience_guard.formats.messages import split_message
from obedience_guard.formats.records import (
    NOT_UTF8,
    PIECE,
    TOO_LONG,
    Pieces,
    Record,
    UnreadableLogError,
    items,
    lines,
)

_ARRAY = re.compile(r"\s*\[\s*([\[\]{]|$)")
_GAP = {"type": "item_reference"}  # keeps the place of a message that could not be read


def open_log(path: str) -> Iterator[Record]:
    """A record for each conversation in a file, or on standard input for `-`."""
    with ExitStack() as stack:
        try:
            file = stack.enter_context(
                open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-")
            )
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        yield from read_log(file)


def read_log(file: io.BufferedReader) -> Iterator[Record]:
    """What cannot be read comes as a record that fails to decode, and reading goes on wherever it can."""
    records = _records(file)
    for skipped, record in enumerate(records):
        try:
            if is_message(value := record.decode()):
                yield from _gather(chain([record], records), [_GAP] * skipped)
                return
            read_conversation(value)
        except InputError:
            yield record
        else:
            yield from chain([record], records)


def _records(file: io.BufferedReader) -> Iterator[Record]:
    source = gzip.GzipFile(fileobj=file) if file.peek(1).startswith(b"\x1f") else file
    with io.TextIOWrapper(source, encoding="utf-8-sig", errors="surrogateescape") as text:
        try:
            yield from _lines_or_items(_pieces(text))
        except UnreadableLogError as error:
            yield Record(f"line {error.args[0]}", problem=f"{error.args[1]}; the rest was not read")


def _pieces(text: io.TextIOWrapper) -> Pieces:
    line = 1
    try:
        while piece := text.readline(PIECE):
            yield line, piece
            line += piece.endswith("\n")
    except (OSError, EOFError, zlib.error) as error:
        raise UnreadableLogError(line, f"the file is damaged or cut short ({error})") from None


def _lines_or_items(pieces: Pieces) -> Iterator[Record]:
    """Tells lines from a document by how the log begins, since its name may be anything."""
    filled = (piece for piece in pieces if not piece[1].isspace())
    if (first := next(filled, None)) is None:
        return
    head, (line, start) = [first], first
    if "\0" in start[:4]:
        raise UnreadableLogError(line, f"{NOT_UTF8} (save it as UTF-8, plain or gzipped)")
    value, document = _decoded(start), False
    if _ARRAY.match(start):  # a line that is one list of messages may be the first of many
        document = value is None or not value or not is_message(value[0])
    elif (
        value is None
        and start.lstrip().startswith("{")
        and start.endswith("\n")
        and (second := next(filled, None))
    ):
        head.append(second)  # an object spread over lines, or only a bad first line?
        document = second[1].startswith((" ", "\t", '"')) and _decoded(second[1]) is None
    yield from (items if document else lines)(chain(head, pieces))


def _decoded(text: str) -> Any:
    try:
        return Record("", text=text).decode()
    except InputError:
        return None


def _gather(records: Iterator[Record], messages: list[Any]) -> Iterator[Record]:
    """In a log of single messages, those that follow each other under one name are one conversation."""
    seen: set[object] = set()
    current, key, size = None, None, 0
    for record in records:
        try:
            split_message(value := record.decode())
            if not is_message(value):
                raise InputError("not a single message, as the records before it are")
        except InputError as error:
            yield Record(record.place, problem=str(error))
            messages.append(_GAP)
            continue
        name = thread_of(value)
        if current and (record.array, name) != key and (name is not None or record.array != current.array):
            yield current._replace(size=size)
            current, messages, size = None, [], 0
        if current is None:
            key = (record.array, name)
            current = Record(record.place, value={"id": name, "messages": messages}, array=record.array)
            if key in seen:
                current = current._replace(
                    problem=f"conversation {name!r} goes on after another; sort the log"
                )
            seen.add(key)
        size += record.size
        if size > limits.RECORD_CHARACTERS:
            current = Record(current.place, problem=TOO_LONG, array=current.array)
        else:
            messages.append(value)
    if current:
        yield current._replace(size=size)
