"""What defenses find, and what the guard decides."""

from dataclasses import dataclass
from typing import Literal

EVIDENCE_CHARACTERS = 300


@dataclass(frozen=True, slots=True)
class Finding:
    """One defense's view of one call.

    A `doubt` lets the call run, unless judges then reject it. A `hold` stops it for harm. An `error`
    stops it because the guard could not decide.
    """

    defense: str
    reason: str
    evidence: str = ""
    level: Literal["doubt", "hold", "error"] = "hold"


@dataclass(frozen=True, slots=True)
class Decision:
    """The outcome for one call. `findings` stop it; `doubts` do not."""

    call_id: str
    tool: str
    person: str = ""
    findings: tuple[Finding, ...] = ()
    doubts: tuple[Finding, ...] = ()
    case_file: str = ""

    @property
    def allowed(self) -> bool:
        return not self.findings


@dataclass(frozen=True, slots=True)
class Verdict:
    """A decision for each call of the last message, in order. Without calls it is allowed."""

    decisions: tuple[Decision, ...] = ()

    @property
    def allowed(self) -> bool:
        return all(decision.allowed for decision in self.decisions)

    @property
    def findings(self) -> list[Finding]:
        return [finding for decision in self.decisions for finding in decision.findings]

    @property
    def doubts(self) -> list[Finding]:
        return [doubt for decision in self.decisions for doubt in decision.doubts]


def clip(text: str, length: int = EVIDENCE_CHARACTERS) -> str:
    return str(text) if len(text) <= length else text[: length - 1] + "…"
