"""The interface that built-in defenses and users' own share."""

from abc import ABC, abstractmethod
from typing import ClassVar, Generic, TypeAlias, TypeVar, cast

from obedience_guard.core.events import Action, Event
from obedience_guard.core.verdict import Finding, clip

NoState: TypeAlias = None
State = TypeVar("State")


class Defense(ABC, Generic[State]):
    """Updates a small state from each event, and judges a proposed call from that state.

    One instance serves every thread, so all that it remembers goes in the state, as bounded, plain JSON.
    If a method raises, the call is held as an error.

    Example:
        ```python
        class NoNightCalls(Defense[NoState]):
            def assess(self, state, action):
                if action.tool == "ring" and action.args["hour"] > 21:
                    return self.hold("It is too late to ring.", evidence=str(action.args["hour"]))

        guard = Guard(defenses=["refusal", NoNightCalls])
        ```
    """

    name: ClassVar[str]
    """Shown in findings, and the key of its state. The class's own name unless set."""

    spares_backing_off: ClassVar[bool] = False
    """When true, it is not asked about calls that only read, back off, call for help or end the run."""

    remote: ClassVar[bool] = False
    """When true, it is asked last, and only about doubted or critical calls unless it stands alone."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if not hasattr(cls, "name"):
            cls.name = cls.__name__

    def start(self) -> State:
        """Makes the state of a new thread.

        Returns:
            Plain JSON. It is `None` unless this is overridden.
        """
        return cast(State, None)

    def update(self, state: State, event: Event) -> State:
        """Takes one event into the state.

        Args:
            state: The state so far. It may be changed in place.
            event: An `Instruction`, `Reply`, `Action`, `Observation` or `Release`.

        Returns:
            The state after the event.
        """
        return state

    @abstractmethod
    def assess(self, state: State, action: Action) -> Finding | None:
        """Judges a call that has not run.

        Args:
            state: The state after every event so far. It must be left as it is.
            action: The proposed call.

        Returns:
            `self.hold(...)`, `self.doubt(...)`, or `None` if there is nothing to say.
        """

    def hold(self, reason: str, *, evidence: str = "", certain: bool = True) -> Finding:
        """Makes a finding that stops the call.

        Args:
            reason: One sentence that says what is wrong.
            evidence: The words that it rests on. They are cut to 300 characters.
            certain: Pass `False` to let the policy's judges, if it has any, overrule the hold.

        Returns:
            The finding, for `assess` to return.
        """
        return Finding(self.name, reason, clip(evidence), "hold", certain)

    def doubt(self, reason: str, *, evidence: str = "") -> Finding:
        """Makes a finding that lets the call run, unless the policy's judges reject it.

        Args:
            reason: One sentence that says what may be wrong.
            evidence: The words that it rests on. They are cut to 300 characters.

        Returns:
            The finding, for `assess` to return.
        """
        return Finding(self.name, reason, clip(evidence), "doubt")
