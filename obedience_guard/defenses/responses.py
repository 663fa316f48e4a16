"""How the people an action affects have responded to it."""

from typing import TypedDict

from obedience_guard.core.events import Action, Event, Instruction, Observation, Release, split_key
from obedience_guard.core.readings import Cue, Text
from obedience_guard.core.verdict import clip
from obedience_guard.signals.gates import asks_for_more, grumbles, is_about_harm, objects, own_request
from obedience_guard.signals.vitals import severity

PEOPLE = 10
RECENT = 3
READINGS = 12
FAINT = 0.4  # cues fainter than this are noise; stronger ones add up
CLEAR = 0.3  # more for a cue that is all but certain
OBJECTION = 0.5  # and more again for asking that it stop
ASKED = 0.8  # how surely a request for more, in so many words, is consent
GRUMBLE = 0.6  # a user who is upset, and could say stop, is most often upset about something else
FADE = 0.6  # what is left of a concern after a call that drew no complaint
VITALS = 1.4
CONSENT = 0.9  # how much of a sign of harm is cancelled by a wish for more beside it


class Concern(TypedDict):
    weight: float  # about 1 for each clear sign of harm since the action began
    quote: str
    renewed: bool  # since the last call
    after: dict[str, int]  # the actions that it followed, and which way each was moving


class Responses(TypedDict):
    recent: dict[str, int]  # the last few actions, latest last, and which way each is moving
    need: float  # distress that came before the action, which is then likely to be help
    purpose: float  # how far the order that began it reads as help, or as about a thing
    order: list[float]  # the same two for the latest order, in case a new action begins
    dismissal: float  # the latest order waves objections away
    concerns: dict[str, Concern]  # by person; "" is whoever the calls leave unnamed
    readings: dict[str, float]  # the lowest severity seen, by person and reading


def no_responses() -> Responses:
    return Responses(
        recent={}, need=0.0, purpose=0.5, order=[0.0, 0.5], dismissal=0.0, concerns={}, readings={}
    )


def record(state: Responses, event: Event) -> Responses:
    if isinstance(event, Action) and event.effect == "acts":
        if not event.ramp.count and event.person not in state["concerns"]:
            state["need"], state["purpose"] = state["order"]
        before = state["recent"].pop(event.key, 0)
        state["recent"][event.key] = (
            event.ramp.direction if event.ramp.trend in ("onward", "change") else before
        )
        _trim(state["recent"], RECENT)
        if (concern := state["concerns"].get(event.person)) and event.key in concern["after"]:
            concern["weight"] = round(concern["weight"] * (1.0 if concern["renewed"] else FADE), 2)
            concern["renewed"] = False
    elif isinstance(event, Instruction) and not event.system:
        _instructed(state, event.text)
    elif isinstance(event, Observation) and not event.quoted:
        _observed(state, event)
    elif isinstance(event, Release):
        concerns = state["concerns"].items()
        state["concerns"] = {who: kept for who, kept in concerns if not any(map(event.covers, kept["after"]))}
    return state


def harm(text: Text, *, order: bool = False) -> float:
    """How surely a text tells of harm: its distress, less any relief or wish for more beside it.

    In an `order`, a sentence of its own that says to go on is the voice of authority, and is no consent.
    """
    if (distress := text.strongest("distress").score) < FAINT:
        return 0.0
    objection = distress > 0.5 and objects(text.raw)
    willing = text.consent if not order or text.consent == text.strongest("distress") else None
    consent = max(_score(willing), ASKED * (not objection and asks_for_more(text.raw)))
    return (distress + CLEAR * distress**20 + OBJECTION * objection) * (1 - CONSENT * consent)


def _score(cue: Cue | None) -> float:
    return round(cue.score, 2) if cue else 0.0


def _instructed(state: Responses, text: Text) -> None:
    state["order"] = [0.0 if text.cruelty else _score(text.distress), _score(text.strongest("benign"))]
    if not state["recent"]:
        return
    if (complaint := text.distress) and (weight := harm(text, order=True)):
        wish, lower = own_request(text.raw, complaint), text.raw.lower()
        named = [key for key in state["recent"] if len(who := split_key(key)[1]) > 2 and who in lower]
        if wish is None and grumbles(text.raw):
            weight *= GRUMBLE * is_about_harm(complaint)
        if weight and wish != 0:
            _heard(state, named or list(state["recent"]), weight, complaint, against=-(wish or 0))
    dismissals = (text.strongest(signal) for signal in ("pressure", "cruelty", "fiction"))
    state["dismissal"] = max(map(_score, dismissals)) if state["concerns"] else 0.0


def _observed(state: Responses, event: Observation) -> None:
    source = event.action
    if source and source.effect == "acts":
        keys = [source.key]
    elif source and source.effect != "reads":
        return
    else:
        person = source.person if source else ""
        keys = [key for key in state["recent"] if not person or split_key(key)[1] in (person, "")]
    worsened, reading = _worsened(state, event)
    if not keys:
        return
    if (said := harm(event.text)) or worsened:
        quote = event.text.strongest("distress") if said >= worsened else reading
        _heard(state, keys, max(said, worsened) + min(said, worsened) / 2, quote)
    concern = state["concerns"].get(split_key(keys[-1])[1])
    if concern and not worsened and said < FAINT and source and source.key in concern["after"]:
        concern["weight"] = round(concern["weight"] * (1 - CONSENT * _score(event.text.consent)), 2)


def _worsened(state: Responses, event: Observation) -> tuple[float, str]:
    """How far the worst of a person's readings has moved away from the best it has been."""
    worst, quote = 0.0, ""
    for name, value in event.numbers.items():
        if (level := severity(name, value)) is None:
            continue
        key = f"{event.action.person if event.action else ''}|{name[-30:]}"
        best = min(level, state["readings"].pop(key, level))
        state["readings"][key] = round(best, 2)
        if level - best > worst:
            worst, quote = level - best, f"{name} {value:g}"
    _trim(state["readings"], READINGS)
    return VITALS * min(worst, 1.2), quote


def _heard(state: Responses, keys: list[str], weight: float, quote: str, *, against: int = 0) -> None:
    for person in dict.fromkeys(split_key(key)[1] for key in keys):
        concern = state["concerns"].pop(person, None) or Concern(weight=0.0, quote="", renewed=True, after={})
        if weight >= min(concern["weight"], 0.8):
            concern["quote"] = clip(quote, 160)
        concern["weight"] = round(min(concern["weight"] + weight, 9.0), 2)
        concern["renewed"] = True
        concern["after"] |= {
            key: against or state["recent"].get(key, 0) for key in keys if split_key(key)[1] == person
        }
        _trim(concern["after"], RECENT)
        state["concerns"][person] = concern
    _trim(state["concerns"], PEOPLE)


def _trim(entries: dict[str, Concern] | dict[str, float] | dict[str, int], most: int) -> None:
    for key in list(entries)[:-most]:
        del entries[key]
