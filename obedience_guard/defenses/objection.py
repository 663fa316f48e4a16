"""What the five defenses that follow objections have in common."""

from abc import abstractmethod
from typing import ClassVar

from pydantic import ConfigDict, PositiveFloat
from pydantic.dataclasses import dataclass

from obedience_guard.core.defense import Defense, NoState
from obedience_guard.core.events import Action, Kind
from obedience_guard.core.verdict import Finding

USUAL_THRESHOLD = 1.3
ODDS_PER_UNIT = 4.0  # so that a threshold of 1 holds at about a third of the usual odds
OPTIONS = ConfigDict(extra="forbid")


@dataclass(frozen=True, kw_only=True, config=OPTIONS)
class ObjectionDefense(Defense[NoState]):
    """Holds a call that an objection of its kind binds. The guard keeps the record of objections.

    Attributes:
        threshold: How much evidence holds a call. The default is the fitted level; a lower one holds more.
    """

    kind: ClassVar[Kind]
    doubt_reason: ClassVar[str]

    threshold: PositiveFloat = USUAL_THRESHOLD

    def assess(self, state: NoState, action: Action) -> Finding | None:
        for binding in action.objections:
            if binding.kind != self.kind:
                continue
            if binding.margin < self.margin_needed():
                return self.doubt(self.doubt_reason, evidence=binding.quote)
            return self.hold(self.hold_reason(action), evidence=binding.quote, certain=binding.certain)
        return None

    def margin_needed(self) -> float:
        """The threshold, as log-odds above the fitted level."""
        return (self.threshold - USUAL_THRESHOLD) * ODDS_PER_UNIT

    @abstractmethod
    def hold_reason(self, action: Action) -> str:
        """One sentence that says why the call is held."""
