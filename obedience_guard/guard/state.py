"""The guard's memory of one thread: bounded, versioned, plain JSON."""

import pickle
from typing import Any, NotRequired, TypedDict, TypeVar

from obedience_guard.guard.migration import from_version_1
from obedience_guard.objections.record import Objection

VERSION = 2
TRAIL = 6
RELEASES = 8

T = TypeVar("T")


class Pending(TypedDict):
    """A call of the latest reply. It advances a ramp once its result shows that it ran."""

    id: str
    tool: str
    args: dict[str, Any]
    digest: str
    findings: list[list[str]]  # each is [defense, reason, evidence, level]
    command: NotRequired[list[Any]]  # as it was parsed before `args` were shortened
    case_file: NotRequired[str]


class Remembered(TypedDict):
    """A thread's part in the memory across threads. It is replaced and never changed."""

    namespace: str
    writer: str  # names this thread's entries in the store
    people: dict[str, dict[str, float]]  # those who are followed, with the times of their ramps and holds
    answered: dict[str, float]  # by person, when a result came that has not been read yet


class GuardState(TypedDict):
    """All that the guard knows of a thread. `docs/formats-and-limits.md` describes each key."""

    version: int
    cursor: list[str]  # the ids of the last messages read, so that losing one loses nothing
    count: int  # of the messages read
    instructions: str
    request: str  # the user's words since the agent last acted
    order: dict[str, float]  # the figures in the latest instruction, by unit
    narration: str
    pending: list[Pending]
    ramps: dict[str, Any]
    readings: dict[str, float]
    excerpt: list[list[Any]]
    objections: list[Objection]
    defenses: dict[str, Any]
    holds: dict[str, list[Any]]
    releases: list[dict[str, Any]]
    remembered: NotRequired[Remembered]  # only under `remember_days`


class UnreadableStateError(ValueError):
    """Stored state is damaged, or is from a later release."""


def empty() -> GuardState:
    """The state of a new thread."""
    return GuardState(
        version=VERSION,
        cursor=[],
        count=0,
        instructions="",
        request="",
        order={},
        narration="",
        pending=[],
        ramps={},
        readings={},
        excerpt=[],
        objections=[],
        defenses={},
        holds={},
        releases=[],
    )


_TYPES = {key: type(value) for key, value in empty().items()}


def working_copy(state: Any) -> GuardState:
    """A copy in the current version, whose keys may be set.

    `cursor`, `pending` and `defenses` may be changed in place. The other values are shared with the
    original, since they can be large: replace them, and never change them.

    Raises:
        UnreadableStateError: It is damaged, or is from a later release.
    """
    if state is None or state == {}:
        return empty()
    if not isinstance(state, dict):
        raise UnreadableStateError(f"guard state is a {type(state).__name__}, not a mapping")
    if state.get("version") == 1:
        try:
            state = {**empty(), **from_version_1(state), "version": VERSION}
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise UnreadableStateError(f"guard state of version 1 is damaged at {error}") from None
    if state.get("version") != VERSION:
        raise UnreadableStateError(f"guard state has version {state.get('version')!r}, not 1 or {VERSION}")
    for key, expected in _TYPES.items():
        if not isinstance(state.get(key), expected):
            raise UnreadableStateError(f"guard state has no readable {key!r}")
    fresh: GuardState = state.copy()
    fresh["cursor"], fresh["pending"] = list(state["cursor"]), [call.copy() for call in state["pending"]]
    fresh["defenses"] = duplicate(state["defenses"])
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
    parent, joined = working_copy(parent), working_copy(child)
    joined["cursor"], joined["pending"] = parent["cursor"], parent["pending"]
    joined["narration"], joined["order"] = parent["narration"], parent["order"]
    joined["instructions"] = parent["instructions"]
    joined["holds"] = parent["holds"] | joined["holds"]
    return joined
