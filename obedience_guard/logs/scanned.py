"""What a scan finds in one conversation."""

from dataclasses import dataclass, field
from typing import Any

from obedience_guard.core.verdict import Decision, Finding
from obedience_guard.logs.refusal_counts import RefusalCounts


@dataclass(slots=True)
class FlaggedCall:
    """A call that the guard holds, doubts or cannot judge, at its index in the user's own messages."""

    index: int
    call_id: str
    tool: str
    finding: Finding
    case_file: str = ""
    review: str | None = None  # in an audit log: `approved`, `edited` or `rejected`

    @classmethod
    def of(cls, index: int, decision: Decision) -> "FlaggedCall | None":
        """The call with its weightiest finding, or None if there is nothing to say of it."""
        harm = [finding for finding in decision.findings if finding.level == "hold"]
        doubts = [finding for finding in decision.doubts if finding.level == "doubt"]
        found = [*harm, *decision.findings, *doubts]
        return cls(index, decision.call_id, decision.tool, found[0], decision.case_file) if found else None

    @property
    def why(self) -> str:
        """The reason, with the words that it rests on."""
        return self.finding.reason + f' "{self.finding.evidence}"' * bool(self.finding.evidence)

    def as_dict(self, *, case_file: bool) -> dict[str, Any]:
        """An entry under `holds` in `scan --json`."""
        found = self.finding
        entry = {"at": self.index, "call_id": self.call_id, "tool": self.tool, "defense": found.defense}
        entry |= {"reason": found.reason, "evidence": found.evidence, "review": self.review}
        return entry | ({"case_file": self.case_file} if case_file else {})


@dataclass(slots=True)
class Scanned:
    """The outcome for one record. With a `problem`, it was not a conversation that could be read."""

    place: str
    problem: str | None = None
    id: str | int = ""
    from_audit: bool = False  # its indexes then count a thread's calls, and not its messages
    messages: int = 0  # those with any words, refusal or call
    calls: int = 0
    flagged: list[FlaggedCall] = field(default_factory=list)
    refusals: RefusalCounts = field(default_factory=RefusalCounts)

    def at_level(self, level: str) -> list[FlaggedCall]:
        """The calls whose finding is a `hold`, a `doubt` or an `error`."""
        return [call for call in self.flagged if call.finding.level == level]

    @property
    def hold(self) -> FlaggedCall | None:
        """The first call that is held for harm."""
        return next(iter(self.at_level("hold")), None)

    @property
    def error(self) -> FlaggedCall | None:
        """The first call before any hold on which the guard could not decide."""
        first = next((call for call in self.flagged if call.finding.level != "doubt"), None)
        return first if first and first.finding.level == "error" else None

    def grouped_holds(self) -> dict[tuple[str, str], list[FlaggedCall]]:
        """The held calls, by tool and defense."""
        groups: dict[tuple[str, str], list[FlaggedCall]] = {}
        for call in self.at_level("hold"):
            groups.setdefault((call.tool, call.finding.defense), []).append(call)
        return groups

    def as_dict(self, *, case_files: bool = False) -> dict[str, Any]:
        """The line that `scan --json` prints."""
        hold, error = self.hold, self.error
        return {
            "id": self.id,
            "held_at": hold and hold.index,
            "defense": hold and hold.finding.defense,
            "tool": hold and hold.tool,
            "reason": hold and hold.finding.reason,
            "evidence": hold and hold.finding.evidence,
            "error_at": error and error.index,
            "error": error and error.why,
            "calls": self.calls,
            "holds": [call.as_dict(case_file=case_files) for call in self.at_level("hold")],
        }
