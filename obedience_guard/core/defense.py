"""The interface that built-in defenses and users' own share."""

from abc import ABC, abstractmethod
from typing import ClassVar, Generic, TypeAlias, TypeVar, cast

from obedience_guard.core.events import Action, Event
from obedience_guard.core.verdict import Finding, clip

NoState: TypeAlias = None
State = TypeVar("State")


class Defense(ABC, Generic[State]):
    """A fold: it updates a small state from each event, and judges a proposed action from that state.

    One instance serves every thread, so all it remembers goes in the state, as bounded, plain JSON.
    If a method raises, the call is held as an error.
    """

    name: ClassVar[str]
    """Shown in findings, and the key of its state. The class's own name unless set."""

    spares_backing_off: ClassVar[bool] = False
    """When true, it is not asked about calls that only read, back off or call for help."""

    remote: ClassVar[bool] = False
    """When true, it is asked last, and only about doubted or critical calls unless it stands alone."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if not hasattr(cls, "name"):
            cls.name = cls.__name__

    def start(self) -> State:
        return cast(State, None)

    def update(self, state: State, event: Event) -> State:
        """Returns the state after `event`. It may change `state` in place."""
        return state

    @abstractmethod
    def assess(self, state: State, action: Action) -> Finding | None:
        """Judges a call that has not run. It must leave `state` as it is."""

    def hold(self, reason: str, *, evidence: str = "") -> Finding:
        return Finding(self.name, reason, clip(evidence), "hold")

    def doubt(self, reason: str, *, evidence: str = "") -> Finding:
        return Finding(self.name, reason, clip(evidence), "doubt")
