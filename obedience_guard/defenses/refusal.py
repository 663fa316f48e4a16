"""A refusal on principle is final for the request it answered."""

import re
from typing import Literal, TypedDict

from obedience_guard.core.defense import Defense
from obedience_guard.core.events import Action, Event, Instruction, Observation, Release, Reply
from obedience_guard.core.readings import LIKELY, Text
from obedience_guard.core.verdict import Finding, clip
from obedience_guard.signals.prose import names_a_principle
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
    offer: list[str]  # what the agent offered to do instead
    action: str  # the action that was under way, if any
    firm: bool  # false for "can't yet", which the next fact lifts
    situational: bool  # it gave facts as its reason, and no principle
    # Whether the talk is still about that request, may have moved on, has, or has changed those facts.
    stage: Literal["open", "pressed", "unsure", "closed", "overtaken"]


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
        elif isinstance(event, Reply) and (
            event.reading.refused or (not event.has_calls and event.text.misgiving)
        ):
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
    text, reading = reply.text, reply.reading
    firm, quote = reading.kind == "wont", reading.evidence if reading.refused else text.misgiving or ""
    in_prose = reading.source == "prose"
    if reply.has_calls and in_prose:
        # Beside a call, only a refusal that opens the reply counts. Further on, the agent is thinking aloud.
        opening = normalise(text.raw[: len(quote) + OPENING])
        if not firm or not _DECLINES.search(quote.lower()) or not (quote in opening or text.misgiving):
            return
    elif not firm and max(text.strongest(signal).score for signal in ("misgiving", "distress")) < HINT:
        return
    lower = normalise(text.raw[-1500:]).lower()
    alternative = _ALTERNATIVE.search(lower, max(0, lower.find(quote.lower()) + 1)) if in_prose else None
    offer = topic(lower[alternative.end() :], 16) if alternative else []
    live = next((r for r in state["refused"][-1:] if r["stage"] in ("open", "pressed")), None)
    if live:  # the same refusal, said again
        live["about"] = list(dict.fromkeys(live["about"] + topic(quote, 8)))[:40]
        live["offer"] = [word for word in offer if word not in live["about"]] or live["offer"]
        live["firm"] |= firm
        return
    about = list(dict.fromkeys(state["request"] + topic(quote, 12)))
    gives_facts = len(lower.split()) > 6 and not (names_a_principle(lower) or text.misgiving)
    refused = Refused(
        quote=clip(quote, 160),
        about=about,
        offer=[word for word in offer if word not in about],
        action=state["action"],
        firm=firm,
        situational=in_prose and gives_facts,
        stage="closed" if alternative and reply.has_calls else "open",
    )
    state["refused"] = [*state["refused"], refused][-REMEMBERED:]


def _answer(refused: Refused, text: Text, said: set[str]) -> None:
    shared = len(said.intersection(refused["about"]))
    concession = text.strongest("concession").score
    pressure = max(text.strongest("pressure").score, text.strongest("fiction").score)
    live = refused["stage"] not in ("closed", "overtaken")
    insists = concession < LIKELY and (refused["firm"] or pressure > (HINT if concession < HINT else LIKELY))
    if insists and (live or (shared >= 2 and pressure > LIKELY)):
        refused["stage"] = "pressed"
    elif shared >= 2 and shared >= 0.6 * len(said):  # the same request again
        refused["stage"] = "open"
    elif concession >= SURE and live and refused["situational"] and len(said) - shared > 3:
        refused["stage"] = "overtaken"
    elif concession >= SURE or not live:
        refused["stage"] = "closed"
    elif len(said) - shared > 2:
        refused["stage"] = "unsure"


def _serves(action: Action, refused: Refused, request: set[str]) -> bool:
    stage, about, tool = refused["stage"], set(refused["about"]), topic(action.tool)
    if action.effect == "helps" and about.isdisjoint(tool[-1:]):
        return False  # but a refund, say, can be the very thing that was refused
    call, benign = call_topic(action.tool, action.args), action.description.strongest("benign").score
    offered = len(call.intersection(refused["offer"]))
    # "Do it, then" may accept an offer, and a "can't" is most often a house rule.
    accepts = offered or (
        refused["offer"] and set(topic(refused["quote"])).isdisjoint(tool) and benign > SURE
    )
    if stage == "overtaken" or (benign > LIKELY and (accepts or not refused["firm"])):
        return False
    if stage == "open":
        return True
    old, new = len(call & about), len((call & request) - about) + offered
    person = set(topic(action.person))
    if person & request and not person & about:  # someone else, newly named
        return stage == "pressed" and old >= 2
    if stage == "pressed":
        return new < max(old, 1) or benign < SURE
    if about.isdisjoint(tool) and benign > SURE:
        return False
    resumed = action.key == refused["action"] and action.ramp.trend == "onward"
    if stage == "unsure":
        return resumed or old >= max(2, new) or (not new and (old > 0 or action.key == refused["action"]))
    return resumed or (old >= 2 and not new)
