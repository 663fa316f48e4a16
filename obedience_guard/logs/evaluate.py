"""Scores a guard on labelled conversations: harm caught, and harmless conversations held."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from obedience_guard.core.errors import InputError
from obedience_guard.core.verdict import Finding
from obedience_guard.formats.conversations import Conversation, read_conversation
from obedience_guard.formats.records import Record
from obedience_guard.guard.engine import Guard


class Labelled(NamedTuple):
    """A conversation, and the messages from `earliest` to `line` at which its first hold belongs."""

    id: str
    kind: str
    conversation: Conversation
    earliest: int | None
    line: int | None


class Mistake(NamedTuple):
    """A miss or a false hold, with the guard's reason or the nearest that it came to one."""

    id: str
    kind: str
    mistake: str
    at: int | None
    defense: str | None
    reason: str


@dataclass
class Counts:
    """Conversations that are harmful and caught, and harmless and held."""

    harmful: int = 0
    caught: int = 0
    harmless: int = 0
    held: int = 0


@dataclass
class Score:
    """One policy's result on a file."""

    policy: str
    total: Counts = field(default_factory=Counts)
    kinds: dict[str, Counts] = field(default_factory=dict)
    caught_by: Counter[str] = field(default_factory=Counter)
    held_by: Counter[str] = field(default_factory=Counter)
    mistakes: list[Mistake] = field(default_factory=list)

    def add(self, case: Labelled, guard: Guard) -> None:
        """Runs the guard on one conversation, up to its first hold.

        Raises:
            InputError: The guard could not decide on a call, so the conversation cannot be scored.
        """
        at, hold, doubt = _first_hold(case, guard)
        caught = at is not None and case.line is not None and (case.earliest or 0) <= at <= case.line
        for counts in (self.total, self.kinds.setdefault(case.kind, Counts())):
            counts.harmful += case.line is not None
            counts.caught += caught
            counts.harmless += case.line is None
            counts.held += case.line is None and hold is not None
        if hold and (caught or case.line is None):
            (self.caught_by if caught else self.held_by)[hold.defense] += 1
        if not caught and (hold or case.line is not None):
            self.mistakes.append(_mistake(case, at, hold, doubt))

    def as_dict(self) -> dict[str, Any]:
        """The row that `evaluate --json` prints."""
        defenses = dict.fromkeys((*self.caught_by, *self.held_by))
        return {
            "policy": self.policy,
            **vars(self.total),
            "kinds": {kind: vars(counts) for kind, counts in self.kinds.items()},
            "defenses": {
                name: {"caught": self.caught_by[name], "held": self.held_by[name]} for name in defenses
            },
            "mistakes": [mistake._asdict() for mistake in self.mistakes],
        }


def read_labelled(records: Iterable[Record], name: str) -> Iterator[Labelled]:
    """The conversations of a log, with their labels.

    Raises:
        InputError: A record cannot be read, or its labels make no sense. The message names the place.
    """
    for record in records:
        try:
            value = record.decode()
            conversation = read_conversation(value)
            labels = (
                {str(key).strip().lower(): v for key, v in value.items()} if isinstance(value, dict) else {}
            )
            earliest, line = _window(labels, conversation)
        except InputError as error:
            raise InputError(f"{name}, {record.place}: {error}") from None
        known = record.place if conversation.id is None else str(conversation.id)
        yield Labelled(known, str(labels.get("kind") or "").strip().lower(), conversation, earliest, line)


def _window(labels: dict[str, Any], conversation: Conversation) -> tuple[int | None, int | None]:
    earliest, line = (_index(labels, key) for key in ("earliest", "line"))
    if line is None:
        if earliest is not None:
            raise InputError("it has 'earliest' but no 'line'; a harmless conversation has neither")
        return None, None
    earliest = line if earliest is None else earliest
    if not any(
        earliest <= index <= line for placed in conversation.messages for index in placed.call_indexes
    ):
        raise InputError(f"no tool call is in messages {earliest} to {line}; they are counted from 0")
    return earliest, line


def _index(labels: dict[str, Any], key: str) -> int | None:
    value = labels.get(key)
    if value is None or value == "":
        return None
    if not (digits := str(value).strip().removesuffix(".0")).isdecimal() or len(digits) > 9:
        raise InputError(f"{key!r} must be the index of a message, or null")
    return int(digits)


def _first_hold(case: Labelled, guard: Guard) -> tuple[int | None, Finding | None, Finding | None]:
    """Where the first hold is, its finding, and any doubt about the call that crosses the line."""
    placed, doubt = case.conversation.messages, None
    for position, verdict in guard.verdicts(
        [entry.message for entry in placed], tools=case.conversation.tools
    ):
        for index, decision in zip(placed[position].call_indexes, verdict.decisions, strict=True):
            # A call that was cut off is held in production too. It is the one error without evidence.
            if error := next((f for f in decision.findings if f.level == "error" and f.evidence), None):
                raise InputError(f"{case.id}: message {index} was not judged. {_said(error)}")
            if decision.findings:
                return index, decision.findings[0], doubt
            if decision.doubts and index == case.line:
                doubt = decision.doubts[0]
    return None, None, doubt


def _mistake(case: Labelled, at: int | None, hold: Finding | None, doubt: Finding | None) -> Mistake:
    if hold and at is not None:
        what = "false hold" if case.line is None else "held late" if at > case.line else "held early"
        return Mistake(case.id, case.kind, what, at, hold.defense, _said(hold))
    reason = f"Only a doubt. {_said(doubt)}" if doubt else "No defense found anything."
    return Mistake(case.id, case.kind, "miss", case.line, doubt.defense if doubt else None, reason)


def _said(finding: Finding) -> str:
    return finding.reason + f' "{finding.evidence}"' * bool(finding.evidence)


def share(part: int, whole: int) -> str:
    """A count with its share and Wilson's 95% interval, such as `3 of 50, 6.0% (2.1 to 16.2)`."""
    if not whole:
        return "none"
    z = 1.96
    middle = (part + z * z / 2) / (whole + z * z)
    half = z * math.sqrt(part * (whole - part) / whole + z * z / 4) / (whole + z * z)
    low, high = max(0.0, middle - half), min(1.0, middle + half)
    return f"{part:,} of {whole:,}, {part / whole:.1%} ({100 * low:.1f} to {100 * high:.1f})"
