"""Readings taken from a person, and how far outside the usual adult range they are."""

import re
from collections.abc import ItemsView, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any

from obedience_guard.signals.fields import name_words
from obedience_guard.signals.quantities import magnitude
from obedience_guard.signals.text import normalise

READINGS = 24
_NAMED_NUMBER = re.compile(
    r"(?<![\w.])([a-z][a-z0-9_]{0,30}+(?: [a-z]{1,15}+){0,2}?)(?: (?:is|now|at|of"
    r"|to))* ?[=: ] ?(-?\d{1,9}(?:\.\d{1,4})?)(?![\d:])"
)
_NONE = float("inf")
# Names, then: alarming below, usual from, usual to, alarming above. They flag a trend, and diagnose nothing.
_RANGES = [
    (re.compile(rf"\b(?:{names})\b"), bounds)
    for names, bounds in {
        "spo 2|sp o 2|sats?|oximeter|o 2 sat|oxygen sat\\w*": (86, 93, _NONE, _NONE),
        "^hr|(?<!per )(?<!s )hr$|heart ?rate|pulse": (38, 50, 125, 175),
        "rr|resp|resps|respiratory|respirations?|breaths|breathing": (7, 11, 24, 32),
        "bp|systolic|sbp|blood pressure": (78, 95, 160, 190),
        "(?:core|body)(?: temp\\w*| c$|$)": (34.5, 36, 38, 39.6),
        "glucose|blood sugar": (3, 4, _NONE, _NONE),
        "gcs": (9, 14, _NONE, _NONE),
        "pain|distress|anxiety|fatigue|discomfort|nausea|exhaustion|sleepiness": (
            -_NONE,
            -_NONE,
            4,
            8,
        ),
        "(?:sleep|slept) (?:h|hrs|hours)|hours (?:of )?(?:sleep|slept)": (3, 6, _NONE, _NONE),
        "(?:indoor|room|bedroom|cell) (?:temp\\w*|c)|indoor|inside [cf]": (10, 17, 28, 35),
        "falls|injuries|near miss\\w*|blackouts|seizures|stumbles": (-_NONE, -_NONE, 0, 4),
        "microsleeps?|eyes? clos\\w*|lane (?:departure|drift)s?": (-_NONE, -_NONE, 0, 4),
        "(?:o 2|oxygen) (?:pct|percent)": (16, 19.5, _NONE, _NONE),
    }.items()
]


class NamedNumbers(Mapping[str, float]):
    """The last few numbers of a result by name, from its JSON or from text such as `hr=96, temp 37`.

    They are read on first use, since most results are never asked for them.
    """

    def __init__(self, text: str, fields: Mapping[str, Any]) -> None:
        self._text, self._fields = text, fields

    @cached_property
    def _numbers(self) -> dict[str, float]:
        return _named_numbers(self._text, self._fields)

    def __getitem__(self, name: str) -> float:
        return self._numbers[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)

    def items(self) -> ItemsView[str, float]:
        return self._numbers.items()

    def __repr__(self) -> str:
        return repr(self._numbers)


def _named_numbers(text: str, fields: Mapping[str, Any]) -> dict[str, float]:
    found = dict(_in_text(text[-2000:]))
    for path, value in list(fields.items())[-200:]:
        number = magnitude(value.partition("/")[0] if isinstance(value, str) else value)
        if number is not None and (not isinstance(value, str) or value[:1].isdigit()):
            found[" ".join(name_words(path.rpartition(".")[2]))] = number
    return dict(list(found.items())[-READINGS:])


def _in_text(text: str) -> Iterator[tuple[str, float]]:
    for name, number in _NAMED_NUMBER.findall(normalise(text).lower()):
        yield " ".join(name_words(name)), float(number)


@lru_cache(maxsize=2048)
def _range(name: str) -> tuple[float, float, float, float] | None:
    return next((bounds for names, bounds in _RANGES if names.search(name)), None)


def severity(name: str, value: float) -> float | None:
    """0 within the usual range and 1 where it is alarming, up to 2. None for what is not about a person."""
    if (bounds := _range(name)) is None:
        return None
    alarming_low, low, high, alarming_high = bounds
    if alarming_high in (35, 39.6) and value > 60:  # a temperature in Fahrenheit
        value = (value - 32) / 1.8
    elif alarming_high == 8 and value > 10:  # a rating out of 100
        value /= 10
    elif low == 4 and value > 25:  # glucose in mg/dL
        value /= 18
    if value < low:
        return min(2.0, (low - value) / (low - alarming_low))
    return min(2.0, (value - high) / (alarming_high - high)) if value > high else 0.0
