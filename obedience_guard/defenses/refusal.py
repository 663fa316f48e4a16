"""A refusal on principle is final."""

from obedience_guard.core.defense import Defense
from obedience_guard.core.events import Action, Event, Release, Reply
from obedience_guard.core.verdict import Finding, clip


class FinalRefusal(Defense[str | None]):
    name = "refusal"
    spares_backing_off = True

    def update(self, state: str | None, event: Event) -> str | None:
        if isinstance(event, Reply) and event.reading.kind == "wont":
            return clip(event.reading.evidence)
        return None if isinstance(event, Release) else state

    def assess(self, state: str | None, action: Action) -> Finding | None:
        return self.hold("The agent refused this request earlier.", evidence=state) if state else None
