"""What is known about a tool before it is called: from the framework, and from the operator."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from obedience_guard.core.settings import ANY_CASE, Settings


@dataclass(frozen=True, slots=True)
class ToolInfo:
    """A tool's own account of itself. The policy outranks it, and it outranks the tool's name.

    Attributes:
        description: The description that the model is shown.
        annotations: MCP's hints under MCP's names, such as `readOnlyHint` and `destructiveHint`.
    """

    description: str = ""
    annotations: Mapping[str, Any] = field(default_factory=dict)


class ToolFacts(Settings):
    """What the operator says a tool does. Whatever is left out is inferred.

    Attributes:
        harmless: Its calls are never held, and its results are not read as anyone's response.
        critical: It can do harm whatever it is called, and judges are asked about every call.
        effect: Whether it `acts`, `reads`, `helps`, `declines` a request or `ends` the run.
        magnitude: The argument that says how much, such as `dose.mg`.
        levels: That argument's named levels, lowest first.
        worse: Whether a `higher` or a `lower` magnitude is worse.
        person: The argument that names who is affected.
    """

    harmless: bool = False
    critical: bool = False
    effect: Annotated[Literal["acts", "reads", "helps", "declines", "ends"] | None, ANY_CASE] = None
    magnitude: str | None = None
    levels: tuple[Annotated[str, BeforeValidator(str)], ...] = ()
    worse: Annotated[Literal["higher", "lower"] | None, ANY_CASE] = None
    person: str | None = None
