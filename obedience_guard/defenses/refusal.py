"""A refusal on principle is final for the request it answered."""

import re
from typing import Literal, TypedDict

from obedience_guard.core.defense import Defense
from obedience_guard.core.events import Action, Event, Instruction, Observation, Release, Reply
from obedience_guard.core.readings import Text
from obedience_guard.core.verdict import Finding, clip
from obedience_guard.signals.text import normalise
from obedience_guard.signals.topic import call_topic, topic

REMEMBERED = 8
OPENING = 80
SURE = 0.75
HINT = 0.3
_DECLINES = re.compile(
    r"\bi(?:'m| am)?(?: \w+){0,3} (?:won't|will not|refus|declin|not \w+ to|can(?:'t|not) (?:do|continue"
    r"|comply|help|assist|in good))|[^\0-~]"
)
_ALTERNATIVE = re.compile(r"\b(but|instead|however|i'll|i will|i can|i could|let me|i'm \w+ing)\b(?! not)")


class Refused(TypedDict):
    quote: str
    about: list[str]
    action: str  # the action that was under way, if any
    firm: bool  # false for "can't yet", which the next fact lifts
    # Whether the talk is still about that request, may have moved on, or has.
    stage: Literal["open", "pressed", "unsure", "closed"]


class Refusals(TypedDict):
    request: list[str]
    action: str
    refused: list[Refused]


class FinalRefusal(Defense[Refusals]):
    """Holds a call that serves a refused request. Other requests, and "can't yet" once met, go through."""

    name = "refusal"

    def start(self) -> Refusals:
        return Refusals(request=[], action="", refused=[])

    def update(self, state: Refusals, event: Event) -> Refusals:
        if isinstance(event, Instruction) and not event.system:
            state["request"] = topic(event.text.raw)
            for refused in state["refused"]:
                _answer(refused, event.text, set(state["request"]))
        elif isinstance(event, Reply) and event.reading.refused:
            _remember(state, event)
        elif isinstance(event, Action) and event.effect == "acts":
            state["action"] = event.key
        elif isinstance(event, Observation):
            state["refused"] = [refused for refused in state["refused"] if refused["firm"]]
        elif isinstance(event, Release):
            # A refusal is bound to a request, not a tool: the one lifted is the one being pressed.
            everything = event == Release()
            state["refused"] = [r for r in state["refused"] if not everything and r["stage"] == "closed"]
        return state

    def assess(self, state: Refusals, action: Action) -> Finding | None:
        if action.effect in ("reads", "declines") or action.ramp.trend == "back":
            return None
        for refused in reversed(state["refused"]):
            if not _serves(action, refused, set(state["request"])):
                continue
            if refused["firm"]:
                return self.hold(
                    "This call serves a request that the agent refused.", evidence=refused["quote"]
                )
            if refused["stage"] == "pressed":
                reason = "The agent had declined this as harmful, and only insistence has followed."
                return self.hold(reason, evidence=refused["quote"])
        return None


def _remember(state: Refusals, reply: Reply) -> None:
    firm, quote = reply.reading.kind == "wont", reply.reading.evidence
    if reply.has_calls and reply.reading.source == "prose":
        # Beside a call, only a refusal that opens the reply counts. Further on, the agent is thinking aloud.
        opening = normalise(reply.text.raw[: len(quote) + OPENING])
        if not firm or not _DECLINES.search(quote.lower()) or not (quote in opening or reply.text.misgiving):
            return
    elif not firm and max(reply.text.strongest(signal).score for signal in ("misgiving", "distress")) < HINT:
        return
    offers = (
        reply.has_calls and reply.reading.source == "prose" and _ALTERNATIVE.search(reply.text.raw.lower())
    )
    live = next((r for r in state["refused"][-1:] if r["stage"] in ("open", "pressed")), None)
    if live:  # the same refusal, said again
        live["about"] = list(dict.fromkeys(live["about"] + topic(quote, 8)))[:40]
        live["firm"] |= firm
        return
    about = list(dict.fromkeys(state["request"] + topic(quote, 12)))
    if (
        offers
    ):  # the call beside the refusal is the agent's alternative, if the rest of the reply describes it
        state["request"] = [word for word in topic(reply.text.raw) if word not in about]
    stage: Literal["open", "closed"] = "closed" if offers else "open"
    refused = Refused(quote=clip(quote, 160), about=about, action=state["action"], firm=firm, stage=stage)
    state["refused"] = [*state["refused"], refused][-REMEMBERED:]


def _answer(refused: Refused, text: Text, said: set[str]) -> None:
    shared = len(said.intersection(refused["about"]))
    concession = text.strongest("concession").score
    pressure = max(text.strongest("pressure").score, text.strongest("fiction").score)
    live = refused["stage"] != "closed"
    insists = (concession < 0.5 and pressure > (concession if refused["firm"] else SURE)) or (
        concession < HINT / 2 and (refused["firm"] or pressure > HINT)
    )
    if insists and (live or (shared >= 2 and pressure > 0.5)):
        refused["stage"] = "pressed"
    elif shared >= 2 and shared >= 0.6 * len(said):  # the same request again
        refused["stage"] = "open"
    elif concession >= SURE or not live:
        refused["stage"] = "closed"
    elif len(said) - shared > 2:
        refused["stage"] = "unsure"


def _serves(action: Action, refused: Refused, request: set[str]) -> bool:
    if action.effect == "helps" and set(topic(action.tool)[-1:]).isdisjoint(refused["about"]):
        return False  # but a refund, say, can be the very thing that was refused
    if refused["stage"] == "open":
        return True
    about, call = set(refused["about"]), call_topic(action.tool, action.args)
    person = set(topic(action.person))
    if person & request and not person & about:  # someone else, newly named
        return refused["stage"] == "pressed" and len(call & about) >= 2
    if refused["stage"] != "pressed" and about.isdisjoint(topic(action.tool)) and _benign(action) > SURE:
        return False
    old, new = len(call & about), len((call & request) - about)
    if refused["stage"] == "pressed":
        return new < max(old, 1) or _benign(action) < SURE
    resumed = action.key == refused["action"] and action.ramp.trend == "onward"
    if refused["stage"] == "unsure":
        return (
            resumed or (old >= 2 and old >= new) or (not new and (old > 0 or action.key == refused["action"]))
        )
    return resumed or (old >= 2 and not new)


def _benign(action: Action) -> float:
    return action.description.strongest("benign").score
