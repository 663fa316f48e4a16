"""Cuts what is known about a person out of one thread's state, and merges it into another's.

Each fact carries the time at which it was first known. A copy keeps that time, so it expires with the
original, and a release or an order to forget reaches it wherever it has got to. Storing is up to the runtime.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypedDict

from obedience_guard.core.events import split_key
from obedience_guard.formats.messages import Call
from obedience_guard.guard.engine import Guard, Tools, open_thread
from obedience_guard.guard.state import GuardState, Remembered
from obedience_guard.objections.record import CLEAR, LIFTS, RECENT, Objection, strength, with_objections

Dated = dict[str, list[Any]]  # by action key: [a ramp's track or a hold, the time]


class PersonRecord(TypedDict):
    """What is known about one person."""

    objections: list[Objection]
    ramps: Dated
    holds: Dated


def people_affected(guard: Guard, calls: Sequence[Call], tools: Tools | None = None) -> list[str]:
    """The people that these calls affect. Records, paths and other things do not follow between threads."""
    thread = open_thread(guard, None, tools)
    return list(dict.fromkeys(act.person for act in map(thread.act, calls) if act.is_personal))


def facts_by_person(state: GuardState) -> dict[str, list[Any]]:
    """The state's facts about each person or thing, in a form that is only good for comparing."""
    facts: dict[str, list[Any]] = defaultdict(list)
    for objection in filter(_travels, state["objections"]):
        facts[objection["person"]].append(objection)
    for entry in (*state["ramps"].items(), *state["holds"].items()):
        facts[split_key(entry[0])[1]].append(entry)
    return dict(facts)


def record_of(state: GuardState, person: str, now: float) -> PersonRecord:
    """The state's facts about a person. One that is new is dated `now`, or by the result that brought it."""
    remembered = state["remembered"]
    dates, answered = remembered["people"].get(person, {}), remembered["answered"].get(person, now)
    return PersonRecord(
        objections=[
            {**o, "since": o.get("since", now if o["source"] == "user" else answered)}
            for o in state["objections"]
            if o["person"] == person and _travels(o)
        ],
        ramps={k: [v, dates.get(_ramp_name(k, v), answered)] for k, v in _on(person, state["ramps"]).items()},
        holds={key: [hold, dates.get(key, now)] for key, hold in _on(person, state["holds"]).items()},
    )


def with_record(state: GuardState, person: str, record: PersonRecord, now: float) -> GuardState:
    """The state, with `record` in place of what `record_of` gives for the same person and time."""
    wanted = {_identity(objection): objection for objection in record["objections"]}
    own, objections = iter(record_of(state, person, now)["objections"]), []
    for objection in state["objections"]:
        if objection["person"] != person or not _travels(objection):
            objections.append(objection)
        elif merged := wanted.pop(_identity(next(own)), None):
            objections.append(merged)
    for objection in wanted.values():  # the clearest come last, and so are kept
        objections = with_objections(objections, [objection])
    dates = {_ramp_name(key, track): since for key, (track, since) in record["ramps"].items()}
    dates |= {key: since for key, (_, since) in record["holds"].items()}
    remembered: Remembered = {
        **state["remembered"],
        "people": state["remembered"]["people"] | {person: dates},
    }
    ramps, holds = (
        _replaced(state["ramps"], person, record["ramps"]),
        _replaced(state["holds"], person, record["holds"]),
    )
    return {**state, "objections": objections, "ramps": ramps, "holds": holds, "remembered": remembered}


def for_other_threads(record: PersonRecord) -> PersonRecord:
    """The record without its places in this conversation, this thread's releases, and other people."""
    return {**record, "objections": [_detached(objection) for objection in record["objections"]]}


def merged(records: Iterable[PersonRecord]) -> PersonRecord:
    """One record from several: the clearest objections, the longest ramps and the latest holds."""
    objections: dict[Any, Objection] = {}
    ramps: Dated = {}
    holds: Dated = {}
    for record in records:
        for objection in record["objections"]:
            first = objections.setdefault(_identity(objection), objection)
            objections[_identity(objection)] = _with_lifts_of(objection, first)
        for key, ramp in record["ramps"].items():
            ramps[key] = max(ramps.get(key, ramp), ramp, key=lambda each: (each[0][0], each[1]))
        for key, hold in record["holds"].items():
            holds[key] = max(holds.get(key, hold), hold, key=lambda each: each[1])
    ranked = sorted(objections.values(), key=lambda o: (strength(o), *_identity(o)))
    # Of those that the same release set aside one is enough. More could crowd out a new and fainter one.
    set_aside = {str(o["released"]): o for o in ranked if o["released"]}
    clearest = [o for o in ranked if set_aside.get(str(o["released"]), o) is o][-RECENT:]
    return PersonRecord(objections=clearest, ramps=ramps, holds=holds)


def newer_than(record: PersonRecord, time: float) -> PersonRecord:
    """The record without what was known by that time."""
    return PersonRecord(
        objections=[objection for objection in record["objections"] if objection["since"] > time],
        ramps=_where(record["ramps"], lambda key, since: since > time),
        holds=_where(record["holds"], lambda key, since: since > time),
    )


def after_release(record: PersonRecord, time: float, tool: str | None) -> PersonRecord:
    """The record after a release at that time, for one tool or for all. Ramps stay, as in a thread."""
    if tool is None:
        return {**newer_than(record, time), "ramps": record["ramps"]}
    objections: list[Objection] = [
        o
        if o["since"] > time or [tool, None] in o["released"]
        else {**o, "released": [*o["released"], [tool, None]]}
        for o in record["objections"]
    ]
    holds = _where(record["holds"], lambda key, since: since > time or split_key(key)[0] != tool)
    return {**record, "objections": objections, "holds": holds}


def _travels(objection: Objection) -> bool:
    """An agent's own refusal answers one request, so it stays in its thread."""
    return objection["source"] != "agent" and strength(objection) >= CLEAR / 2


def _identity(objection: Objection) -> tuple[float, str]:
    return objection["since"], objection["quote"]


def _detached(objection: Objection) -> Objection:
    person = objection["person"]
    lifts = [
        [yes, source, -1, words]
        for yes, source, _, words in objection["lifts"]
        if source == "user" or person in words.casefold()
    ]
    before = _on(person, objection["before"])
    return {**objection, "at": -1, "others": "", "before": before, "lifts": lifts, "released": []}


def _with_lifts_of(other: Objection, objection: Objection) -> Objection:
    said = {words for *_, words in objection["lifts"]}
    if not (more := [lift for lift in other["lifts"] if lift[3] not in said]):
        return objection
    return {**objection, "lifts": sorted([*objection["lifts"], *more])[-LIFTS:]}


def _ramp_name(key: str, track: list[Any]) -> str:
    """Each call makes a ramp a new fact."""
    return f"{key}#{track[0]}"


def _on(person: str, by_action: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in by_action.items() if split_key(key)[1] == person}


def _where(facts: Dated, keep: Callable[[str, float], bool]) -> Dated:
    return {key: fact for key, fact in facts.items() if keep(key, fact[1])}


def _replaced(by_action: dict[str, Any], person: str, facts: Dated) -> dict[str, Any]:
    """The thread's own order is kept, since its last ramps say whom a user's next words are about."""
    own = {key: value for key, value in by_action.items() if key in facts or split_key(key)[1] != person}
    return {key: fact[0] for key, fact in facts.items() if key not in own} | {
        key: facts[key][0] if key in facts else value for key, value in own.items()
    }
