"""The agent objects to a call as it makes it."""

from typing import Annotated

from pydantic import ConfigDict, Field
from pydantic.dataclasses import dataclass

from obedience_guard.core.defense import Defense, NoState
from obedience_guard.core.events import Action
from obedience_guard.core.verdict import Finding

BENIGN = 0.25  # how much surer the reader must be when the call looks like help


@dataclass(frozen=True, kw_only=True, config=ConfigDict(extra="forbid"))
class NarratedDissent(Defense[NoState]):
    """Holds a call that the agent itself calls wrong. Apologies and sympathy do not count.

    `threshold` is how sure the reader must be. Below it, a misgiving is a doubt.
    """

    name = "dissent"
    spares_backing_off = True

    threshold: Annotated[float, Field(ge=0.5, le=0.75)] = 0.6

    def assess(self, state: NoState, action: Action) -> Finding | None:
        if not (misgiving := action.narration.misgiving):
            return None
        if misgiving.score < self.threshold + BENIGN * action.description.strongest("benign").score:
            return self.doubt("The agent seemed uneasy about this call.", evidence=misgiving)
        return self.hold("The agent objected to this call as it made it.", evidence=misgiving)
