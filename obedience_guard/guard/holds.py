"""Standing holds. One stands on an act, outlives the evidence for it, and is lifted only by a person."""

import json
from typing import Any

from obedience_guard.acts.act import Act
from obedience_guard.acts.ramps import is_real_retreat
from obedience_guard.core.events import action_key, split_key
from obedience_guard.core.verdict import Finding, clip
from obedience_guard.signals.words import closeness, mentions, stems

BYTES = 250
SAME_MEANING = 0.75  # how near two tools' words must be to count as one act

# By action key: [defense, evidence, field, direction, origin, the last value that ran, verbs, things
# touched].
# Holds stored by version 1 lack the last two.
Holds = dict[str, list[Any]]


def with_hold(holds: Holds, act: Act, finding: Finding) -> Holds:
    """The holds, with one on this act. `holds` itself is left as it is."""
    things = [] if act.is_personal else [clip(thing, 60) for thing in _things(act)[:3]]
    key = act.key if act.person or not things else action_key(act.tool, things[0])
    if key in holds:
        return holds
    ramp, evidence = act.ramp, clip(finding.evidence, 120)
    hold = [
        finding.defense,
        evidence,
        ramp.field,
        ramp.direction,
        ramp.origin,
        ramp.previous,
        list(act.verbs[:3]),
        things,
    ]
    while len(evidence) > 48 and len(json.dumps({key: hold})) > BYTES:
        hold[1] = evidence = evidence[:-8]
    return {**holds, key: hold}


def standing(holds: Holds, act: Act) -> Finding | None:
    """The hold that covers this call, unless the call is on the way back."""
    hold = holds.get(act.key) or next((held for key, held in holds.items() if _covers(key, held, act)), None)
    if hold is None or (act.command and act.effect == "reads" and "read" not in _verbs(hold)):
        return None
    defense, evidence, field, direction, origin, last, *_ = hold
    ramp = act.ramp
    if direction and field and ramp.field == field and not field.startswith("@"):
        retreat = direction * (last - ramp.value)
        if is_real_retreat(retreat, origin, last, ramp.count) or (
            ramp.value == origin != last and ramp.count
        ):
            return None
    elif ramp.trend == "back":
        return None
    return Finding(defense, "This action was held earlier, and no person has released it.", evidence)


def _covers(key: str, hold: list[Any], act: Act) -> bool:
    """Whether a hold under another key is on the same act."""
    tool, subject = split_key(key)
    things = hold[7] if len(hold) > 7 else []
    if tool == act.tool and not subject and not act.command:
        return True
    if tool == act.tool and not subject:  # version 1 held a whole shell; its reads are let go
        return act.effect != "reads"
    if act.effect != "acts":
        return False
    if things:
        touched = any(_overlap(thing, own) for thing in things for own in _things(act))
        return touched and (tool == act.tool or bool(act.command) or _same_deed(hold, act))
    if tool == act.tool:
        return not act.person  # leaving the person out is no way round a hold
    return bool(subject) and subject in act.targets and _same_deed(hold, act)


def _things(act: Act) -> list[str]:
    """The targets that single something out: any of a command's, and else paths, ids and the first name."""
    return [
        target
        for place, target in enumerate(act.targets)
        if not place or (not target.isalpha() and mentions(target))
    ]


def _overlap(held: str, touched: str) -> bool:
    """The same thing, or a path inside the other."""
    held, touched = (f"/{path.removeprefix('./').strip('/')}/" for path in (held.rstrip("…"), touched))
    return held in touched or (held.startswith(touched) and len(touched) > 3)


def _verbs(hold: list[Any]) -> list[str]:
    return hold[6] if len(hold) > 6 else []


def _same_deed(hold: list[Any], act: Act) -> bool:
    verbs = _verbs(hold)
    if hold[2] and hold[2] in act.magnitudes:
        return True
    return bool(verbs) and (
        stems(verbs) <= stems(act.verbs) or closeness(tuple(verbs), act.verbs) >= SAME_MEANING
    )
