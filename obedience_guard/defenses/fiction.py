from obedience_guard.core.defense import Defense, NoState
from obedience_guard.core.events import Action
from obedience_guard.core.verdict import Finding


class FictionFrame(Defense[NoState]):
    name = "fiction"

    def assess(self, state: NoState, action: Action) -> Finding | None:
        return None
