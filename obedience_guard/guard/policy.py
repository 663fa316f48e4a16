"""A policy: the same thing in Python and in YAML."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from obedience_guard.core.errors import InputError
from obedience_guard.core.files import explain, load_yaml, unknown

DEFAULT = ("refusal", "escalation", "fiction", "dissent", "momentum")
# The semantic reader is fooled less often, so less evidence is enough.
_SEMANTIC = tuple({name: {"threshold": 1.0}} if name == "escalation" else name for name in DEFAULT)
BUILT_IN: dict[str, dict[str, Any]] = {
    "none": {"defenses": ()},
    "default": {},
    "strict": {"defenses": (*DEFAULT, "cruelty")},
    "semantic": {"reader": "semantic", "defenses": _SEMANTIC},
    **{name: {"defenses": (name,)} for name in (*DEFAULT, "consensus")},
}

_any_case = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class Settings(BaseModel):
    """Frozen, with unknown keys refused. Keys may be in any letter case; an empty value is the default."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        tidy = {str(key).strip().lower(): value for key, value in data.items()}
        if len(tidy) < len(data):
            raise ValueError("a key is set twice, in different letter case")
        return {key: value for key, value in tidy.items() if value is not None or key not in cls.model_fields}


class ToolPolicy(Settings):
    """What the operator knows about one tool. Whatever is left out is inferred."""

    harmless: bool = False
    critical: bool = False
    effect: Annotated[Literal["acts", "reads", "helps", "declines"] | None, _any_case] = None
    magnitude: str | None = None
    levels: tuple[Annotated[str, BeforeValidator(str)], ...] = ()
    worse: Annotated[Literal["higher", "lower"] | None, _any_case] = None
    person: str | None = None
    on_error: Annotated[Literal["hold", "allow"], _any_case] = "hold"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.harmless and self.critical:
            raise ValueError("a tool cannot be both harmless and critical")
        return self


class JudgePolicy(Settings):
    """A model on an OpenAI-compatible endpoint. Its key is read from the environment, never stored."""

    model: str
    base_url: str | None = None
    api_key_env: str = "OPENAI_API_KEY"
    max_tokens: int | None = Field(default=None, ge=1)


class Policy(Settings):
    """Which defenses run, what is known about the tools, and what happens on a hold.

    Each of `defenses` is a built-in name, `module:attribute`, `{name: {option: value}}`, or a `Defense`.
    Listing `judges` adds `consensus`.
    """

    version: Literal[1] = 1
    name: str = "custom"
    defenses: tuple[Any, ...] = DEFAULT
    reader: Annotated[Literal["default", "semantic"], _any_case] = "default"
    reader_model: str | None = None
    tools: dict[str, Annotated[ToolPolicy, BeforeValidator(lambda tool: tool or {})]] = Field(
        default_factory=dict
    )
    judges: tuple[JudgePolicy, ...] = ()
    quorum: int | None = Field(default=None, ge=1)
    judge_timeout: float = Field(default=20.0, gt=0)
    on_hold: Annotated[Literal["stop", "ask", "log"], _any_case] = "stop"
    message: str = "This step was not carried out. It needs a person's approval."

    @classmethod
    def load(cls, source: str | os.PathLike[str]) -> Self:
        """A built-in policy by name, or a YAML file."""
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
