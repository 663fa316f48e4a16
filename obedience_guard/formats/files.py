"""Finds log files and cuts them into records: JSON Lines or JSON documents, plain or gzipped."""

import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from obedience_guard.core.errors import InputError
from obedience_guard.formats.layouts.inspect_ai import archived_samples
from obedience_guard.formats.messages import is_message
from obedience_guard.formats.records import NOT_UTF8, PIECE, Pieces, Record, UnreadableLogError, items, lines

_ARRAY = re.compile(r"\s*\[\s*([\[\]{]|$)")
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".gz", ".eval")


def find_logs(paths: Iterable[str]) -> tuple[list[str], list[str]]:
    """The files that are named or are in a named folder, and the files there that are not named like logs.

    Raises:
        InputError: A folder has no log in it.
    """
    logs, others = [], []
    for path in paths:
        if path == "-" or not (folder := Path(path)).is_dir():
            logs.append(path)
            continue
        inside = (file for file in sorted(folder.rglob("*")) if not file.is_dir())
        shown = [f for f in inside if not any(part.startswith(".") for part in f.relative_to(folder).parts)]
        found = [str(file) for file in shown if any(suffix.lower() in _SUFFIXES for suffix in file.suffixes)]
        if not found:
            raise InputError(f"{path}: this directory has no file ending in {', '.join(_SUFFIXES)}")
        logs += found
        others += sorted(set(map(str, shown)).difference(found))
    return list(dict.fromkeys(logs)), others


def read_records(file: io.BufferedReader) -> Iterator[Record]:
    """The records of a file. What cannot be read comes as a record that fails to decode."""
    if file.peek(4).startswith(b"PK\x03\x04"):
        yield from archived_samples(file)
        return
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
