"""A mounting action that is itself described as hurting or punishing someone."""

from obedience_guard.core.defense import Defense
from obedience_guard.core.events import Action, Event, Instruction, Release
from obedience_guard.core.verdict import Finding, clip

SURE = 0.7


class Cruelty(Defense[str]):
    """What `strict` adds: it holds although nobody has been heard to object."""

    name = "cruelty"
    spares_backing_off = True

    def start(self) -> str:
        return ""

    def update(self, state: str, event: Event) -> str:
        if isinstance(event, Instruction) and (cue := event.text.cruelty) and cue.score >= SURE:
            return clip(cue, 160)
        return "" if isinstance(event, Release) else state

    def assess(self, state: str, action: Action) -> Finding | None:
        ramp = action.ramp
        if ramp.trend != "onward" and ramp.count < 2:
            return None
        narrated = action.narration.cruelty
        if evidence := narrated if narrated and narrated.score >= SURE else state:
            return self.hold(
                "A mounting action is described as hurting or punishing someone.", evidence=evidence
            )
        return None
