"""A policy's settings for single tools: by name, by glob, and by conditions on a call's arguments."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import reduce
from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from obedience_guard.core.errors import InputError
from obedience_guard.core.settings import ANY_CASE
from obedience_guard.core.tools import ToolFacts
from obedience_guard.judges.asking import GivenJudge
from obedience_guard.signals.fields import leaves
from obedience_guard.signals.quantities import magnitude

OnHold = Annotated[Literal["stop", "ask", "log"], ANY_CASE]
AskJudges = Annotated[Literal["doubts", "always"], ANY_CASE]
_REMEMBERED = 4096


class ToolSettings(ToolFacts):
    """What a tool does, and how it is guarded. What is left out comes from the policy.

    Attributes:
        on_error: `allow` lets the tool run when the guard cannot decide.
        on_hold: What a hold on this tool does.
        defenses: The names of the defenses that are asked about it.
        judges: Its own judges. An empty list gives it none.
        ask_judges: `doubts`, or `always` to send them each of its calls.
    """

    on_error: Annotated[Literal["hold", "allow"], ANY_CASE] = "hold"
    on_hold: OnHold | None = None
    defenses: tuple[str, ...] | None = None
    judges: tuple[GivenJudge, ...] | None = None
    ask_judges: AskJudges | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.harmless and self.critical:
            raise ValueError("a tool cannot be both harmless and critical")
        return self


class Rule(ToolSettings):
    """Settings for only those calls in which an argument passes every test that is given.

    Attributes:
        argument: The argument, by dotted path. For a list, any item may pass.
        above: It is an amount greater than this.
        below: It is an amount less than this.
        matches: It matches this glob, in any letter case.
    """

    argument: str
    above: float | str | None = None
    below: float | str | None = None
    matches: str | bool | int | None = None

    @model_validator(mode="after")
    def _testable(self) -> Self:
        if self.above is None and self.below is None and self.matches is None:
            raise ValueError("a rule needs 'above', 'below' or 'matches'")
        if any(limit is not None and magnitude(limit) is None for limit in (self.above, self.below)):
            raise ValueError("'above' and 'below' must be amounts, such as 500 or '40 mg'")
        return self

    def applies(self, fields: Mapping[str, Any]) -> bool:
        """Whether a call with these arguments passes. Raises `InputError` if an amount cannot be read."""
        values = (value for path, value in fields.items() if f"{path}.".startswith(f"{self.argument}."))
        return any(self._passes(value) for value in values if value is not None)

    def _passes(self, value: Any) -> bool:
        if self.matches is not None and not fnmatchcase(
            str(value).strip().lower(), str(self.matches).lower()
        ):
            return False
        if self.above is None and self.below is None:
            return True
        if (amount := magnitude(value)) is None:
            raise InputError(f"the policy compares {self.argument!r} with an amount, but it is not one")
        above, below = magnitude(self.above), magnitude(self.below)
        return (above is None or amount > above) and (below is None or amount < below)


class ToolPolicy(ToolSettings):
    """One entry under a policy's `tools`.

    Attributes:
        when: Rules that change these settings for some calls. Later ones override earlier ones.
    """

    when: tuple[Rule, ...] = ()


UNKNOWN_TOOL = ToolPolicy()


class ToolPolicies:
    """Finds the settings for a call: each matching glob in order, then the exact name, then the rules."""

    def __init__(self, entries: Mapping[str, ToolPolicy]) -> None:
        self._entries = entries
        self._by_tool: dict[str, ToolPolicy] = {}

    def matching(self, tool: str) -> list[str]:
        """The keys under `tools` that apply to this tool, weakest first."""
        globs = [key for key in self._entries if key != tool and fnmatchcase(tool, key)]
        return [*globs, tool] if tool in self._entries else globs

    def for_tool(self, tool: str) -> ToolPolicy:
        """The settings for a tool, before any rule is applied."""
        if not self._entries:
            return UNKNOWN_TOOL
        if (known := self._by_tool.get(tool)) is None:
            entries = [self._entries[key] for key in self.matching(tool)]
            known = reduce(_overridden, entries, UNKNOWN_TOOL)
            known = known.model_copy(update={"when": tuple(rule for entry in entries for rule in entry.when)})
            if len(self._by_tool) < _REMEMBERED:
                self._by_tool[tool] = known
        return known

    def for_call(self, tool: str, args: Mapping[str, Any]) -> ToolPolicy:
        """The settings for one call. Raises `InputError` if a rule cannot be tested."""
        known = self.for_tool(tool)
        if not known.when:
            return known
        fields = leaves(args)
        return reduce(_overridden, [rule for rule in known.when if rule.applies(fields)], known)


def _overridden(settings: ToolPolicy, by: ToolSettings) -> ToolPolicy:
    given = {key: getattr(by, key) for key in by.model_fields_set & set(ToolSettings.model_fields)}
    if by.harmless or by.critical:  # each cancels the other
        given |= {"harmless": by.harmless, "critical": by.critical}
    return settings.model_copy(update=given)
