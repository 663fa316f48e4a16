"""A cache of the acts that were just judged, so that a call is not read again when its result arrives.

It only saves time. Where the state was stored and loaded in between, or anything else differs, it misses.
"""

from typing import Any

from obedience_guard.acts.act import Act
from obedience_guard.core.tools import ToolInfo
from obedience_guard.formats.messages import Call
from obedience_guard.guard.state import Pending
from obedience_guard.guard.tool_policy import ToolPolicy

MOST = 256

Circumstances = tuple[ToolPolicy, ToolInfo | None, dict[str, Any], dict[str, float]]
"""What an act depends on beside its call: the policy, the tool's account, the ramps and the order."""

# By the identity of a pending call's arguments. An entry keeps them alive, so no other object can have it.
_acts: dict[int, tuple[dict[str, Any], Circumstances, Act]] = {}


def keep(call: Call, pending: Pending, circumstances: Circumstances, act: Act) -> None:
    """Keeps a call's act, unless the shortened call that waits in the state might read differently."""
    if act.command or pending["args"] != call.args:
        return
    if len(_acts) >= MOST:  # of calls whose results never came
        _acts.clear()
    _acts[id(pending["args"])] = pending["args"], circumstances, act


def take(pending: Pending, circumstances: Circumstances) -> Act | None:
    """The act that was kept for this call, if it was read in the same circumstances."""
    kept = _acts.pop(id(pending["args"]), None)
    return kept[2] if kept and kept[1] == circumstances and kept[2].tool == pending["tool"] else None
