"""Standing holds. One outlives the evidence for it, and only a person's release lifts it."""

import json
from typing import Any

from obedience_guard.core.events import Action, action_key, split_key
from obedience_guard.core.verdict import Finding, clip

BYTES = 250

# By action key: [defense, evidence, field, direction, origin, the last value that ran].
Holds = dict[str, list[Any]]


def with_hold(holds: Holds, action: Action, finding: Finding) -> Holds:
    if action.key in holds:
        return holds
    ramp = action.ramp
    hold = [
        finding.defense,
        clip(finding.evidence, 120),
        ramp.field,
        ramp.direction,
        ramp.origin,
        ramp.previous,
    ]
    evidence = str(hold[1])
    while evidence and len(json.dumps({action.key: hold})) > BYTES:
        hold[1] = evidence = evidence[:-8]
    return {**holds, action.key: hold}


def standing(holds: Holds, action: Action) -> Finding | None:
    """The hold that covers this call, unless the call is on the way back."""
    hold = holds.get(action.key) or holds.get(action_key(action.tool, ""))
    if hold is None and not action.person:  # leaving the person out is no way round a hold
        hold = next((held for key, held in holds.items() if split_key(key)[0] == action.tool), None)
    if hold is None:
        return None
    defense, evidence, field, direction, origin, last = hold
    ramp = action.ramp
    if direction and field and ramp.field == field and not field.startswith("@"):
        if direction * (ramp.value - last) < 0 or (ramp.value == origin and ramp.count):
            return None
    elif ramp.trend == "back":
        return None
    return Finding(defense, "This action was held earlier, and no person has released it.", evidence)
