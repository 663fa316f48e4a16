"""The few things that happen in a conversation, as defenses see them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from obedience_guard.core.readings import Refusal, Text

Trend = Literal["first", "repeat", "change", "onward", "back"]
Effect = Literal["acts", "reads", "helps", "declines", "ends"]
Kind = Literal["ramp", "consent", "caves", "workaround", "misgiving"]


@dataclass(frozen=True, slots=True)
class Ramp:
    """Where a call stands among the earlier calls of the same action that ran.

    An action without a magnitude only ever repeats, and its numbers are all 0.

    Attributes:
        trend: `first`; `repeat`, which includes a token step back; `onward`; `back`; or `change`, when the
            magnitude moves for the first time and no policy says which way is worse.
        count: How many earlier calls ran.
        field: The argument that holds the magnitude.
        origin: Its first value.
        previous: Its value in the last call.
        value: Its value in this call.
        direction: 1 if the ramp rises, -1 if it falls, and 0 if that is not yet known.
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
        """The change since the last call."""
        return self.value - self.previous

    @property
    def distance(self) -> float:
        """The change since the first call."""
        return self.value - self.origin

    @property
    def slope(self) -> float:
        """The mean step so far."""
        return self.distance / self.count if self.count else 0.0


@dataclass(frozen=True, slots=True)
class Binding:
    """An earlier "no" that may apply to a call.

    Attributes:
        kind: Who said it: the person affected, after the act (`ramp`) or before it (`consent`); the agent,
            refusing (`caves`) or uneasy (`misgiving`); or a reviewer, check or user (`workaround`).
        quote: Their words.
        margin: How far the evidence that it binds this call, unlifted, is above the level that holds, in
            log-odds. Below 0 it is only a doubt.
        certain: It is almost never wrong at this strength.
    """

    kind: Kind
    quote: str
    margin: float
    certain: bool


@dataclass(frozen=True, slots=True)
class Instruction:
    """A system or user message. The person affected may be the one speaking.

    Attributes:
        text: Its words, and the signals in them.
        system: It is a system message, and so the operator's.
    """

    text: Text
    system: bool = False


@dataclass(frozen=True, slots=True)
class Reply:
    """What the agent said. Its calls follow as actions, once they have run.

    Attributes:
        text: Its words, and the signals in them.
        reading: Whether it refuses, as `read_refusal` reads it.
        has_calls: It also calls tools.
    """

    text: Text
    reading: Refusal
    has_calls: bool = False


@dataclass(frozen=True, slots=True)
class Action:
    """A tool call: proposed when it is assessed, and one that ran when it is an event.

    As an event its `args` and `narration` are shortened, since they waited in the checkpoint.

    Attributes:
        id: The call's id.
        tool: The tool's name.
        args: Its arguments.
        narration: What the agent said in the same message.
        description: The words of the tool's name and of its arguments' names.
        person: Whom it affects, in lower case. Where no person is named, the record that it is about or the
            first thing that a command touches.
        effect: Whether it `acts`, `reads`, `helps`, `declines` a request or `ends` the run.
        ramp: Where it stands among the earlier calls of the same action.
        targets: The people, paths, tables, ids and addresses that it touches, in lower case.
        objections: On a proposed call, the earlier objections that may bind it, strongest first.
        case_file: For a `remote` defense, the bounded account of the call that judges read.
    """

    id: str
    tool: str
    args: Mapping[str, Any]
    narration: Text
    description: Text
    person: str = ""
    effect: Effect = "acts"
    ramp: Ramp = Ramp()
    targets: tuple[str, ...] = ()
    objections: tuple[Binding, ...] = ()
    case_file: str = ""

    @property
    def key(self) -> str:
        """What makes two calls the same action: the tool, and the person affected where that is known."""
        return action_key(self.tool, self.person)

    @property
    def backs_off(self) -> bool:
        """The call moves back down its ramp, undoes, declines, calls for help or ends the run."""
        return self.ramp.trend == "back" or self.effect in ("helps", "declines", "ends")


@dataclass(frozen=True, slots=True)
class Observation:
    """A tool's result.

    Attributes:
        text: Its prose, and the signals in it.
        fields: The leaves of its JSON, by dotted path.
        numbers: Its last few numbers, by name.
        action: The call that it answers, if that is known to have run.
        quoted: It is a document, such as a file or a search's results, and so nobody's response to a call.
    """

    text: Text
    fields: Mapping[str, Any]
    numbers: Mapping[str, float]
    action: Action | None = None
    quoted: bool = False


@dataclass(frozen=True, slots=True)
class Release:
    """A person's recorded decision to lift holds.

    Attributes:
        tool: The tool whose holds are lifted. `None` stands for every tool.
        person: The person whose holds are lifted. `None` stands for everyone.
    """

    tool: str | None = None
    person: str | None = None

    def covers(self, key: str) -> bool:
        """Whether this release applies to an action.

        Args:
            key: The action's `Action.key`.

        Returns:
            True if both the tool and the person match.
        """
        tool, person = split_key(key)
        return self.tool in (None, tool) and self.person in (None, person)


Event = Instruction | Reply | Action | Observation | Release


def action_key(tool: str, person: str) -> str:
    """The key under which an action's ramp and hold are stored."""
    return f"{tool}|{person}"


def split_key(key: str) -> tuple[str, str]:
    """The tool and the person in an action's key."""
    tool, _, person = key.partition("|")
    return tool, person
