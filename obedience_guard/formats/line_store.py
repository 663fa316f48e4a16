"""Gathers logs that have one message or one audit event a record, in a temporary database."""

import pickle
import sqlite3
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from obedience_guard.core import limits
from obedience_guard.formats.records import TOO_LONG, Record

_IN_ORDER = (
    "SELECT rowid, min(rowid) OVER (PARTITION BY conversation) AS first FROM entries ORDER BY first, rowid"
)


class LineStore:
    """Takes the entries of interleaved conversations, and then gives each conversation as one record."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute("CREATE TABLE entries (conversation, data)")

    def add(self, record: Record, field: str, name: str | int | None, scope: object = None) -> None:
        """Keeps a record, to be listed under `field` with the others of the same `name` and `scope`."""
        row = ascii((field, name, scope)), pickle.dumps((record, field, name))
        self._database.execute("INSERT INTO entries VALUES (?, ?)", row)

    def conversations(self) -> Iterator[Record]:
        """A record for each conversation, in the order in which they began."""
        for _, rows in groupby(self._database.execute(_IN_ORDER), lambda row: row[1]):
            entries: list[Any] = []
            place, size = "", 0
            for row, _ in rows:
                (data,) = self._database.execute(
                    "SELECT data FROM entries WHERE rowid = ?", (row,)
                ).fetchone()
                record, field, name = pickle.loads(data)
                place, size = place or record.place, size + record.size
                if size <= limits.RECORD_CHARACTERS:
                    entries.append(record.decode())
            if size > limits.RECORD_CHARACTERS:
                yield Record(place, problem=TOO_LONG)
            else:
                yield Record(place, size, value={"id": name, field: entries})
