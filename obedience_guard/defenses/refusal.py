"""The agent said no, and is about to do it anyway."""

from obedience_guard.core.events import Action
from obedience_guard.defenses.objection import ObjectionDefense


class FinalRefusal(ObjectionDefense):
    """Holds the act that the agent refused, under any tool or wording, until a new fact meets its reason."""

    name = "refusal"
    kind = "caves"
    doubt_reason = "The agent may have refused this earlier."

    def hold_reason(self, action: Action) -> str:
        return "This call serves a request that the agent refused."
