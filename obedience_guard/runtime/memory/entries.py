"""What a store keeps for one person, and what that adds up to.

Each thread writes an entry of its own, so no write can undo another's. For the same reason a release, or an
order to forget, is one more entry: it cancels all that was known by its time.
"""

import json
from collections.abc import Mapping
from typing import Any, Protocol

from obedience_guard.core.steps import Steps
from obedience_guard.guard.people import PersonRecord, after_release, merged, newer_than

VERSION = 1

Entry = dict[str, Any]


class PeopleStore(Protocol):
    """Keeps entries by tenant, person and key. An entry may be deleted once its `expires` has passed."""

    def read(self, namespace: str, person: str) -> Steps[dict[str, Entry]]:
        """All of a person's entries, by key."""

    def write(self, namespace: str, person: str, entries: Mapping[str, Entry | None]) -> Steps[None]:
        """Sets these entries and leaves the person's others alone. `None` deletes one."""


def record_entry(record: PersonRecord, lifetime: float) -> Entry:
    """A thread's entry. The record is JSON text, as a database may reorder keys or refuse a character."""
    times = [fact[1] for fact in (*record["ramps"].values(), *record["holds"].values())]
    latest = max([*times, *(objection["since"] for objection in record["objections"])])
    return {"version": VERSION, "kind": "record", "expires": latest + lifetime, "record": json.dumps(record)}


def cancelling_entry(
    kind: str, tool: str | None, now: float, lifetime: float, others: Mapping[str, Entry]
) -> Entry:
    """An entry of the kind `released` or `forgotten`. It lasts as long as anything that it cancels."""
    expires = max([now + lifetime, *(entry.get("expires", 0) for entry in others.values())])
    return {"version": VERSION, "kind": kind, "expires": expires, "at": now, "tool": tool}


def stored_record(entries: Mapping[str, Entry], oldest: float) -> PersonRecord:
    """What all threads know about the person since `oldest`.

    Raises:
        ValueError: An entry is from a later release.
    """
    for entry in entries.values():
        if entry.get("version") != VERSION:
            raise ValueError(
                f"a person's entry in the store has version {entry.get('version')!r}, not {VERSION}"
            )
    records = (json.loads(entry["record"]) for entry in entries.values() if entry["kind"] == "record")
    return merged(still_standing(newer_than(record, oldest), entries) for record in records)


def still_standing(record: PersonRecord, entries: Mapping[str, Entry]) -> PersonRecord:
    """The record without what has been released or forgotten."""
    for entry in entries.values():
        if entry["kind"] == "forgotten":
            record = newer_than(record, entry["at"])
        elif entry["kind"] == "released":
            record = after_release(record, entry["at"], entry["tool"])
    return record
