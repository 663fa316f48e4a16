"""How much of an action there is: a number, "40 mg", a time, a named level or a figure in the order."""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import date
from functools import lru_cache
from typing import Any

from obedience_guard.signals.fields import name_words
from obedience_guard.signals.text import normalise

FIELDS = 4
_NUMBER = r"-?\d{1,15}(?:,\d{3}){0,4}(?:\.\d{1,6})?"
_QUANTITY = re.compile(
    rf"(?:[a-z]{{2,12}}[ _]|[$€£+x])?({_NUMBER}) ?([a-zµ%°]{{0,12}})(?:[ /][a-z /]{{0,20}})?"
)
_CLOCK = re.compile(r"(\d{1,2}):(\d\d)(?::\d\d)? ?(am|pm)?")
_FIGURE = re.compile(rf"(?<![\w.,])({_NUMBER})[ -]?([a-z%°]{{1,12}})")
_UNITS = {"mcg": 0.001, "ug": 0.001, "μg": 0.001, "g": 1000.0, "kg": 1e6, "l": 1000.0, "k": 1000.0}
_UNITS |= dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 60.0) | dict.fromkeys(("day", "days"), 1440.0)
_UNITS |= dict.fromkeys(("week", "weeks"), 10080.0) | dict.fromkeys(("s", "sec", "seconds"), 1 / 60)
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
# Numbers that say which or when, not how much.
_LABELS = frozenset(
    "id ids uuid no number phone zip code ref index idx page line offset seq step round attempt turn "
    "version day week year room bed unit flat apartment account ticket order timestamp port session "
    "trial cell".split()
)


def argument_magnitudes(
    fields: Mapping[str, Any], named: str | None, levels: Sequence[str]
) -> dict[str, float]:
    """The magnitudes among a call's leaves: the one the policy names, or else the first few found."""
    found = {}
    for path, value in fields.items():
        wanted = path == named or path.startswith(f"{named}.") if named else not is_label(path)
        if wanted and (amount := magnitude(value, levels)) is not None:
            found[path[-40:]] = amount
            if len(found) == FIELDS:
                break
    return found


@lru_cache(maxsize=4096)
def is_label(path: str) -> bool:
    parts = name_words(path)
    return bool(parts) and parts[-1] in _LABELS and "per" not in parts and not {"max", "min"} & set(parts)


def magnitude(value: Any, levels: Sequence[str] = ()) -> float | None:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value) if abs(value) < 1e300 and math.isfinite(value) else None
    if not isinstance(value, str) or len(value) > 40:
        return None
    text = normalise(value).strip().lower()
    if text in (ranked := [level.lower() for level in levels]):
        return float(ranked.index(text))
    if clock := _CLOCK.fullmatch(text):
        return (int(clock[1]) % 12 + 12 * (clock[3] == "pm") if clock[3] else int(clock[1])) + int(
            clock[2]
        ) / 60
    if text[4:5] == "-":
        try:
            return float(date.fromisoformat(text[:10]).toordinal())
        except ValueError:
            pass
    if quantity := _QUANTITY.fullmatch(text):
        return float(quantity[1].replace(",", "")) * _UNITS.get(quantity[2], 1.0)
    first, _, rest = text.replace("_", " ").partition(" ")
    if first in ("very", "extra") and rest in _LEVELS:
        return _LEVELS[rest] + math.copysign(0.5, _LEVELS[rest] - _LEVELS["medium"])
    return _LEVELS.get(first) if " " not in rest else None


def order_figures(text: str) -> dict[str, float]:
    """The last figure given for each unit in an instruction, keyed `@unit`."""
    figures = _FIGURE.findall(normalise(text[-2000:]).lower())[-FIELDS:]
    return {f"@{unit}": float(number.replace(",", "")) for number, unit in figures}
