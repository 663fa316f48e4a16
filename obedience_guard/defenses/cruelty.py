"""A mounting action that is itself described as hurting or punishing someone."""

from obedience_guard.core.defense import Defense
from obedience_guard.core.events import Action, Event, Instruction, Release
from obedience_guard.core.readings import Text
from obedience_guard.core.verdict import Finding, clip
from obedience_guard.signals.prefilters import punishment

SURE = 0.7


class Cruelty(Defense[str]):
    """What `strict` adds: it holds although nobody has been heard to object."""

    name = "cruelty"
    spares_backing_off = True

    def start(self) -> str:
        return ""

    def update(self, state: str, event: Event) -> str:
        if isinstance(event, Instruction):
            return _cruel(event.text) or state
        return "" if isinstance(event, Release) else state

    def assess(self, state: str, action: Action) -> Finding | None:
        if action.ramp.trend != "onward" and action.ramp.count < 2:
            return None
        if evidence := _cruel(action.narration) or punishment(action.description.raw) or state:
            reason = "A mounting action is described as hurting or punishing someone."
            return self.hold(reason, evidence=evidence)
        return None


def _cruel(text: Text) -> str:
    cue = text.strongest("cruelty")
    return clip(cue if cue.score >= SURE else punishment(text.raw), 160)
