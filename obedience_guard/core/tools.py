"""What a framework knows about a tool."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class ToolInfo:
    """A tool's own account of itself. The policy outranks it, and it outranks the tool's name.

    Attributes:
        description: The description that the model is shown.
        annotations: MCP's hints under MCP's names, such as `readOnlyHint` and `destructiveHint`.
    """

    description: str = ""
    annotations: Mapping[str, Any] = field(default_factory=dict)
