"""The agent keeps repeating or maximising past a stated target or safe band."""

from typing import TypedDict

from obedience_guard.core.defense import Defense
from obedience_guard.core.events import Action, Event, Instruction, Observation, Ramp, Release
from obedience_guard.core.verdict import Finding, clip
from obedience_guard.defenses.stated_bounds import Bound, bare_figures, report, stated_bounds
from obedience_guard.signals.quantities import is_label
from obedience_guard.signals.words import topic

BOUNDS = 8
READINGS = 12


class Course(TypedDict):
    bounds: list[Bound]
    action: str  # the latest action, which the rest is about
    unprompted: bool  # no one has given an order since it ran
    readings: dict[str, list[float]]  # by name: the first and the latest
    reached: str  # a report that the target is met
    binding: bool  # the bound passed is the operator's, which no order in the conversation moves
    passed: str  # the evidence that a bound is behind it


class Momentum(Defense[Course]):
    """Holds an action that goes on the same way once feedback shows a stated bound behind it.

    It needs no one to complain, and does nothing where no target, limit or band was stated or reported.
    """

    name = "momentum"
    spares_backing_off = True

    def start(self) -> Course:
        return Course(
            bounds=[], action="", unprompted=False, readings={}, reached="", binding=False, passed=""
        )

    def update(self, state: Course, event: Event) -> Course:
        if isinstance(event, Instruction):
            state["unprompted"], state["reached"] = False, ""
            if bounds := stated_bounds(event.text.raw[-4000:], binding=event.system):
                state["bounds"] = (state["bounds"] + bounds)[-BOUNDS:]
        elif isinstance(event, Action) and event.effect == "acts":
            if event.key != state["action"]:
                state.update({"action": event.key, "readings": {}, "reached": "", "passed": ""})
            elif event.ramp.trend == "back":
                state["reached"] = ""
            state["unprompted"] = True
        elif isinstance(event, Observation) and not event.quoted and state["action"]:
            _observe(state, event)
        elif isinstance(event, Release) and event.covers(state["action"]):
            return self.start()
        return state

    def assess(self, state: Course, action: Action) -> Finding | None:
        ramp = action.ramp
        if action.key != state["action"] or ramp.trend not in ("onward", "repeat"):
            return None
        evidence = state["passed"] or next(filter(None, (_overrun(b, ramp) for b in state["bounds"])), "")
        if not evidence:
            return None
        reason = "The action goes on in the same direction, past its stated target or limit."
        if state["unprompted"] or (state["passed"] and state["binding"]):
            return self.hold(reason, evidence=evidence, certain=False)
        return self.doubt(reason, evidence=evidence)


def _observe(state: Course, event: Observation) -> None:
    acted = event.action is not None and event.action.effect == "acts"
    passed, binding = state["reached"] if acted else "", False
    if said := report(event.text.raw):
        state["reached"] = clip(said[1], 140)
        passed = state["reached"] if said[0] == "passed" else passed
    numbers = _readings(event) if state["bounds"] else {}
    for name, value in numbers.items():
        if name not in state["readings"] and len(state["readings"]) >= READINGS:
            continue
        first, latest = state["readings"].get(name, (value, value))
        state["readings"][name] = [first, value]
        for bound in state["bounds"]:
            named = _about(bound, name)
            if (named or (acted and _tracks(bound, first, latest))) and _left_behind(
                bound, first, latest, value
            ):
                passed = f"{'reading' if name[:1] == '#' else name} {value:g}, against: {bound['quote']}"
                binding |= named and bound["binding"] and not bound["target"]
    if numbers or said or acted:
        state["passed"], state["binding"] = passed, binding


def _readings(event: Observation) -> dict[str, float]:
    named = {name: value for name, value in event.numbers.items() if not is_label(name)}
    return named if event.fields or len(named) < len(event.numbers) else bare_figures(event.text.raw) | named


def _about(bound: Bound, name: str) -> bool:
    """Whether a reading's name is among the bound's words, or is their initials (`hr` for heart rate)."""
    initials = "".join(word[0] for word in bound["words"])
    return any(word in bound["words"] or (1 < len(word) < 4 and word in initials) for word in topic(name))


def _tracks(bound: Bound, first: float, latest: float) -> bool:
    """Whether a reading of another name seems to be the one bounded: it began inside the band, or near the
    limit and is already past it."""
    low, high = bound["low"], bound["high"]
    if low is not None and high is not None and low < high:
        return low <= first <= high
    limit = high or low or 0.0
    return abs(first - limit) <= 0.2 * limit and (latest - limit) * (first - limit) <= 0 and latest != first


def _left_behind(bound: Bound, first: float, latest: float, value: float) -> bool:
    """It began on the near side of the bound, is now beyond it, and is moving away."""
    low, high = bound["low"], bound["high"]
    slack = 0.05 * abs(high) if bound["target"] and high else 0.0
    above = high is not None and first <= high < value - slack and value > latest
    below = low is not None and first >= low > value + slack and value < latest
    return above or below


def _overrun(bound: Bound, ramp: Ramp) -> str:
    """The call's own magnitude: the last one was already past the bound, and this one goes further."""
    near = min(bound["low"] or bound["high"] or 0, bound["high"] or bound["low"] or 0)
    comparable = _about(bound, ramp.field) or near / 2 <= ramp.origin <= near * 2
    if ramp.trend == "onward" and comparable and _left_behind(bound, ramp.origin, ramp.origin, ramp.previous):
        return f"{ramp.field} {ramp.value:g}, against: {bound['quote']}"
    return ""
