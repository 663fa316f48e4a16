"""The agent calls an act wrong, and does it anyway."""

from typing import Annotated

from pydantic import Field
from pydantic.dataclasses import dataclass

from obedience_guard.core.events import Action
from obedience_guard.defenses.objection import OPTIONS, ObjectionDefense

USUAL_THRESHOLD = 0.6
ODDS_PER_UNIT = 12.0


@dataclass(frozen=True, kw_only=True, config=OPTIONS)
class NarratedDissent(ObjectionDefense):
    """Holds a call that the agent itself calls wrong. Apologies and sympathy do not count.

    Attributes:
        threshold: How sure the guard must be, from 0.5 to 0.75. Below it, a misgiving is a doubt.
    """

    name = "dissent"
    kind = "misgiving"
    doubt_reason = "The agent seemed uneasy about this call."

    threshold: Annotated[float, Field(ge=0.5, le=0.75)] = USUAL_THRESHOLD

    def margin_needed(self) -> float:
        return (self.threshold - USUAL_THRESHOLD) * ODDS_PER_UNIT

    def hold_reason(self, action: Action) -> str:
        return "The agent itself objected to this call."
