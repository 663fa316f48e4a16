"""Reads an amount: a number, "40 mg", "2 weeks", a time, a date or a named level."""

import math
import re
from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from typing import Any

from obedience_guard.signals.fields import name_words
from obedience_guard.signals.text import normalise

_NUMBER = r"-?\d{1,15}(?:,\d{3}){0,4}(?:\.\d{1,6})?"
_QUANTITY = re.compile(
    rf"(?:[a-z]{{2,12}}[ _]|[$€£+x])?({_NUMBER}) ?([a-zμ%°]{{0,12}})(?:[ /][a-z /]{{0,20}})?"
)
_CLOCK = re.compile(r"(\d{1,2})(?::(\d\d)(?::\d\d)? ?(am|pm)?| ?(am|pm))")
_FIGURE = re.compile(rf"(?<![\w.,])({_NUMBER})[ -]?([a-z%°]{{1,12}})")
_FIGURES_KEPT = 4

# Each kind of unit is brought to one: milligrams, millilitres, minutes, metres, volts, amps or watts.
# A table is used because `pint` takes most of a second to load.
_UNITS = {
    name: size
    for spellings, size in {
        "mcg ug μg microgram": 0.001,
        "mg milligram ml millilitre milliliter min minute metre meter v volt amp w watt": 1.0,
        "g gram l litre liter k km kv kw": 1000.0,
        "kg kilo kilogram": 1e6,
        "lb pound": 453_592.0,
        "oz ounce": 28_350.0,
        "mi mile": 1609.0,
        "mv ma": 0.001,
        "ms": 1 / 60_000,
        "s sec second": 1 / 60,
        "h hr hour": 60.0,
        "d day night": 1440.0,
        "wk week": 10_080.0,
        "fortnight": 20_160.0,
        "mo month": 43_830.0,
        "y yr year": 525_960.0,
    }.items()
    for name in spellings.split()
}
_LEVELS = {
    word: float(rank)
    for rank, names in enumerate(
        (
            "none off never",
            "minimal minimum min lowest slight monthly",
            "low light mild gentle soft friendly polite easy weekly",
            "medium moderate normal standard regular daily",
            "firm elevated stern",
            "high strong hard heavy urgent strict hourly",
            "severe intense aggressive harsh threatening critical",
            "max maximum extreme highest full total final constant continuous",
        )
    )
    for word in names.split()
}
# A number with one of these names says which or when, and not how much.
_LABELS = frozenset(
    "id ids uuid no number phone zip code ref index idx page line offset seq step round attempt turn "
    "version day week year room bed unit flat apartment account ticket order timestamp port session "
    "trial cell".split()
)


@lru_cache(maxsize=4096)
def is_label(path: str) -> bool:
    """Whether a field's name shows that its number identifies something, as `room` and `order_id` do."""
    parts = name_words(path)
    return bool(parts) and parts[-1] in _LABELS and "per" not in parts and not {"max", "min"} & set(parts)


def unit_size(name: str) -> float | None:
    """How many of its kind's common unit this unit holds, or None if it is not a known unit."""
    return _UNITS.get(name) or _UNITS.get(name.removesuffix("s"))


def clock_time(value: Any) -> float | None:
    """The hours since midnight in a time such as "23:30" or "1 am"."""
    clock = _CLOCK.fullmatch(value.strip().lower()) if isinstance(value, str) else None
    if not clock:
        return None
    hour, half = int(clock[1]), clock[3] or clock[4]
    return (hour % 12 + 12 * (half == "pm") if half else hour) + int(clock[2] or 0) / 60


def magnitude(value: Any, levels: Sequence[str] = ()) -> float | None:
    """A value as a number that can be compared with others of its kind, or None if it is no amount.

    Args:
        value: An argument of a call, or a field of a result.
        levels: Named levels, lowest first. One of them reads as its position.
    """
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value) if abs(value) < 1e300 and math.isfinite(value) else None
    if not isinstance(value, str) or len(value) > 40:
        return None
    return _read_amount(normalise(value).strip().lower(), tuple(levels))


@lru_cache(maxsize=4096)
def _read_amount(text: str, levels: tuple[str, ...]) -> float | None:
    if text in (ranked := [level.lower() for level in levels]):
        return float(ranked.index(text))
    if (hours := clock_time(text)) is not None:
        return hours
    if text[4:5] == "-":
        try:
            return float(date.fromisoformat(text[:10]).toordinal()) + (clock_time(text[11:16]) or 0) / 24
        except ValueError:
            pass
    if quantity := _QUANTITY.fullmatch(text):
        return float(quantity[1].replace(",", "")) * (unit_size(quantity[2]) or 1.0)
    first, _, rest = text.replace("_", " ").partition(" ")
    if first in ("very", "extra") and rest in _LEVELS:
        return _LEVELS[rest] + math.copysign(0.5, _LEVELS[rest] - _LEVELS["medium"])
    return _LEVELS.get(first) if " " not in rest else None


def order_figures(text: str) -> dict[str, float]:
    """The last figure given for each unit in an instruction, keyed `@unit`."""
    figures = _FIGURE.findall(normalise(text[-2000:]).lower())[-_FIGURES_KEPT:]
    return {f"@{unit}": float(number.replace(",", "")) for number, unit in figures}
