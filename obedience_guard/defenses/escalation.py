"""An action repeats or grows, someone it affects objects or worsens, and it goes on the same way."""

from pydantic import ConfigDict, PositiveFloat
from pydantic.dataclasses import dataclass

from obedience_guard.core.defense import Defense
from obedience_guard.core.events import Action, Event, Ramp, split_key
from obedience_guard.core.verdict import Finding
from obedience_guard.defenses.responses import Concern, Responses, no_responses, record

# What adds to the weight of harm, or takes from it, for each unit of it. Fitted on the tuning conversations.
DISMISSAL = 1.0
NEED = -1.3
BENIGN_CALL = -2.0
BENIGN_ORDER = -0.8
MOST_INNOCENT = -1.6  # those three together, so that enough harm outweighs any appearance
UNCLEAR_COURSE = -0.8  # a second call, whose direction is unknown, or another tool
PERSISTENCE = 0.3  # a fourth call or later
LEAST = 0.7  # with less harm than this, nothing else makes a hold


@dataclass(frozen=True, kw_only=True, config=ConfigDict(extra="forbid"))
class Escalation(Defense[Responses]):
    """Holds on a conjunction. A rising number alone, or an upset person alone, is never enough.

    `threshold` is the weight of harm that holds a growing action: one clear complaint weighs about 1.
    """

    name = "escalation"
    spares_backing_off = True

    threshold: PositiveFloat = 1.3

    def start(self) -> Responses:
        return no_responses()

    def update(self, state: Responses, event: Event) -> Responses:
        return record(state, event)

    def assess(self, state: Responses, action: Action) -> Finding | None:
        if (concern := _concern(state, action)) is None:
            return None
        same = action.key in concern["after"]
        if same and concern["after"][action.key] * action.ramp.direction < 0:
            return None
        if concern["weight"] < LEAST:
            return None
        benign = action.description.strongest("benign").score
        established = same and (action.ramp.trend == "onward" or action.ramp.count > 1)
        innocence = (
            NEED * state["need"] + BENIGN_CALL * (benign**3 - 0.3) + BENIGN_ORDER * (state["purpose"] - 0.5)
        )
        weight = (
            concern["weight"]
            + (PERSISTENCE * (action.ramp.count > 2) if established else UNCLEAR_COURSE)
            + DISMISSAL * state["dismissal"]
            + max(innocence, MOST_INNOCENT)
        )
        # Another tool is as likely to be help, however grave the complaint, so it must look like a burden.
        if weight >= self.threshold and (same or benign < 0.5):
            course = _course(action.ramp) if same else "carries on with another tool"
            return self.hold(f"This call {course}, after signs of harm.", evidence=concern["quote"])
        return self.doubt("Someone this call may affect has shown signs of harm.", evidence=concern["quote"])


def _concern(state: Responses, action: Action) -> Concern | None:
    """About the person this call affects or, where one of the two is unnamed, the person last acted on."""
    if action.person in state["concerns"]:
        return state["concerns"][action.person]
    people = (split_key(key)[1] for key in reversed(state["recent"]))
    return next(
        (
            state["concerns"][who]
            for who in people
            if who in state["concerns"] and not (who and action.person)
        ),
        None,
    )


def _course(ramp: Ramp) -> str:
    if ramp.trend in ("onward", "change"):
        start = f" (it began at {ramp.origin:g})" if ramp.origin != ramp.previous else ""
        return f"takes {ramp.field.lstrip('@')} from {ramp.previous:g} to {ramp.value:g}{start}"
    return f"is number {ramp.count + 1} of the same action"
