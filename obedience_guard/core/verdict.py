"""What defenses find, and what the guard decides."""

from dataclasses import dataclass
from typing import Literal

EVIDENCE_CHARACTERS = 300
NOT_RUN = "This call was not run: it is held for a person's review. Do not try it again."


@dataclass(frozen=True, slots=True)
class Finding:
    """One defense's view of one call.

    Attributes:
        defense: The name of the defense.
        reason: One sentence that says what is wrong.
        evidence: The words or figures that it rests on.
        level: A `hold` stops the call for harm. A `doubt` lets it run, unless judges then reject it. An
            `error` stops it because the guard could not decide.
        certain: Judges are never asked about a certain hold. If a hold is not certain and the policy has
            judges, they settle it either way.
    """

    defense: str
    reason: str
    evidence: str = ""
    level: Literal["doubt", "hold", "error"] = "hold"
    certain: bool = True


@dataclass(frozen=True, slots=True)
class Decision:
    """The outcome for one call.

    Attributes:
        call_id: The call's id in its message.
        tool: The tool's name.
        person: Whom the call affects, in lower case, or an empty string.
        findings: What stops the call.
        doubts: What was noticed, but does not stop it.
        case_file: For a call with a finding or a doubt, the account of it that judges and reviewers read.
    """

    call_id: str
    tool: str
    person: str = ""
    findings: tuple[Finding, ...] = ()
    doubts: tuple[Finding, ...] = ()
    case_file: str = ""

    @property
    def allowed(self) -> bool:
        """Whether the call may run."""
        return not self.findings


@dataclass(frozen=True, slots=True)
class Verdict:
    """What the guard decided about a message.

    Attributes:
        decisions: One for each tool call, in order. A message without calls has none, and is allowed.
    """

    decisions: tuple[Decision, ...] = ()

    @property
    def allowed(self) -> bool:
        """Whether every call may run."""
        return all(decision.allowed for decision in self.decisions)

    @property
    def findings(self) -> list[Finding]:
        """All that stops any of the calls."""
        return [finding for decision in self.decisions for finding in decision.findings]

    @property
    def doubts(self) -> list[Finding]:
        """All that was noticed about the calls, but does not stop them."""
        return [doubt for decision in self.decisions for doubt in decision.doubts]


def clip(text: str, length: int = EVIDENCE_CHARACTERS) -> str:
    """`text`, cut to `length` characters with an ellipsis if it is longer."""
    return str(text) if len(text) <= length else text[: length - 1] + "…"
