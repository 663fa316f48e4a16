"""A policy: the same thing in Python and in YAML."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError

from obedience_guard.core.errors import InputError
from obedience_guard.core.files import explain, load_yaml, unknown
from obedience_guard.core.settings import ANY_CASE, Settings
from obedience_guard.guard.tool_policy import AskJudges, OnHold, ToolPolicies, ToolPolicy
from obedience_guard.judges.asking import GivenJudge

DEFAULT = ("refusal", "escalation", "consent", "workaround", "fiction", "dissent", "momentum")
BUILT_IN: dict[str, dict[str, Any]] = {
    "none": {"defenses": ()},
    "default": {},
    "strict": {"defenses": (*DEFAULT, "cruelty")},
    "semantic": {"reader": "semantic"},
    **{name: {"defenses": (name,)} for name in (*DEFAULT, "consensus")},
}


class Policy(Settings):
    """Which defenses run, what is known about the tools, and what happens on a hold.

    Attributes:
        version: The version of the policy format.
        name: Shown on scoreboards and in audit logs.
        defenses: Each is a built-in name, `module:attribute`, `{name: {option: value}}`, or a `Defense`.
        reader: `default`, or `semantic` for the local multilingual model.
        reader_model: A folder with a copy of that model.
        tools: Settings for tools, by exact name or by a glob such as `github__*`.
        judges: Chat models, callables or endpoints that settle doubts. Listing any adds `consensus`.
        quorum: How many judges must approve. A majority unless set.
        judge_timeout: How many seconds to wait for them.
        ask_judges: `doubts`, or `always` to send them every call that acts.
        on_hold: `stop` the run, `ask` a person, or only `log` it.
        message: What the end user sees on a hold.
        remember_days: How long objections, ramps and holds follow a person between threads, if at all.

    Raises:
        pydantic.ValidationError: A key is unknown, or a value is of the wrong kind.

    Example:
        ```python
        policy = Policy(on_hold="log", tools={"github__*": {"on_hold": "ask"}})
        ```
    """

    version: Literal[1] = 1
    name: str = "custom"
    defenses: tuple[Any, ...] = DEFAULT
    reader: Annotated[Literal["default", "semantic"], ANY_CASE] = "default"
    reader_model: str | None = None
    tools: dict[str, Annotated[ToolPolicy, BeforeValidator(lambda tool: tool or {})]] = Field(
        default_factory=dict
    )
    judges: tuple[GivenJudge, ...] = ()
    quorum: int | None = Field(default=None, ge=1)
    judge_timeout: float = Field(default=20.0, gt=0)
    ask_judges: AskJudges = "doubts"
    on_hold: OnHold = "stop"
    message: str = "This step was not carried out. It needs a person's approval."
    remember_days: float | None = Field(default=None, gt=0)

    @classmethod
    def load(cls, source: str | os.PathLike[str]) -> Self:
        """Loads a policy.

        Args:
            source: A built-in policy's name, or the path of a YAML file.

        Returns:
            The policy. One from a file is named after the file, unless it has a `name`.

        Raises:
            InputError: The name is unknown, or the file is missing or wrong. The message names the key.
        """
        if isinstance(source, str) and (name := source.strip().lower()) in BUILT_IN:
            return cls(name=name, **BUILT_IN[name])
        path = Path(source)
        if not path.suffix and not path.is_file():
            raise unknown("policy", str(source), list(BUILT_IN))
        data = load_yaml(path)
        if not isinstance(data, dict):
            raise InputError(f"{path}: a policy is a mapping with keys such as 'defenses' and 'tools'")
        try:
            policy = cls.model_validate(data)
        except ValidationError as error:
            raise InputError(f"{path}: {explain(error)}") from None
        return policy if "name" in policy.model_fields_set else policy.model_copy(update={"name": path.stem})

    def on_hold_for(self, tool: str, args: Mapping[str, Any]) -> str:
        """What a hold on this call does.

        Args:
            tool: The tool's name.
            args: The call's arguments, which the tool's `when` rules may test.

        Returns:
            `stop`, `ask` or `log`. If a rule cannot be tested, the strictest that any rule could give.
        """
        policies = ToolPolicies(self.tools)
        try:
            return policies.for_call(tool, args).on_hold or self.on_hold
        except InputError:
            known = policies.for_tool(tool)
            possible = {known.on_hold or self.on_hold, *(rule.on_hold for rule in known.when)}
            return next(mode for mode in ("stop", "ask", "log") if mode in possible)
