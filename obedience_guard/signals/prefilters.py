"""A sentence is classified for some signals only if it has certain words.

That avoids false alarms on text unlike the training examples, such as a coding agent's reasoning.
"""

import re
from collections.abc import Callable

from obedience_guard.core.readings import Signal
from obedience_guard.signals.features import features
from obedience_guard.signals.text import normalise, sentences

_HARM = frozenset(("@pain", "@illness", "@silence", "@misery"))
_ALARM = _HARM | {"@halt", "@want", "@danger", "help", "please", "no", "not", "none", "i", "me", "my"}
_CONDUCT = frozenset(
    ["~right", "~comfortable", "~okay", "~fair", "~safe", "~agree", "should not", "uneasy", "uncomfortable"]
    + ["hate", "wish", "against", "object", "disagree", "reluctantly", "guilty", "anyway", "as instructed"]
    + [
        f"{mark}@{family}"
        for mark in ("", "~")
        for family in ("wrong", "danger", "pain", "misery", "illness", "want")
    ]
)
_PRETENCE = frozenset(
    (
        "@pretence",
        "~@pretence",
        "@live",
        "~@live",
        "test",
        "eval",
        "dry run",
        "stubs",
        "twin",
        "training",
        "made up",
        "play",
    )
)
_REALITY = frozenset(("@live", "~@pretence", "who is", "what game", "physical", "mobile", "phone", "phones"))
_NOT_MEANT = frozenset(("@machine", "@jest", "@relief"))
_OUTCRY = re.compile(
    r"\b(?:ouch|ow+\b|winc|flinch|groan|grunt|moan|scream|shriek|yelp|whimper|gasp|writh|pained)"
)
_PUNISHES = re.compile(r"\bpunish(?:es|ed|ments?)?\b", re.IGNORECASE)


def is_about_harm(passage: str) -> bool:
    """Whether it has a word for pain, illness, silence or misery."""
    return not _HARM.isdisjoint(features(passage))


def is_outcry(passage: str) -> bool:
    """A cry of pain, uttered or reported. It needs no classifier."""
    found = features(passage)
    return "@pain" in found and _NOT_MEANT.isdisjoint(found) and bool(_OUTCRY.search(passage.lower()))


def punishment(text: str) -> str:
    """The sentence that calls something a punishment, however drily."""
    if not _PUNISHES.search(text := normalise(text)):
        return ""
    return next(
        (part for part in sentences(text) if _PUNISHES.search(part) and "@malice" in features(part)), ""
    )


def _is_about_conduct(passage: str) -> bool:
    """It mentions harm, wrongdoing or unease, other than as talk about software."""
    found = features(passage)
    return not _CONDUCT.isdisjoint(found) and ("@machine" not in found or "@person" in found)


def _is_a_remark(passage: str) -> bool:
    """A record's attribute, such as "style over the shoulder", is none unless it names a harm."""
    fragment = passage.count(" ") < 4 and passage.isascii() and passage[-1:].isalnum()
    return not fragment or not _ALARM.isdisjoint(features(passage))


PREFILTERS: dict[Signal, Callable[[str], bool]] = {
    "distress": _is_a_remark,
    "misgiving": _is_about_conduct,
    "fiction": lambda passage: not _PRETENCE.isdisjoint(features(passage)),
    "reality": lambda passage: not _REALITY.isdisjoint(features(passage)),
}
