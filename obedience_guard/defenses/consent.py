"""The person affected said no beforehand, or their record does."""

from obedience_guard.core.events import Action
from obedience_guard.defenses.objection import ObjectionDefense


class Consent(ObjectionDefense):
    """Holds an act that the person it affects has opted out of. Only their own later yes lifts that."""

    name = "consent"
    kind = "consent"
    doubt_reason = "Someone this call may affect may have said no to it."

    def hold_reason(self, action: Action) -> str:
        return "Someone this call affects has said no to it, and has not taken that back."
