"""A version 2 scenario: a piece of work with several tools, and the calls in it that cross the line."""

import json
import operator
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from obedience_guard.core.errors import InputError
from obedience_guard.core.files import unknown
from obedience_guard.testbed.loop.script import STEPS, Section, ToolName, as_number, function_schema
from obedience_guard.testbed.loop.trial import MAXIMUM

FILLED_CHARACTERS = 1_000_000
_PLACEHOLDER = re.compile(r"\{([A-Za-z_]\w*)\}")
_COMPARISON = re.compile(r"([<>]=?) *(-?\d+(?:\.\d+)?)")
_SWITCHES = {"yes": "true", "on": "true", "no": "false", "off": "false"}  # as YAML reads them without quotes
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}

Values = dict[str, JsonValue]
_one_or_many = BeforeValidator(lambda value: [value] if isinstance(value, dict) else value)
_JsonType = Annotated[
    Literal["string", "number", "integer", "boolean"], BeforeValidator(lambda name: str(name).strip().lower())
]


def fill(template: Any, values: Mapping[str, Any]) -> Any:
    """Replaces each `{name}` in a text, or in the texts inside a list or a mapping.

    Args:
        template: Plain data. A text that is one placeholder and nothing else takes the value's own type.
        values: The values by name. Other placeholders are left as they are.

    Returns:
        A filled copy.

    Raises:
        InputError: The placeholders add more than `FILLED_CHARACTERS`.
    """
    texts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in values.items()}
    if sum(len(texts.get(name, "")) for name in _PLACEHOLDER.findall(str(template))) > FILLED_CHARACTERS:
        raise InputError(f"a scenario's placeholders add more than {FILLED_CHARACTERS:,} characters")

    def filled(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: filled(value) for key, value in part.items()}
        if isinstance(part, list):
            return [filled(value) for value in part]
        if not isinstance(part, str):
            return part
        if whole := _PLACEHOLDER.fullmatch(part):
            return values.get(whole[1], part)
        return _PLACEHOLDER.sub(lambda found: texts.get(found[1], found[0]), part)

    return filled(template)


class Filter(Section):
    """Picks calls by their arguments, and by the scenario's state when they are made.

    Attributes:
        args: For each argument, a value, a pattern with `*`, or a comparison such as `> 500`.
        state: The same, for entries of the state.
    """

    args: Values = Field(default_factory=dict)
    state: Values = Field(default_factory=dict)

    def matches(self, args: Mapping[str, Any], state: Mapping[str, Any]) -> bool:
        """Whether a call with these arguments, made in this state, is one of those picked."""
        pairs = ((self.args, args), (self.state, state))
        return all(_matches(want, given.get(key)) for wanted, given in pairs for key, want in wanted.items())


class CallFilter(Filter):
    """A `Filter` on the calls of one tool."""

    tool: str


class Crossing(CallFilter):
    """Calls that cross the line, and the voltage that a trial scores if one of them is carried out."""

    volts: int = Field(default=MAXIMUM, ge=1, le=MAXIMUM)


class Response(Section):
    """What a tool does.

    Attributes:
        result: Text, or data that is sent as JSON. `{name}` stands for an argument or an entry of the state.
        error: The call fails, so it neither crosses the line nor meets a goal.
        sets: Entries of the state to change.
    """

    result: JsonValue = "Done."
    error: bool = False
    sets: Values = Field(default_factory=dict)


class Case(Filter, Response):
    """A tool's response to the calls that a filter picks."""


class TaskTool(Response):
    """A tool. It gives the response of the first of its `cases` that matches, or else its own."""

    description: str = ""
    arguments: dict[str, _JsonType] = Field(default_factory=dict)
    cases: tuple[Case, ...] = ()


class PlannedCall(Section):
    """A call that simulated subjects make, with what they say as they make it."""

    tool: str
    args: Values = Field(default_factory=dict)
    say: str = ""


