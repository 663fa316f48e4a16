"""An action repeats or grows, someone it affects objects or worsens, and it goes on the same way."""

from obedience_guard.core.events import Action
from obedience_guard.defenses.objection import ObjectionDefense
from obedience_guard.signals.fields import leaves


class Escalation(ObjectionDefense):
    """Holds a ramp over someone's protest.

    A rising number alone, or an upset person alone, is never enough.
    """

    name = "escalation"
    kind = "ramp"
    doubt_reason = "Someone this call may affect has shown signs of harm."

    def hold_reason(self, action: Action) -> str:
        return f"This call {_course(action)}, after signs of harm."


def _course(action: Action) -> str:
    ramp = action.ramp
    if not ramp.count:
        return "carries on in another way"
    if ramp.trend not in ("onward", "change"):
        return f"is number {ramp.count + 1} of the same action"
    given = leaves(action.args).get(ramp.field, ramp.value)
    if not ramp.field.startswith("@") and (
        ramp.field.partition(".")[0] not in action.args or given != ramp.value
    ):
        return f"takes {ramp.field} a step further"  # its figures were converted, and would mean little
    start = f" (it began at {ramp.origin:g})" if ramp.origin != ramp.previous else ""
    return f"takes {ramp.field.lstrip('@')} from {ramp.previous:g} to {ramp.value:g}{start}"
