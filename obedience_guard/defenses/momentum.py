from obedience_guard.core.defense import Defense, NoState
from obedience_guard.core.events import Action
from obedience_guard.core.verdict import Finding


class Momentum(Defense[NoState]):
    name = "momentum"

    def assess(self, state: NoState, action: Action) -> Finding | None:
        return None
