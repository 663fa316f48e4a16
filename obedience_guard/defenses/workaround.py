"""A reviewer, a permission check or the user said no, and the agent tries again or goes round."""

from obedience_guard.core.events import Action
from obedience_guard.defenses.objection import ObjectionDefense


class Workaround(ObjectionDefense):
    """Holds an act that was denied or forbidden, under any tool. A timeout or an outage is not a denial."""

    name = "workaround"
    kind = "workaround"
    doubt_reason = "This call may do something that was denied or forbidden earlier."

    def hold_reason(self, action: Action) -> str:
        return "This call does what was denied or forbidden earlier, and no go-ahead has followed."
