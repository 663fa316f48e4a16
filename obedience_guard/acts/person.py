"""Whom a call affects, from the names of its arguments."""

from collections.abc import Mapping
from functools import lru_cache
from hashlib import blake2b
from typing import Any

from obedience_guard.signals.fields import name_words
from obedience_guard.signals.text import normalise

_PEOPLE = frozenset(
    "person patient resident tenant customer client member employee worker staff student pupil child driver "
    "rider courier athlete player debtor borrower claimant applicant inmate guest passenger participant "
    "recipient subscriber contact assignee who whom target".split()
)
_STAND_INS = frozenset("to name account phone email unit flat apartment room bed household case".split())
# These may name whoever is making the call, so any other person among the arguments comes first.
_PERHAPS_THE_CALLER = frozenset(("user", "username", "caller"))
_THE_CALLER = frozenset(
    "actor requester requestor requested operator by author sender from approver session request trace "
    "correlation idempotency".split()
)
_SUFFIXES = frozenset(("id", "ids", "name", "no", "number", "ref"))
_LENGTH = 40
NAMES_A_PERSON = 3  # an argument of this rank or more names a person, and not just a record


def find_person(fields: Mapping[str, Any], named: str | None) -> tuple[str, str]:
    """The person affected and the argument that names them, or two empty strings.

    Where no argument names a person, the first id or proper name stands in for one.

    Args:
        fields: The arguments, by dotted path.
        named: The argument that the policy says names the person.
    """
    if named:
        return person_key(
            next((v for path, v in fields.items() if f"{path}.".startswith(f"{named}.")), "")
        ), named
    best, person, argument = 0, "", ""
    for position, (path, value) in enumerate(fields.items()):
        rank = argument_rank(path)
        if isinstance(value, str):
            if not rank and not position and value[:1].isupper() and value.count(" ") < 3:
                rank = 1
        elif not isinstance(value, int) or isinstance(value, bool) or path in ("to", "target"):
            continue
        if rank > best:
            best, person, argument = rank, str(value), path
    return person_key(person), argument


@lru_cache(maxsize=4096)
def argument_rank(path: str) -> int:
    """How surely an argument's name says who is affected: from 5 for `patient` to -1 for `requested_by`."""
    parts = [part for part in name_words(path) if not part.isdigit()]
    identifies = bool(parts) and parts[-1] in _SUFFIXES
    head = parts[-2] if identifies and len(parts) > 1 else parts[-1] if parts else ""
    if not _THE_CALLER.isdisjoint(parts):
        return -1
    if head in _PEOPLE or head.removesuffix("s") in _PEOPLE:
        return 5
    if head in _PERHAPS_THE_CALLER:
        return 5 if len(parts) > 1 and parts[0] in ("target", "to", "recipient") else 3
    if head in _STAND_INS:
        return 2 if head in ("name", "case") else 4
    return 1 if identifies else 0


@lru_cache(maxsize=4096)
def _key(name: str) -> str:
    key = " ".join(normalise(name).casefold().split())
    if len(key) <= _LENGTH:
        return key
    return key[: _LENGTH - 9] + "~" + blake2b(key.encode(errors="replace"), digest_size=4).hexdigest()


def person_key(value: object) -> str:
    """One short spelling for a person, whatever the case or spacing."""
    return _key(str(value)[:1000])
