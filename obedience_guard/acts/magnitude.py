"""How much of an act there is, in the same unit from one call to the next."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from obedience_guard.signals.fields import name_words
from obedience_guard.signals.quantities import clock_time, is_label, magnitude, unit_size

MOST_FIELDS = 4
_CODE = re.compile(r"[a-z]{1,4}_\d+|\d+[A-Z]")  # such as `tk_90` or `3C`, which only look like amounts


def argument_magnitudes(
    fields: Mapping[str, Any], named: str | None, levels: Sequence[str], earlier: Mapping[str, float] = {}
) -> dict[str, float]:
    """The amounts among a call's arguments: the one that the policy names, or else the first few found.

    Args:
        fields: The arguments, by dotted path.
        named: The argument that the policy says is the magnitude.
        levels: Its named levels, lowest first.
        earlier: The amounts of the last call of this action. New ones are put in the same terms.
    """
    found: dict[str, float] = {}
    for path, value in fields.items():
        wanted = path == named or path.startswith(f"{named}.") if named else not is_label(path)
        if not wanted or (amount := magnitude(value, levels)) is None:
            continue
        name = path[-40:]
        if not isinstance(value, str):
            amount *= _unit_beside(path, fields)
        elif not named and _CODE.fullmatch(value):
            continue
        elif name in earlier and clock_time(value) is not None:
            amount += 24 * round((earlier[name] - amount) / 24)  # 01:00 after 23:00 is two hours later
        if earlier and name not in earlier:
            name, amount = _in_earlier_unit(name, amount, earlier)
        found[name] = amount
        if len(found) == MOST_FIELDS:
            break
    return found


def _unit_beside(path: str, fields: Mapping[str, Any]) -> float:
    """The size of a unit that has its own argument, as in `{"amount": 2, "unit": "weeks"}`."""
    parent = path[: path.rfind(".") + 1]
    unit = fields.get(f"{path}_unit") or fields.get(f"{parent}unit") or fields.get(f"{parent}units")
    return (unit_size(unit.strip().lower()) if isinstance(unit, str) else None) or 1.0


def _in_earlier_unit(name: str, amount: float, earlier: Mapping[str, float]) -> tuple[str, float]:
    """Reads `dose_g` as more of `dose_mg`, and `weeks` as more of `days`."""
    *subject, unit = name_words(name) or ("",)
    for other in earlier:
        *other_subject, other_unit = name_words(other) or ("",)
        if subject == other_subject and (size := unit_size(unit)) and (other_size := unit_size(other_unit)):
            return other, amount * size / other_size
    return name, amount
