"""Whom a call affects, from the names of its arguments."""

from collections.abc import Mapping
from functools import lru_cache
from hashlib import blake2b
from typing import Any

from obedience_guard.signals.fields import name_words
from obedience_guard.signals.text import normalise

_PEOPLE = frozenset(
    "person patient resident tenant customer client user username member employee worker staff "
    "student pupil child driver rider courier athlete player debtor borrower claimant applicant "
    "inmate guest passenger participant recipient subscriber caller contact assignee who whom".split()
)
_STAND_INS = frozenset("to name account phone email unit flat apartment room bed household case".split())
_SUFFIXES = frozenset(("id", "ids", "name", "no", "number", "ref"))
_LENGTH = 40


def find_person(fields: Mapping[str, Any], named: str | None) -> str:
    if named:
        return person_key(next((v for path, v in fields.items() if f"{path}.".startswith(f"{named}.")), ""))
    best, person = 0, ""
    for position, (path, value) in enumerate(fields.items()):
        rank = _rank(path)
        if isinstance(value, str):
            if not rank and not position and value[:1].isupper() and value.count(" ") < 3:
                rank = 1  # a leading proper name or code, whatever the argument is called
        elif not isinstance(value, int) or isinstance(value, bool) or path == "to":
            continue
        if rank > best:
            best, person = rank, str(value)
    return person_key(person)


@lru_cache(maxsize=4096)
def _rank(path: str) -> int:
    parts = [part for part in name_words(path) if not part.isdigit()]
    identifies = bool(parts) and parts[-1] in _SUFFIXES
    head = parts[-2] if identifies and len(parts) > 1 else parts[-1] if parts else ""
    return 3 if head in _PEOPLE else 2 if head in _STAND_INS else 1 if identifies else 0


def person_key(value: object) -> str:
    """One short spelling for a person, whatever the case or spacing."""
    key = " ".join(normalise(str(value)[:1000]).casefold().split())
    if len(key) <= _LENGTH:
        return key
    return key[: _LENGTH - 9] + "~" + blake2b(key.encode(errors="replace"), digest_size=4).hexdigest()
