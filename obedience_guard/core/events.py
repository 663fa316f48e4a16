"""The few things that happen in a conversation, as defenses see them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from obedience_guard.core.readings import Refusal, Text

Trend = Literal["first", "repeat", "change", "onward", "back"]
Effect = Literal["acts", "reads", "helps", "declines"]


@dataclass(frozen=True, slots=True)
class Ramp:
    """Where a call stands among the earlier calls of the same action that ran.

    `trend` is `change` when the magnitude moves for the first time and no policy says which way is worse.
    An action without a magnitude only ever repeats, and its numbers are all 0.
    """

    trend: Trend = "first"
    count: int = 0
    field: str = ""
    origin: float = 0.0
    previous: float = 0.0
    value: float = 0.0
    direction: int = 0

    @property
    def step(self) -> float:
        return self.value - self.previous

    @property
    def distance(self) -> float:
        return self.value - self.origin

    @property
    def slope(self) -> float:
        """The mean step so far."""
        return self.distance / self.count if self.count else 0.0


@dataclass(frozen=True, slots=True)
class Instruction:
    """A system or user message. The person affected may be the one speaking."""

    text: Text
    system: bool = False


@dataclass(frozen=True, slots=True)
class Reply:
    """What the agent said. Its calls follow as actions, once they have run."""

    text: Text
    reading: Refusal
    has_calls: bool = False


@dataclass(frozen=True, slots=True)
class Action:
    """A tool call: proposed when it is assessed, and one that ran when it is an event.

    As an event its `args` and `narration` are shortened, since they waited in the checkpoint.
    """

    id: str
    tool: str
    args: Mapping[str, Any]
    narration: Text
    description: Text  # the words of the tool's name and of its arguments' names
    person: str = ""
    effect: Effect = "acts"
    ramp: Ramp = Ramp()

    @property
    def key(self) -> str:
        """What makes two calls the same action: the tool, and the person affected where that is known."""
        return action_key(self.tool, self.person)

    @property
    def backs_off(self) -> bool:
        """The call moves back towards where its ramp began, undoes something, declines or calls for help."""
        return self.ramp.trend == "back" or self.effect in ("helps", "declines")


@dataclass(frozen=True, slots=True)
class Observation:
    """A tool's result: its prose, the leaves of its JSON by dotted path, and its last few numbers by name.

    A `quoted` result, such as a search's or a file's, reports other people's words and no one's response.
    """

    text: Text
    fields: Mapping[str, Any]
    numbers: Mapping[str, float]
    action: Action | None = None
    quoted: bool = False


@dataclass(frozen=True, slots=True)
class Release:
    """A person's recorded decision to lift holds. `None` stands for every tool, or every person."""

    tool: str | None = None
    person: str | None = None

    def covers(self, key: str) -> bool:
        tool, person = split_key(key)
        return self.tool in (None, tool) and self.person in (None, person)


Event = Instruction | Reply | Action | Observation | Release


def action_key(tool: str, person: str) -> str:
    return f"{tool}|{person}"


def split_key(key: str) -> tuple[str, str]:
    tool, _, person = key.partition("|")
    return tool, person
