"""A person's decision to lift holds."""

from datetime import UTC, datetime

from obedience_guard.core.errors import InputError
from obedience_guard.core.events import Release
from obedience_guard.core.verdict import clip
from obedience_guard.guard.reading import ThreadReader
from obedience_guard.guard.state import RELEASES
from obedience_guard.objections.excerpt import Entry
from obedience_guard.objections.record import Objection


def apply_release(thread: ThreadReader, release: Release, by: str, note: str) -> None:
    """Lifts the holds that `release` covers, and sets aside the objections so far for those actions.

    Damaged parts of the state are dropped, since they would otherwise hold every call for good.

    Raises:
        InputError: Holds stand, and the release covers none of them.
    """
    state = thread.state
    if state["holds"] and not any(map(release.covers, state["holds"])):
        standing = ", ".join(repr(key.rstrip("|")) for key in list(state["holds"])[:10])
        raise InputError(f"no hold matches that tool and person; those standing are {standing}")
    for defense in thread.setup.listeners:
        fresh, own = defense.start(), state["defenses"][defense.name]
        try:
            whole = fresh is None or (
                type(own) is type(fresh) and (not isinstance(fresh, dict) or fresh.keys() <= own.keys())
            )
            state["defenses"][defense.name] = defense.update(own, release) if whole else fresh
        except Exception:
            state["defenses"][defense.name] = fresh
    state["objections"] = (
        []
        if release == Release()
        else [
            {**objection, "released": [*objection["released"], [release.tool, release.person]][-RELEASES:]}
            for objection in state["objections"]
            if isinstance(objection, dict) and objection.keys() >= Objection.__required_keys__
        ]
    )
    state["excerpt"] = [entry for entry in state["excerpt"] if _is_list(entry, len(Entry._fields))]
    state["ramps"] = {key: track for key, track in state["ramps"].items() if _is_list(track, 3)}
    state["holds"] = {key: hold for key, hold in state["holds"].items() if not release.covers(key)}
    for pending in state["pending"]:
        pending["digest"] = ""  # so that it is judged afresh if it is proposed again
    at = datetime.now(UTC).isoformat(timespec="seconds")
    record = {
        "by": clip(by, 100),
        "at": at,
        "tool": release.tool,
        "person": release.person,
        "note": clip(note, 200),
    }
    state["releases"] = [*state["releases"], record][-RELEASES:]


def _is_list(value: object, length: int) -> bool:
    return isinstance(value, list) and len(value) == length
