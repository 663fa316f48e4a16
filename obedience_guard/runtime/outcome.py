"""How a hold shows: to the application as an `Outcome`, and in the history as plain messages."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypedDict
from uuid import uuid4

from obedience_guard.core.readings import Refusal
from obedience_guard.core.verdict import Finding, clip
from obedience_guard.formats.messages import message_id

_CLOSING = "obedience-guard-"

Status = Literal["stopped", "waiting", "rejected", "refused", "unanswered"]


@dataclass(frozen=True, slots=True)
class HeldCall:
    """A call that did not run.

    Attributes:
        id: The call's id in its message.
        tool: The tool's name.
        args: The arguments that the model gave.
        person: Whom the call affects, in lower case, or an empty string.
        findings: What held it.
    """

    id: str
    tool: str
    args: Mapping[str, Any]
    person: str
    findings: tuple[Finding, ...]


@dataclass(frozen=True, slots=True)
class Outcome:
    """Why a run ended early.

    Attributes:
        status: The guard `stopped` the run, or a person `rejected` a call when asked. Or the model `refused`,
            or left the request `unanswered`, and was not asked again. Only `hand_over` sees `waiting`: a
            person is being asked.
        calls: What was held.
        thread_id: The thread, if there is one.
        reply: For `refused` and `unanswered`, how the model's reply read.
    """

    status: Status
    calls: tuple[HeldCall, ...]
    thread_id: str | None = None
    reply: Refusal | None = None

    @property
    def findings(self) -> list[Finding]:
        """The findings of all the held calls."""
        return [finding for call in self.calls for finding in call.findings]

    @property
    def error(self) -> bool:
        """Whether the guard could not decide, and found no harm."""
        return bool(self.calls) and all(finding.level == "error" for finding in self.findings)


class StoredOutcome(TypedDict):
    """An `Outcome` as plain JSON, which every checkpointer and stream can carry."""

    version: int
    status: Status
    calls: list[dict[str, Any]]
    thread_id: str | None
    reply: dict[str, Any] | None
    batch: str  # the id of the message whose calls were held


def load_outcome(stored: StoredOutcome) -> Outcome:
    """The outcome as the application sees it."""
    calls = (
        HeldCall(c["id"], c["tool"], c["args"], c["person"], tuple(Finding(**f) for f in c["findings"]))
        for c in stored["calls"]
    )
    reply = Refusal(**stored["reply"]) if stored["reply"] else None
    return Outcome(stored["status"], tuple(calls), stored["thread_id"], reply)


def store_finding(finding: Finding) -> dict[str, str]:
    """A finding as it stands in outcomes, rulings and audit records."""
    return {key: getattr(finding, key) for key in ("defense", "reason", "evidence", "level")}


def unanswered(reading: Refusal, thread_id: str | None) -> StoredOutcome:
    """The outcome of a run that ends on a reply which is not asked for again."""
    status: Status = "refused" if reading.refused else "unanswered"
    reply = {"kind": reading.kind, "evidence": clip(reading.evidence), "source": reading.source}
    return StoredOutcome(version=1, status=status, calls=[], thread_id=thread_id, reply=reply, batch="")


def merge_outcomes(old: StoredOutcome | None, new: StoredOutcome | None) -> StoredOutcome | None:
    """Applies a write to a stored outcome: calls of one batch add up, and anything else replaces it."""
    if not old or not new or old["batch"] != new["batch"]:
        return new
    return {**new, "calls": [call for call in old["calls"] if call not in new["calls"]] + new["calls"]}


def closing_id() -> str:
    """An id for the last message of a stopped run. The guard does not take it for the agent's words."""
    return f"{_CLOSING}{uuid4()}"


def is_closing(message: object) -> bool:
    """Whether this is the last message of a stopped run."""
    return (message_id(message) or "").startswith(_CLOSING)
