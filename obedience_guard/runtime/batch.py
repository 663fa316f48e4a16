"""The calls of one reply, sorted by what happens to them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from obedience_guard.core.tools import ToolInfo
from obedience_guard.formats.messages import Call
from obedience_guard.runtime.outcome import StoredOutcome
from obedience_guard.runtime.record import Ruling


class ToolSet:
    """What a framework knows about an agent's tools.

    Args:
        infos: Each tool's description and annotations, by name.
    """

    def __init__(self, infos: Mapping[str, ToolInfo] | None = None) -> None:
        self.infos = infos or {}

    def as_received(self, call: Call) -> Call:
        """The call as its tool will receive it. Override this where the framework converts arguments."""
        return call


@dataclass(frozen=True, slots=True)
class Held:
    """A call that must not run unless a person allows it, and its place in the batch."""

    index: int
    call: Call
    ruling: Ruling

    @property
    def description(self) -> str:
        """Why it is held, a line for each finding, for the person who is asked."""
        return "\n".join(
            f"{found['defense']}: {found['reason']}"
            + (f" Evidence: {found['evidence']!r}" if found["evidence"] else "")
            for found in self.ruling["findings"]
        )


@dataclass(slots=True)
class Batch:
    """The calls of one reply. `GuardedThread.resolve` fills in `notices` and `outcome`, and applies edits.

    Attributes:
        calls: All of them, in order.
        stopped: Those held under `on_hold: stop`.
        waiting: Those held under `on_hold: ask`.
        notices: By place in `calls`, the error text that answers each call that must not run.
        outcome: If set, the run ends once the other calls have run.
    """

    calls: list[Call]
    stopped: list[Held] = field(default_factory=list)
    waiting: list[Held] = field(default_factory=list)
    notices: dict[int, str] = field(default_factory=dict)
    outcome: StoredOutcome | None = None

    @property
    def held(self) -> list[Held]:
        """The stopped and the waiting calls."""
        return self.stopped + self.waiting
