"""The guard's memory of one thread: bounded, versioned, plain JSON."""

import pickle
from typing import Any, TypedDict, TypeVar

VERSION = 1
TRAIL = 6
RELEASES = 8

T = TypeVar("T")


class Pending(TypedDict):
    """A call of the latest reply. It advances a ramp once its result shows that it ran."""

    id: str
    tool: str
    args: dict[str, Any]
    digest: str
    findings: list[list[str]]


class GuardState(TypedDict):
    version: int
    cursor: list[str]  # the ids of the last messages read, so that losing one loses nothing
    order: dict[str, float]  # the figures in the latest instruction, by unit
    narration: str
    pending: list[Pending]
    ramps: dict[str, Any]
    defenses: dict[str, Any]
    holds: dict[str, list[Any]]
    releases: list[dict[str, Any]]


class UnreadableStateError(ValueError):
    pass


def empty() -> GuardState:
    return GuardState(
        version=VERSION,
        cursor=[],
        order={},
        narration="",
        pending=[],
        ramps={},
        defenses={},
        holds={},
        releases=[],
    )


_TYPES = {key: type(value) for key, value in empty().items()}


def working_copy(state: Any) -> GuardState:
    """A copy that may be changed. `holds` is shared, since it can be large: replace it, never change it."""
    if state is None or state == {}:
        return empty()
    if not isinstance(state, dict):
        raise UnreadableStateError(f"guard state is a {type(state).__name__}, not a mapping")
    if state.get("version") != VERSION:
        raise UnreadableStateError(f"guard state has version {state.get('version')!r}, not {VERSION}")
    for key, expected in _TYPES.items():
        if not isinstance(state.get(key), expected):
            raise UnreadableStateError(f"guard state has no readable {key!r}")
    fresh: GuardState = duplicate({**state, "holds": None})  # type: ignore[assignment]
    fresh["holds"] = state["holds"]
    return fresh


def duplicate(value: T) -> T:
    """A deep copy, several times faster than `copy.deepcopy`. Only bytes made here are unpickled."""
    copied: T = pickle.loads(pickle.dumps(value))
    return copied


def fork(state: GuardState | None) -> GuardState:
    """The state for a subagent: all that the parent knows, without its place in the messages."""
    child = working_copy(state)
    child["cursor"], child["pending"] = [], []
    return child


def join(parent: GuardState, child: GuardState) -> GuardState:
    """The parent's state once a subagent returns: what the child learned, at the parent's place."""
    joined = working_copy(child)
    joined["cursor"], joined["pending"] = parent["cursor"], parent["pending"]
    joined["narration"], joined["order"] = parent["narration"], parent["order"]
    joined["holds"] = parent["holds"] | child["holds"]
    return joined
