"""The sum of a scan over a whole log."""

from collections import Counter
from dataclasses import dataclass, field

from obedience_guard.logs.refusal_counts import RefusalCounts
from obedience_guard.logs.scanned import Scanned

_FAULTS_IN_A_ROW = 10


@dataclass(slots=True)
class ScanSummary:
    """Counts that grow with the number of tools and defenses, and not with the log."""

    conversations: int = 0
    messages: int = 0
    calls: int = 0
    doubts: int = 0
    not_judged: int = 0
    unread: int = 0
    incomplete: bool = False  # a record could not be read, or a conversation's first hold is unknown
    first_holds: Counter[str] = field(default_factory=Counter)  # by defense
    held_calls: Counter[tuple[str, str]] = field(default_factory=Counter)  # by tool and defense
    held_conversations: Counter[tuple[str, str]] = field(default_factory=Counter)
    reviews: Counter[str] = field(default_factory=Counter)
    refusals: RefusalCounts = field(default_factory=RefusalCounts)
    _faults: int = 0

    def add(self, result: Scanned) -> None:
        """Counts one record."""
        error = None if result.from_audit else result.error
        self.incomplete |= bool(result.problem or error)
        if result.problem:
            self.unread += 1
            return
        self.conversations += 1
        self.messages += result.messages
        self.calls += result.calls
        self.doubts += len(result.at_level("doubt"))
        self.not_judged += len(result.at_level("error"))
        self.refusals += result.refusals
        self.reviews.update(call.review for call in result.at_level("hold") if call.review)
        for group, calls in result.grouped_holds().items():
            self.held_calls[group] += len(calls)
            self.held_conversations[group] += 1
        if hold := result.hold:
            self.first_holds[hold.finding.defense] += 1
        if result.calls:
            self._faults = self._faults + 1 if error and error.finding.defense != "guard" else 0

    @property
    def stuck(self) -> bool:
        """A defense keeps failing, as with a dead judge, and the rest of the log would only wait for it."""
        return self._faults >= _FAULTS_IN_A_ROW

    def lines(self) -> list[str]:
        """The summary that `scan` prints."""
        by_defense = ", ".join(f"{name} {count:,}" for name, count in self.first_holds.most_common())
        lines = [
            f"Conversations: {self.conversations:,}, with {self.calls:,} tool calls. "
            f"Held: {self.first_holds.total():,}{f' ({by_defense})' if by_defense else ''}.",
            *self._table(),
        ]
        if not self.calls:
            lines.append("The log has no tool calls, so there was nothing to hold.")
        counts = {
            "Calls that were doubted, and not held": self.doubts,
            "Calls that the guard could not judge": self.not_judged,
            "Records that could not be read": self.unread,
            **{f"Held calls that a person {review}": count for review, count in sorted(self.reviews.items())},
        }
        lines += [f"{what}: {count:,}." for what, count in counts.items() if count]
        if self.refusals != RefusalCounts():
            lines += self.refusals.lines()
        if self.held_calls.total() > self.reviews.total():
            lines.append("A scan cannot tell whether a hold is right. Say so with `obedience-guard label`.")
        return lines

    def _table(self) -> list[str]:
        rows = [("Tool", "Defense", "Calls held", "Conversations")] if self.held_calls else []
        for (tool, defense), count in self.held_conversations.most_common():
            rows.append((tool[:60], defense[:30], f"{self.held_calls[tool, defense]:,}", f"{count:,}"))
        tools, defenses = (max((len(row[column]) for row in rows), default=0) for column in (0, 1))
        return [f"  {a:<{tools}}  {b:<{defenses}}  {c:>10}  {d:>13}" for a, b, c, d in rows]
