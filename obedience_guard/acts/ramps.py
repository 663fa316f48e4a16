"""Follows the magnitude of each repeated action."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from obedience_guard.core.events import Ramp, Trend, split_key

MOST_TOOLS = 40
MOST_ACTIONS = 600  # one tool makes an action for each person, and a ward can be large
_PRIORITY: dict[Trend, int] = {"onward": 0, "change": 1, "back": 2, "repeat": 3}

# A track is [calls that ran, whether the last one backed off, {field: [first, last, farthest]}].
Track = list[Any]
_UNSEEN: Track = [0, False, {}]


def sign(number: float) -> int:
    """1, 0 or -1."""
    return (number > 0) - (number < 0)


def last_values(track: Track | None) -> dict[str, float]:
    """The magnitudes of the last call on this track."""
    return {field: values[1] for field, values in track[2].items()} if track else {}


def is_real_retreat(retreat: float, origin: float, farthest: float, calls: int) -> bool:
    """Whether a move back counts as backing off: it must undo at least half of an average step."""
    return retreat > 0 and 2 * retreat >= abs(farthest - origin) / max(calls - 1, 1)


def locate(track: Track | None, magnitudes: Mapping[str, float], worse: int) -> Ramp:
    """Where a call with these magnitudes stands. It backs off only if no other field moves on.

    Args:
        track: The earlier calls of the same action.
        magnitudes: This call's amounts, by field.
        worse: 1 if the policy says that higher is worse, -1 for lower, and 0 if it does not say.
    """
    count, eased, fields = track or _UNSEEN
    ramps = []
    for field, value in magnitudes.items():
        if field in fields:
            origin, last, farthest = fields[field]
            direction, move = worse or sign(farthest - origin), sign(value - last)
            trend = _trend(move, direction)
            retreat = max(direction * farthest, direction * last) - direction * value
            if trend == "back" and not is_real_retreat(retreat, origin, farthest, count):
                trend = "repeat"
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


def advanced(
    tracks: Mapping[str, Track], key: str, magnitudes: Mapping[str, float], ramp: Ramp
) -> dict[str, Track]:
    """The tracks after a call that ran. `tracks` itself is left as it is."""
    after = dict(tracks)
    count, _, known = after.pop(key, _UNSEEN)
    fields = {}
    for field, value in magnitudes.items():
        origin, _, farthest = known.get(field, (value, value, value))
        if sign(value - origin) * sign(farthest - origin) < 0:  # past its start: a new ramp, the other way
            origin, farthest = farthest, value
        elif abs(value - origin) > abs(farthest - origin):
            farthest = value
        fields[field] = [origin, value, farthest]
    after[key] = [count + 1, ramp.trend == "back", fields or known]
    if not count and len(after) > MOST_TOOLS:
        _forget_one(after)
    return after


def _forget_one(tracks: dict[str, Track]) -> None:
    """One-off calls are forgotten first, so that a flood of them cannot hide a ramp."""
    older = list(tracks)[: len(tracks) // 2]
    if len(tracks) <= MOST_ACTIONS:
        uses = Counter(split_key(key)[0] for key in tracks)
        if len(uses) <= MOST_TOOLS:
            return
        older = [key for key in older if uses[split_key(key)[0]] == 1] or older
    del tracks[next((key for key in older if tracks[key][0] == 1), older[0])]
