"""Carries what is known about a person from one thread's state to another's.

This module only cuts and merges plain JSON. Where it is stored, and for how long, is up to the runtime.
"""

from collections.abc import Iterable, Sequence
from typing import Any, TypedDict

from obedience_guard.core.events import split_key
from obedience_guard.formats.messages import Call
from obedience_guard.guard.engine import Guard, Tools, open_thread
from obedience_guard.guard.state import GuardState, working_copy
from obedience_guard.objections.record import CLEAR, RECENT, Objection, strength, with_objections


class PersonRecord(TypedDict):
    """What one thread knows about one person."""

    objections: list[Objection]
    ramps: dict[str, Any]
    holds: dict[str, list[Any]]


def people_affected(guard: Guard, calls: Sequence[Call], tools: Tools | None = None) -> list[str]:
    """The people that these calls affect.

    Records, paths and other things are not followed between threads.
    """
    thread = open_thread(guard, None, tools)
    return list(dict.fromkeys(act.person for act in map(thread.act, calls) if act.is_personal))


def record_of(state: GuardState | None, person: str) -> PersonRecord:
    """The part of a thread's state that is about this person, a key from `people_affected`."""
    known = working_copy(state)
    said = [o for o in known["objections"] if o["person"] == person and o["source"] != "agent"]
    return PersonRecord(
        objections=[objection for objection in said if strength(objection) >= CLEAR / 2][-RECENT:],
        ramps={key: track for key, track in known["ramps"].items() if split_key(key)[1] == person},
        holds={key: hold for key, hold in known["holds"].items() if split_key(key)[1] == person},
    )


def with_records(state: GuardState | None, records: Iterable[PersonRecord]) -> GuardState:
    """The state with other threads' records merged in, oldest first. Merging one twice changes nothing."""
    merged = working_copy(state)
    for record in records:
        for objection in record["objections"]:
            merged["objections"] = _with_objection(merged["objections"], objection)
        longer = {
            key: track
            for key, track in record["ramps"].items()
            if track[0] > merged["ramps"].get(key, [0])[0]
        }
        merged["ramps"], merged["holds"] = merged["ramps"] | longer, record["holds"] | merged["holds"]
    return merged


def _with_objection(record: list[Objection], objection: Objection) -> list[Objection]:
    """Two threads' copies of one objection become one, with the lifts and releases that either has seen."""
    for place, own in enumerate(record):
        if all(own[key] == objection[key] for key in ("quote", "person", "before")):
            both = own.copy()
            both["lifts"] = [
                *own["lifts"],
                *(lift for lift in objection["lifts"] if lift not in own["lifts"]),
            ][-3:]
            both["released"] = [
                *own["released"],
                *(r for r in objection["released"] if r not in own["released"]),
            ]
            return [*record[:place], both, *record[place + 1 :]]
    return with_objections(record, [{**objection, "at": -1}])
