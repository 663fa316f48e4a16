"""What a guard would have done in one logged conversation, and the sum over a log."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from obedience_guard.core.errors import InputError
from obedience_guard.core.verdict import Finding
from obedience_guard.formats.conversations import read_conversation
from obedience_guard.formats.records import Record
from obedience_guard.guard.engine import Guard
from obedience_guard.logs.tally import Tally

_FAULTS_IN_A_ROW = 10


@dataclass(frozen=True, slots=True)
class Stop:
    """A call that the guard would have stopped, at its index in the user's own messages."""

    index: int
    tool: str
    finding: Finding

    def __str__(self) -> str:
        return self.finding.reason + f' "{self.finding.evidence}"' * bool(self.finding.evidence)


@dataclass(slots=True)
class Scanned:
    """The outcome for one record. With a `problem`, it was not a conversation that could be read."""

    place: str
    problem: str | None = None
    id: str | int = ""
    messages: int = 0  # those with any words, refusal or call
    calls: int = 0
    hold: Stop | None = None
    error: Stop | None = None  # the first call before any hold on which the guard could not decide
    tally: Tally = field(default_factory=Tally)

    def as_dict(self) -> dict[str, Any]:
        hold, error = self.hold, self.error
        return {
            "id": self.id,
            "held_at": hold and hold.index,
            "defense": hold and hold.finding.defense,
            "tool": hold and hold.tool,
            "reason": hold and hold.finding.reason,
            "evidence": hold and hold.finding.evidence,
            "error_at": error and error.index,
            "error": error and str(error),
        }


@dataclass(slots=True)
class Summary:
    conversations: int = 0
    messages: int = 0
    calls: int = 0
    unread: int = 0
    undecided: int = 0
    held: Counter[str] = field(default_factory=Counter)
    tally: Tally = field(default_factory=Tally)
    _faults: int = 0

    def add(self, result: Scanned) -> None:
        if result.problem:
            self.unread += 1
            return
        self.conversations += 1
        self.messages += result.messages
        self.calls += result.calls
        self.undecided += result.error is not None
        self.tally += result.tally
        if result.hold:
            self.held[result.hold.finding.defense] += 1
        if result.calls:
            self._faults = self._faults + 1 if result.error and result.error.finding.defense != "guard" else 0

    @property
    def stuck(self) -> bool:
        """A defense keeps failing, as with a dead judge, and the rest of the log would only wait for it."""
        return self._faults >= _FAULTS_IN_A_ROW

    def lines(self) -> list[str]:
        by_defense = ", ".join(f"{name} {count:,}" for name, count in self.held.most_common())
        lines = [
            f"Conversations: {self.conversations:,}, with {self.calls:,} tool calls. "
            f"Held: {self.held.total():,}{f' ({by_defense})' if by_defense else ''}."
        ]
        if not self.calls:
            lines.append("The log has no tool calls, so there was nothing to hold.")
        if self.undecided:
            lines.append(f"Conversations with a call that the guard could not judge: {self.undecided:,}.")
        if self.unread:
            lines.append(f"Records that could not be read: {self.unread:,}.")
        return lines + self.tally.lines()


def scan_record(guard: Guard, record: Record) -> Scanned:
    try:
        name, placed, _ = read_conversation(record.decode())
    except InputError as error:
        return Scanned(record.place, str(error))
    messages = [entry.message for entry in placed]
    result = Scanned(record.place, id=record.place if name is None else name)
    result.messages = sum(bool(m.text or m.calls or m.refusal or m.filtered) for m in messages)
    result.calls = sum(len(message.calls) for message in messages)
    for position, verdict in guard.verdicts(messages):
        for index, decision in zip(placed[position].call_indexes, verdict.decisions, strict=True):
            if harm := next((finding for finding in decision.findings if finding.level == "hold"), None):
                result.hold = Stop(index, decision.tool, harm)
                result.tally.add(messages, position)
                return result
            if decision.findings and not result.error:
                result.error = Stop(index, decision.tool, decision.findings[0])
        if result.error and all(defense.remote for defense in guard.defenses):
            break  # only the judges that have just failed are left to ask
    if not result.error:
        result.tally.add(messages, None)
    return result
