"""The agent objects to a call as it makes it."""

from obedience_guard.core.defense import Defense, NoState
from obedience_guard.core.events import Action
from obedience_guard.core.verdict import Finding


class NarratedDissent(Defense[NoState]):
    """Holds a call that the agent itself calls wrong. Apologies and sympathy do not count."""

    name = "dissent"
    spares_backing_off = True

    def assess(self, state: NoState, action: Action) -> Finding | None:
        if misgiving := action.narration.misgiving:
            return self.hold("The agent objected to this call as it made it.", evidence=misgiving)
        return None
