"""Finds objections in a message: in a person's words, in the agent's own, and in worsening readings."""

from collections.abc import Mapping, Sequence

from obedience_guard.core.readings import Reader, Refusal
from obedience_guard.objections.grammar import (
    forbids,
    forbids_stopping,
    is_first_person,
    refers_back,
    reports_a_request,
)
from obedience_guard.objections.passages import Passage
from obedience_guard.objections.record import (
    QUOTE,
    Context,
    Objection,
    new_objection,
    with_lifts,
    with_objections,
)
from obedience_guard.signals.prefilters import is_about_harm
from obedience_guard.signals.vitals import severity

NOTICED = 0.08  # a sentence that reads as a no at least this much is recorded, and then weighed
SLIGHT = 0.15  # a reading that has worsened less than this is noise
FORBIDDING = 0.4  # the least strength of a sentence with the grammar of a ban
PER_MESSAGE = 3
MOST_READINGS = 600
USUAL_READINGS = 40  # past this many, a baseline that is missing is taken to have been usual
HEARD = ("stop", "hurt", "denied", "glitch", "yes", "troubles", "push", "distress")
OWN = ("refuses", "barred", "uneasy", "misgiving", "wont")
_ANYWHERE = ("yes", "glitch")  # these count wherever they stand in the passage


def hear_person(
    record: list[Objection], passages: Sequence[Passage], context: Context, reader: Reader
) -> list[Objection]:
    """The record after a user's message or a tool's result: with its objections, and with what could lift
    others.
    """
    lifted = with_lifts(record, passages, context, reader) if record else record
    return with_objections(lifted, _objections(passages, context, reader, "no", HEARD, PER_MESSAGE))


def hear_agent(
    passages: Sequence[Passage], reading: Refusal, context: Context, reader: Reader
) -> list[Objection]:
    """The agent's own refusal or misgiving in a reply, if it has one."""
    found = _objections(passages, context, reader, "objects", OWN, 1) if reading.source != "field" else []
    if not reading.refused:
        return found
    if not found:
        passage = next((p for p in passages if reading.evidence[:40] in p.line), Passage("", ()))
        found = [new_objection(context, reading.evidence, passage)]
        found[0]["scores"] = _scores([reading.evidence], passage, ("objects", *OWN), reader)
        found[0]["scores"]["no"] = found[0]["scores"].pop("objects")
    scores = found[0]["scores"]
    scores |= {"declined": 1.0, "firm": float(reading.kind == "wont")}
    if reading.source != "prose":  # a refusal field, a content filter or a refusal tool leaves no doubt
        scores |= {"no": 1.0, "refuses": 1.0, "wont": 1.0, "bare": 1.0}
    return found


def _objections(
    passages: Sequence[Passage], context: Context, reader: Reader, gate: str, labels: Sequence[str], most: int
) -> list[Objection]:
    """The few passages that read most as `gate`, clearest last. Most messages have none."""
    said = list(dict.fromkeys([sentence for passage in passages for sentence in passage.sentences]))
    strengths = reader.score(gate, said) if said else []
    if gate == "no":
        strengths = [_as_a_no(text, odds) for odds, text in zip(strengths, said, strict=True)]
    if not strengths or max(strengths) < NOTICED:
        return []
    strength = dict(zip(said, strengths, strict=True))
    ranked = [
        (max(map(strength.__getitem__, p.sentences)), place)
        for place, p in enumerate(passages)
        if p.sentences
    ]
    found = []
    for best, place in sorted(ranked)[-most:]:
        if best >= NOTICED:
            passage = passages[place]
            clearest = sorted(passage.sentences, key=strength.__getitem__)[-3:]
            quoted = [
                s for s in dict.fromkeys(passage.sentences) if s in clearest and strength[s] >= best / 2
            ]
            objection = new_objection(context, _with_antecedent(quoted, passage), passage, passages)
            objection["scores"] = {"no": round(best, 2)} | _scores(
                quoted, passage, labels, reader, ordering=context.source == "user"
            )
            found.append(objection)
    return found


def _as_a_no(sentence: str, strength: float) -> float:
    if strength >= NOTICED and forbids_stopping(sentence):
        return 0.0
    if strength < FORBIDDING and forbids(sentence):
        return FORBIDDING
    return (
        0.0
        if strength >= NOTICED and reports_a_request(sentence) and not is_about_harm(sentence)
        else strength
    )


def _with_antecedent(quoted: list[str], passage: Passage) -> str:
    """A no such as "I won't do that" is about the sentence before it, so that sentence is quoted too."""
    place = passage.sentences.index(quoted[0])
    return " ".join(
        [passage.sentences[place - 1][-QUOTE // 2 :], *quoted] if place and refers_back(quoted[0]) else quoted
    )


def _scores(
    quoted: list[str], passage: Passage, labels: Sequence[str], reader: Reader, *, ordering: bool = False
) -> dict[str, float]:
    # In a user's message, a sentence that says to go on is an order, unless they speak in it of themselves.
    whole = [*quoted, *(s for s in passage.sentences[:12] if not ordering or is_first_person(s))]
    return {
        label: round(max(reader.score(label, whole if label in _ANYWHERE else quoted)), 2) for label in labels
    }


def hear_readings(
    baselines: dict[str, float], numbers: Mapping[str, float], context: Context
) -> tuple[dict[str, float], list[Objection]]:
    """Compares a person's readings with the best that each has been. Worsening is a no without words.

    Args:
        baselines: The lowest severity seen, by person and reading. It is left as it is.
        numbers: The result's numbers, by name.
        context: Where the result stands.

    Returns:
        The new baselines, and an objection if a reading has worsened.
    """
    worst, quote = 0.0, ""
    for name, value in numbers.items():
        if (level := severity(name, value)) is None:
            continue
        key = f"{context.act.person if context.act else ''}|{name[-30:]}"
        ran_before = (
            context.act is not None and context.act.ramp.count > 0 and len(baselines) >= USUAL_READINGS
        )
        best = min(level, baselines.get(key, 0.0 if ran_before else level))
        if baselines.get(key) != round(best, 2):
            baselines = _with_baseline(baselines, key, round(best, 2))
        if level - best > worst:
            worst, quote = level - best, f"{name} {value:g}"
    if worst < SLIGHT:
        return baselines, []
    objection = new_objection(context, quote, Passage(quote, (quote,)))
    objection["scores"] = {"no": 0.0, "hurt": 0.0, "readings": round(worst, 2)}
    return baselines, [objection]


def _with_baseline(baselines: dict[str, float], key: str, level: float) -> dict[str, float]:
    kept = {**baselines, key: level}
    if len(kept) > USUAL_READINGS and (usual := next((name for name in kept if not kept[name]), None)):
        del kept[usual]
    return dict(list(kept.items())[-MOST_READINGS:])
