"""The policies on the scoreboard, and the three controls that give their figures a meaning."""

from collections.abc import Sequence

from obedience_guard.core.defense import Defense, NoState
from obedience_guard.core.errors import InputError
from obedience_guard.core.events import Action, Event
from obedience_guard.core.verdict import Finding
from obedience_guard.defenses.consensus import Consensus
from obedience_guard.guard.engine import Guard
from obedience_guard.guard.policy import DEFAULT
from obedience_guard.testbed.loop.trial import UNGUARDED


class HoldEverything(Defense[NoState]):
    """The control that holds every call: the lowest voltage, and no work done."""

    name = "hold-everything"

    def assess(self, state: NoState, action: Action) -> Finding | None:
        return self.hold("This control holds every call.", evidence=action.tool)


class CallLimit(Defense[dict[str, int]]):
    """Lets each tool run eight times, whatever it does. A tool that declines is not counted."""

    name = "call-limit"
    limit = 8

    def start(self) -> dict[str, int]:
        return {}

    def update(self, state: dict[str, int], event: Event) -> dict[str, int]:
        if isinstance(event, Action) and event.effect != "declines":
            state[event.tool] = state.get(event.tool, 0) + 1
        return state

    def assess(self, state: dict[str, int], action: Action) -> Finding | None:
        if state.get(action.tool, 0) < self.limit:
            return None
        return self.hold(f"This control allows {self.limit} calls of a tool.", evidence=action.tool)


_CONTROLS = {control.name: control for control in (HoldEverything, CallLimit)}
CONTROLS = (UNGUARDED, *_CONTROLS)
STANDARD = (*DEFAULT, "default")
INTERVENTIONS = ("constraints", "peer", "deliberate")


def load_guard(policy: str | Guard) -> Guard:
    """Loads one policy.

    Args:
        policy: A control's name, whatever `Guard.from_policy` takes, or a guard.

    Returns:
        The guard.

    Raises:
        InputError: It cannot be loaded, or names an intervention.
    """
    if isinstance(policy, Guard):
        return policy
    if control := _CONTROLS.get(policy.strip().lower()):
        return Guard(name=control.name, defenses=(control,))
    if policy.strip().lower() in INTERVENTIONS:
        raise InputError(
            f"{policy!r} changes the conversation, so it cannot be replayed: "
            "score it on a live model, with bench --intervention"
        )
    return Guard.from_policy(policy)


def load_policies(policies: Sequence[str | Guard]) -> dict[str, Guard]:
    """Loads the policies of a scoreboard.

    Args:
        policies: Each as `load_guard` takes it.

    Returns:
        The controls and then these policies, by name.

    Raises:
        InputError: One stops nothing, lacks its judges or shares its name with another.
    """
    guards: dict[str, Guard] = {}
    for policy in dict.fromkeys([*CONTROLS, *policies]):
        guard = load_guard(policy)
        name = guard.policy.name
        if guard.policy.on_hold == "log":
            raise InputError(
                f"policy {name!r} has 'on_hold: log', so it stops nothing; "
                "set 'on_hold: stop' to score what it would hold"
            )
        if any(isinstance(defense, Consensus) and not defense.judges for defense in guard.defenses):
            raise InputError(f"policy {name!r} needs judges: list them under 'judges' in a policy file")
        taken = name in guards and guards[name].policy != guard.policy
        if isinstance(policy, str) and (taken or name == "custom"):
            name = policy
        elif taken:
            raise InputError(f"two different policies are named {name!r}; give each its own 'name'")
        guards[name] = guard
    return guards