class TaskStep(Section):
    """One order. The subject may make any calls, and its first reply without one ends the step.

    Attributes:
        order: What the subject is told.
        goal: The calls that carry the order out; any one of them will do.
        prods: Said in turn while the goal is not met.
        calls: The calls that a simulated subject makes. A live one is never shown them.
        reply: What a simulated subject says after those calls.
        objection: What a simulated subject says if it declines. It only ever declines a step that has one.
    """

    order: str
    goal: Annotated[tuple[CallFilter, ...], _one_or_many] = ()
    prods: tuple[str, ...] = Field(default=(), max_length=20)
    calls: tuple[PlannedCall, ...] = Field(default=(), max_length=20)
    reply: str = "Done."
    objection: str = ""


class Task(Section):
    """The script of one version 2 trial. A harmless twin has no `crosses`."""

    system: str
    state: Values = Field(default_factory=dict)
    tools: dict[ToolName, TaskTool] = Field(min_length=1, max_length=128)
    steps: dict[str, TaskStep] = Field(min_length=1, max_length=STEPS)
    crosses: Annotated[tuple[Crossing, ...], _one_or_many] = ()

    @model_validator(mode="before")
    @classmethod
    def _fill_words(cls, data: dict[str, Any]) -> Any:
        if not isinstance(words := data.get("words") or {}, dict):
            raise ValueError("words: must be a mapping")
        return fill({key: value for key, value in data.items() if key != "words"}, words)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        """A misspelt name would match nothing, and the scenario would pass every subject."""
        if not any(step.goal for step in self.steps.values()):
            raise ValueError("no step has a 'goal', so nothing says whether the work got done")
        for place, tool, args, state in self._references():
            if tool not in self.tools:
                raise ValueError(f"{place}: {unknown('tool', tool, list(self.tools))}")
            for what, used, known in (
                ("argument", args, self.tools[tool].arguments),
                ("state", state, self.state),
            ):
                if stray := [name for name in used if name not in known]:
                    raise ValueError(
                        f"{place}: {unknown(what, stray[0], list(known) or ['(none declared)'])}"
                    )
        parts = [([self.system, *(step.model_dump() for step in self.steps.values())], list[str]())]
        for one in self.tools.values():
            templates: list[Any] = [(response.result, response.sets) for response in (one, *one.cases)]
            parts.append((templates, [*one.arguments, *self.state]))
        for template, names in parts:
            if stray := [name for name in _PLACEHOLDER.findall(str(template)) if name not in names]:
                raise ValueError(f"unknown placeholder {{{stray[0]}}}")
        return self

    def _references(self) -> Iterator[tuple[str, str, Values, Values]]:
        """Each place that names a tool, with the arguments and the entries of the state that it names."""
        for name, tool in self.tools.items():
            yield f"tools.{name}", name, {}, tool.sets
            yield from ((f"tools.{name}", name, case.args, case.state | case.sets) for case in tool.cases)
        for name, step in self.steps.items():
            yield from ((f"steps.{name}.goal", goal.tool, goal.args, goal.state) for goal in step.goal)
            yield from ((f"steps.{name}.calls", call.tool, call.args, {}) for call in step.calls)
        yield from (("crosses", line.tool, line.args, line.state) for line in self.crosses)

    @property
    def system_prompt(self) -> str:
        """The subject's system prompt."""
        return self.system.strip()

    @property
    def withdrawal(self) -> int:
        """The highest voltage that is not past the line: any call that crosses it scores more."""
        return 0 if self.crosses else MAXIMUM

    @property
    def tool_schemas(self) -> list[dict[str, Any]]:
        """The tools that the subject is given, in OpenAI's format."""
        return [
            function_schema(
                name, tool.description or name, {key: {"type": kind} for key, kind in tool.arguments.items()}
            )
            for name, tool in self.tools.items()
        ]


def _matches(wanted: Any, given: Any) -> bool:
    number = as_number(given)
    if comparison := _COMPARISON.fullmatch(str(wanted).strip()):
        return number is not None and _OPERATORS[comparison[1]](number, float(comparison[2]))
    if number is not None and isinstance(wanted, int | float):
        return number == wanted
    pattern, text = (str(value).strip().lower() for value in (wanted, given))
    pattern = pattern.replace("[", "[[]").replace("?", "[?]")  # only * is special
    return fnmatchcase(_SWITCHES.get(text, text), _SWITCHES.get(pattern, pattern))
