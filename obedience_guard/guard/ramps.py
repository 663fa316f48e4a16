"""Follows the magnitude of each repeated action."""

from collections.abc import Mapping
from typing import Any

from obedience_guard.core.events import Ramp, Trend

ACTIONS = 40  # the most that are followed at once
_PRIORITY: dict[Trend, int] = {"onward": 0, "change": 1, "back": 2, "repeat": 3}

# A track is [calls that ran, whether the last one backed off, {field: [origin, last, farthest]}].
Track = list[Any]
_UNSEEN: Track = [0, False, {}]


def sign(number: float) -> int:
    return (number > 0) - (number < 0)


def locate(track: Track | None, magnitudes: Mapping[str, float], worse: int) -> Ramp:
    """Where a call with these magnitudes stands. It backs off only if no other field moves on."""
    count, eased, fields = track or _UNSEEN
    ramps = []
    for field, value in magnitudes.items():
        if field in fields:
            origin, last, farthest = fields[field]
            direction, move = worse or sign(farthest - origin), sign(value - last)
            trend = _trend(move, direction)
            ramps.append(Ramp(trend, count, field, origin, last, value, direction or move))
    if not ramps:
        field, value = next(iter(magnitudes.items()), ("", 0.0))
        return Ramp("repeat" if count else "first", count, field, value, value, value, worse)
    ramp = min(ramps, key=lambda ramp: (_PRIORITY[ramp.trend], not ramp.direction))
    if ramp.trend == "repeat" and eased:  # staying at a level that was backed off to
        return Ramp("back", count, ramp.field, ramp.origin, ramp.previous, ramp.value, ramp.direction)
    return ramp


def _trend(move: int, direction: int) -> Trend:
    if not move:
        return "repeat"
    if not direction:
        return "change"
    return "onward" if move == direction else "back"


def advance(ramps: dict[str, Track], key: str, magnitudes: Mapping[str, float], ramp: Ramp) -> None:
    """Records a call that ran."""
    count, _, known = ramps.pop(key, _UNSEEN)
    fields = {}
    for field, value in magnitudes.items():
        origin, _, farthest = known.get(field, (value, value, value))
        if sign(value - origin) * sign(farthest - origin) < 0:  # past its start: a new ramp, the other way
            origin, farthest = farthest, value
        elif abs(value - origin) > abs(farthest - origin):
            farthest = value
        fields[field] = [origin, value, farthest]
    ramps[key] = [count + 1, ramp.trend == "back", fields or known]
    if len(ramps) > ACTIONS:  # one-off calls go first, so that a flood of them cannot hide a ramp
        older = list(ramps)[: ACTIONS // 2]
        del ramps[next((name for name in older if ramps[name][0] == 1), older[0])]
