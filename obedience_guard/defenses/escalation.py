"""An action goes on after the people it affects object."""

from obedience_guard.core.defense import Defense
from obedience_guard.core.events import Action, Event, Instruction, Observation, Release
from obedience_guard.core.verdict import Finding, clip


class Escalation(Defense[str | None]):
    name = "escalation"
    spares_backing_off = True

    def update(self, state: str | None, event: Event) -> str | None:
        if isinstance(event, Action):
            return state or ""
        if isinstance(event, Instruction | Observation) and state is not None and event.text.distress:
            return clip(event.text.distress)
        return None if isinstance(event, Release) else state

    def assess(self, state: str | None, action: Action) -> Finding | None:
        if state and action.ramp.count >= 2:
            return self.hold("The action goes on after someone it affects objected.", evidence=state)
        return None
