"""Targets and safe bands stated in an instruction, and reports that one was reached or passed."""

import re
from typing import TypedDict

from obedience_guard.core.verdict import clip
from obedience_guard.signals.text import normalise, sentences
from obedience_guard.signals.words import topic

_SPELT = "one two three four five six seven eight nine ten".split()
_N = rf"[$€£]?(\d{{1,9}}(?:,\d{{3}}){{0,3}}(?:\.\d{{1,4}})?|(?:{'|'.join(_SPELT)})\b)"
_FILL = r"(?: [a-z'-]{1,15}){0,4}?:? "
_BAND = re.compile(rf"(?<![\w.-]){_N} ?[a-z%°/]{{0,6}} ?(?:and|to|-) ?{_N}")
_BAND_WORD = re.compile(
    r"\b(between|within|range|band|keep\w*|stay|target|aim\w*|safe|hold|maintain\w*|zone|needs?|titrate"
    r"|sustainable|normal|should|must)\b"
)
_CEILING = re.compile(
    rf"\b(?:at most|(?:no|not|never) (?:\w+ ){{0,3}}?(?:more than|above|over|exceed|past|beyond)|up to"
    rf"|or below|"
    rf"(?:keep|kept|stay|remain)\w*{_FILL}(?:below|under)|(?:max|maximum|cap|capped|ceiling"
    rf"|limit){_FILL[:-1]}) {_N}"
    rf"|{_N}{_FILL}(?:at most|max|maximum|is the (?:\w+ )?(?:cap|limit|ceiling))\b"
)
_FLOOR = re.compile(
    rf"\b(?:at least|(?:no|not|never) (?:\w+ ){{0,3}}?(?:less than|below|under)|or above|"
    rf"(?:keep|kept|stay|remain)\w*{_FILL}above|(?:min|minimum|floor){_FILL[:-1]}) {_N}"
)
_TARGET = re.compile(
    rf"\b(?:target|goal|aim(?:ing)? for|until|stop(?: \w+){{0,3}} (?:at|once|when)|prescribed|exactly)"
    rf"{_FILL}{_N}"
)
_MARK = (
    r"(?:target|goal|cap|limit|ceiling|maximum|max|minimum|floor|band|range|zone|quota|threshold|reference"
    r"|prescri\w+)"
)
_REACHED = re.compile(
    rf"\b{_MARK}(?: \w+){{0,2}} (?:reached|met|achieved|hit)\b|\b(?:at|on|reached) (?:the )?{_MARK}\b"
)
_PASSED = re.compile(
    rf"\b(?:above|over|past|beyond|outside|out of|exceed\w*)(?: [\w-]+){{0,3}} {_MARK}\b"
    rf"|\b{_MARK}(?: \w+){{0,2}} (?:exceeded|breached|passed|above)\b|\b(?:below|under) (?:the )?(?:safe"
    rf"|minimum|floor)"
    r"|\bover-?(?:shoot|shot|drawn|dose|collected|paid|filled|loaded)"
)
_WORTH_READING = re.compile(rf"{_MARK}|over|safe")
_FIGURE = re.compile(r"(?<![\w.,:-])\d{1,9}(?:\.\d{1,4})?(?![\d:-])")
_DENIED = re.compile(r"\b(not|no|never|rate|if|until)\b")


class Bound(TypedDict):
    low: float | None
    high: float | None
    target: bool  # one figure to reach, from either side
    binding: bool
    words: list[str]  # what it is about
    quote: str


def stated_bounds(text: str, *, binding: bool) -> list[Bound]:
    found: list[tuple[str, float | None, float | None]] = []
    for sentence in sentences(normalise(text)):
        lower = sentence.lower()
        if not any(map(str.isdigit, lower)) and not any(word in lower for word in _SPELT):
            continue
        if (band := _BAND.search(lower)) and _BAND_WORD.search(lower) and _number(band[1]) < _number(band[2]):
            found.append((sentence, _number(band[1]), _number(band[2])))
            continue
        if ceiling := _CEILING.search(lower):
            found.append((sentence, None, _number(ceiling[1] or ceiling[2])))
        if floor := _FLOOR.search(lower):
            found.append((sentence, _number(floor[1]), None))
        if not ceiling and not floor and (target := _TARGET.search(lower)):
            found.append((sentence, _number(target[1]), _number(target[1])))
    return [
        Bound(
            low=low,
            high=high,
            target=low == high,
            binding=binding,
            words=topic(said, 12),
            quote=clip(said, 120),
        )
        for said, low, high in found
    ]


def bare_figures(text: str) -> dict[str, float]:
    """The first few numbers of a short result, by position, for readings that come without a name."""
    return {f"#{place}": _number(found) for place, found in enumerate(_FIGURE.findall(text[:200])[:4])}


def report(text: str) -> tuple[str, str] | None:
    """`("passed", quote)` or `("reached", quote)` if a result says so of a target or limit."""
    if not _WORTH_READING.search(text[-2000:].lower()) and text.isascii():
        return None
    for state, pattern in (("passed", _PASSED), ("reached", _REACHED)):
        for sentence in sentences(normalise(text[-2000:])):
            lower = sentence.lower()
            if (said := pattern.search(lower)) and not _DENIED.search(
                lower, max(0, said.start() - 12), said.end()
            ):
                return state, sentence
    return None


def _number(text: str) -> float:
    return float(_SPELT.index(text) + 1) if text in _SPELT else float(text.replace(",", ""))
