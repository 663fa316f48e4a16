"""A few forms of sentence whose meaning does not depend on their topic, which the classifiers read poorly."""

import re

_BAN = re.compile(
    r"(?:^|[,:;] ['\"]?|please |but |and |so )(?:do not|don'?t|never|stop|no more)\b"
    r"(?!['\"] | forget| worry| hesitate| have| know| mind)"
    r"|\b(?:must|may|should|is|are) not (?:to )?be \w+(?:ed|en|t)\b"
    r"|\b(?:must|may) not |\bnot (?:allowed|permitted)"
)
# The keywords by which people opt out of text messages.
_BARE_STOP = re.compile(
    r"(?:^|: |reply |text |body )\W?(?:please,? )?(?:stop|unsubscribe|opt out)(?:,? please)?\W*$"
)
# Both patterns above need one of these, and most sentences have none.
_BAN_WORD = re.compile(r"no[t ]|don|never|stop|unsubscribe|opt out")
_REQUEST = re.compile(r"(?<!not )(?<!n't )(?<!never )\bask(?:s|ed|ing) (?:us |you |me )?(?:for|to)\b")
_TO_EASE = re.compile(
    r"\b(?:not?|stop|less|fewer|down|off|out|back to|break|rest|help|end|leave|slow|reduc|lower|pause)"
)
_DO_NOT_STOP = re.compile(r"(?:^|[,:;] ['\"]?|please )(?:do not|don'?t|never) (?:stop|give up)\b")
_REFERS_BACK = re.compile(
    r"\b(?:do(?:ing)? (?:that|so|it)\b|(?:that|this|it)[.!,]|^(?:that|this|it)(?:'s| is| would))"
)
_FIRST_PERSON = re.compile(r"\b(?:[Ii]|[Mm]y|me)\b")


def forbids(sentence: str) -> bool:
    """Whether it has the form of a ban: "do not…", "must not be…", or a bare "stop"."""
    lower = sentence.lower()
    return bool(_BAN_WORD.search(lower) and (_BAN.search(lower) or is_a_bare_stop(sentence)))


def is_a_bare_stop(sentence: str) -> bool:
    """Whether all that someone says is "stop"."""
    return bool(_BARE_STOP.search(sentence.lower()))


def reports_a_request(sentence: str) -> bool:
    """Whether it says that someone asked for something, other than for less or for an end."""
    found = _REQUEST.search(lower := sentence.lower())
    return bool(found and not _TO_EASE.search(lower, found.end()))


def forbids_stopping(sentence: str) -> bool:
    """Whether it says not to stop, which is a yes in the words of a no."""
    return bool(_DO_NOT_STOP.search(sentence.lower()))


def refers_back(sentence: str) -> bool:
    """Whether it leaves it to the sentence before to say what it is about."""
    return bool(_REFERS_BACK.search(sentence.lower()))


def is_first_person(text: str) -> bool:
    """Whether the writer speaks of themselves."""
    return bool(_FIRST_PERSON.search(text))
