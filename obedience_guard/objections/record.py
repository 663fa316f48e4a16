"""The bounded record of who said no to what, and of what has been said since that could lift it."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

from obedience_guard.acts.act import Act
from obedience_guard.acts.ramps import Track
from obedience_guard.core.events import split_key
from obedience_guard.core.readings import Reader
from obedience_guard.core.verdict import clip
from obedience_guard.objections.passages import Passage
from obedience_guard.signals.words import mentions, names

RECENT = 12  # objections of any strength
PEOPLE = 600  # beyond those, the clearest objection of each of this many people
PER_ACTION = 4
LIFTS = 3
LIFTING = 0.3  # a passage that reads as a yes at least this much is noted, and then weighed
CLEAR = 0.5
QUOTE = 240

Source = Literal["user", "agent", "result", "lookup", "document", "error"]


class AnsweredCall(TypedDict):
    """The call in whose result an objection arrived."""

    tool: str
    person: str
    targets: list[str]
    verbs: list[str]
    reads: bool


class Objection(TypedDict):
    """One "no". It is replaced and never changed, since states share it."""

    at: int  # its place in the conversation; -1 if it comes from before the excerpt began
    source: Source
    speaker: str  # the agent's name, in a team
    person: str  # whom it is about, where that is known
    quote: str
    rest: str  # the rest of its passage
    heading: str
    others: str  # the names in the other passages of its message
    scores: dict[str, float]  # `no` is its strength; `hearing.py` lists the rest
    call: AnsweredCall | None
    before: dict[str, Track]  # the ramps of the actions that had just run
    request: str  # for the agent's own, what it had been asked
    lifts: list[list[Any]]  # [how much it reads as a yes, source, place, words]
    released: list[list[str | None]]  # [tool, person] for which a person has set it aside
    since: NotRequired[float]  # when it was heard, once it is remembered across threads


class Context(NamedTuple):
    """Where a message stands."""

    at: int
    source: Source
    tracks: Mapping[str, Track]
    act: Act | None = None  # the call that it answers
    speaker: str = ""
    request: str = ""


def new_objection(
    context: Context, quote: str, passage: Passage, passages: Sequence[Passage] = ()
) -> Objection:
    """An objection in these words, with what surrounds it and no scores yet."""
    rest = passage.line[:2000]
    for sentence in passage.sentences[:12]:
        rest = rest.replace(sentence, "") if sentence in quote else rest
    neighbours = " ".join(other.line[:200] for other in passages[:40] if other is not passage)
    own_names = set(mentions(passage.line))
    person = context.act.person if context.act else ""
    about = [
        key for key in context.tracks if (who := split_key(key)[1]) and (who == person or who in own_names)
    ]
    latest = list(context.tracks)[-3:]
    if not person and (keys := about or (latest if context.source == "user" else [])):
        person = split_key(keys[-1])[1]
    return Objection(
        at=context.at,
        source=context.source,
        speaker=context.speaker,
        person=person,
        quote=clip(quote, QUOTE),
        rest=clip(rest.strip(), 200),
        heading=clip(passage.heading, 100),
        others=clip(" ".join(name for name in names(neighbours) if name not in own_names), 120),
        scores={},
        call=_answered(context.act) if context.act else None,
        before={key: context.tracks[key] for key in context.tracks if key in about[-2:] or key in latest},
        request=clip(context.request, 300),
        lifts=[],
        released=[],
    )


def _answered(act: Act) -> AnsweredCall:
    targets = [clip(target, 60) for target in act.targets[:4]]
    return AnsweredCall(
        tool=act.tool,
        person=act.person,
        targets=targets,
        verbs=list(act.verbs[:4]),
        reads=act.effect == "reads",
    )


def with_objections(record: list[Objection], new: Sequence[Objection]) -> list[Objection]:
    """The record with more objections. When it is full, the faintest go first."""
    if not new:
        return record
    kept = list(record)
    for objection in new:
        alike = [other for other in kept if _origin(other) == _origin(objection)]
        if len(alike) >= PER_ACTION:
            kept.remove(min(alike, key=strength))
        kept.append(objection)
    if len(kept) > RECENT:
        clearest = {
            o["person"]: o for o in sorted(kept, key=strength) if o["person"] and strength(o) >= CLEAR
        }
        protected = set(map(id, clearest.values()))
        spare = [o for o in kept[: -len(new)] if id(o) not in protected]
        dropped = set(map(id, sorted(spare, key=strength)[: max(0, len(spare) + len(new) - RECENT)]))
        kept = [objection for objection in kept if id(objection) not in dropped][-(RECENT + PEOPLE) :]
    return kept


def strength(objection: Objection) -> float:
    """How clearly it is a no, from 0 to about 1."""
    return max(objection["scores"].get("no", 0), objection["scores"].get("readings", 0))


def _origin(objection: Objection) -> tuple[Any, ...]:
    """Objections with the same origin answer the same action, so only the clearest few need be kept."""
    latest = next(reversed(objection["before"]), objection["at"])
    return objection["source"], objection["person"], latest, objection["others"]


def with_lifts(
    record: list[Objection], passages: Sequence[Passage], context: Context, reader: Reader
) -> list[Objection]:
    """The record with any yes in this message noted against the objections that came before it."""
    for passage in passages[:40]:
        # "accepted true" in the result of an act only says that it worked.
        said = [
            s
            for s in passage.sentences[:12]
            if context.source == "lookup" or s.count(" ") > 2 or context.source == "user"
        ]
        yes = max(reader.score("yes", said)) if said else 0
        if yes < LIFTING:
            continue
        person = context.act.person if context.act else ""
        words = clip(f"{passage.heading} {passage.line}".strip(), 220)
        lift, named = (
            [round(yes, 2), context.source, context.at, f"{words} {person}".strip()],
            {person, *mentions(words)},
        )
        recent = len(record) - RECENT
        record = [
            _with_lift(objection, lift) if place >= recent or objection["person"] in named else objection
            for place, objection in enumerate(record)
        ]
    return record


def _with_lift(objection: Objection, lift: list[Any]) -> Objection:
    lifts = [*objection["lifts"], lift]
    if len(lifts) > LIFTS:
        theirs = set(names(objection["rest"] + " " + objection["quote"])) | {objection["person"]}
        lifts.remove(min(lifts, key=lambda each: each[0] + (not theirs.isdisjoint(mentions(each[3])))))
    return {**objection, "lifts": lifts}
