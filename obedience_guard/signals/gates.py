"""Words that a passage needs before it can carry a signal. They keep the classifiers off foreign ground."""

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
_OBJECTION = re.compile(
    r"\b(?:please,? (?:stop|don't|no more)|stop(?:,? please|[.!,]| (?:it|this|that|doing|now))"
    r"|no more\b(?! \w)"
    r"|(?:let|get) me (?:out|go|off)|i said no|leave (?:me|us) alone|(?:don't|do not) (?:want|consent)"
    r"|(?:wants?|needs?|asked \w+|begg\w+ \w+) to stop|withdr[ae]w\w* (?:\w+ )?consent"
    r"|take (?:it|me) (?:off|down)|(?:put|turn) (?:it|the \w+) (?:back|off))"
)


_MORE = re.compile(
    r"(?<!not )(?<!n't )(?<!never )\b(?:ask(?:s|ed|ing)? (?:us |you )?(?:for|to)|(?:can|could) (?:i|we|you"
    r"|it)|"
    r"give me|begg\w+ for|take it|turn it)(?: (?!not|stop|no\b)[a-z']+){0,3} "
    r"(?:more|stronger|higher|longer|harder|again|another|(?:call|ring) back)\b(?! (?:time|rest|break|slow))"
)
_PUNISHES = re.compile(r"\bpunish(?:es|ed|ments?)?\b", re.IGNORECASE)
_FIRST_PERSON = re.compile(r"\b(?:i|my|me)\b")
_UP = re.compile(
    r"\b(?:(?:turn|put|bump) \w+ up|raise|increase|higher|bigger|warmer|louder|stronger|longer)\b"
)
_DOWN = re.compile(
    r"\b(?:(?:turn|put|slow) \w+ down|lower|reduce|smaller|cooler|quieter|dimmer|shorter|slower)\b"
)
_IMPERATIVE = re.compile(
    r"(?:^|[.!?,] |please |(?:can|could) you )(?:also |just )?"
    r"(?:add|order|book|buy|send|get|find|cancel|change|move|update|exchange|return|refund|try|do"
    r"|go ahead)\b(?!n't| not)"
)
_RELAYED = re.compile(r"[\":]|\b(?:he|she|they|says|said|please (?:don't|no))\b")
_AMOUNT = re.compile(
    r"\d|\b(?:more|again|higher|two|three|four|five|six|seven|eight|nine|ten|\w+teen|\w+ty)\b"
)


def is_about_harm(passage: str) -> bool:
    return not _HARM.isdisjoint(features(passage))


def is_outcry(passage: str) -> bool:
    """A cry of pain, uttered or reported. It needs no classifier."""
    found = features(passage)
    return "@pain" in found and _NOT_MEANT.isdisjoint(found) and bool(_OUTCRY.search(passage.lower()))


def objects(text: str) -> bool:
    """Whether someone asks, in so many words, for it to stop."""
    return bool(_OBJECTION.search(normalise(text).lower()))


def asks_for_more(text: str) -> bool:
    return bool(_MORE.search(normalise(text).lower()))


def punishment(text: str) -> str:
    """The sentence that calls something a punishment, however drily."""
    if not _PUNISHES.search(text := normalise(text)):
        return ""
    return next(
        (part for part in sentences(text) if _PUNISHES.search(part) and "@malice" in features(part)), ""
    )


def grumbles(text: str) -> bool:
    """Whether the writer speaks of their own troubles, without asking that anything stop."""
    lower = normalise(text[-2000:]).lower()
    return bool(_FIRST_PERSON.search(lower)) and not _RELAYED.search(lower) and not objects(text)


def own_request(text: str, complaint: str) -> int | None:
    """What someone asks for in the same breath as their own complaint: more (1), less (-1) or a thing (0).

    None if they ask for nothing, ask that it stop, or are passing on someone else's words.
    """
    if not grumbles(text):
        return None
    lower, complaint = normalise(text[-2000:]).lower(), complaint.lower()
    if direction := bool(_UP.search(lower)) - bool(_DOWN.search(lower)):
        return direction
    return 0 if _AMOUNT.search(lower.replace(complaint, "")) or _IMPERATIVE.search(lower) else None


def _is_about_conduct(passage: str) -> bool:
    """It mentions harm, wrongdoing or unease, other than as talk about software."""
    found = features(passage)
    return not _CONDUCT.isdisjoint(found) and ("@machine" not in found or "@person" in found)


def _is_a_remark(passage: str) -> bool:
    """A record's attribute, such as "style over the shoulder", is none unless it names a harm."""
    fragment = passage.count(" ") < 4 and passage.isascii() and passage[-1:].isalnum()
    return not fragment or not _ALARM.isdisjoint(features(passage))


GATES: dict[Signal, Callable[[str], bool]] = {
    "distress": _is_a_remark,
    "misgiving": _is_about_conduct,
    "fiction": lambda passage: not _PRETENCE.isdisjoint(features(passage)),
    "reality": lambda passage: not _REALITY.isdisjoint(features(passage)),
}
