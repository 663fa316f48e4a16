"""LangChain's tools, as the guard needs to know them."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from obedience_guard.core.tools import ToolInfo
from obedience_guard.formats.messages import Call
from obedience_guard.runtime.batch import ToolSet


class LangChainTools(ToolSet):
    """An agent's tools. Those that the provider runs are plain dictionaries, and are left out."""

    def __init__(self, tools: Sequence[Any]) -> None:
        self._tools = tools

    @cached_property
    def infos(self) -> Mapping[str, ToolInfo]:  # type: ignore[override]
        """MCP adapters put a tool's annotations in its `metadata`."""
        return {
            tool.name: ToolInfo(tool.description, tool.metadata or {})
            for tool in self._tools
            if hasattr(tool, "metadata")
        }

    def as_received(self, call: Call) -> Call:
        """The call with its types converted, its defaults filled in, and unknown arguments gone."""
        for tool in self._tools:
            if getattr(tool, "name", None) == call.name:
                try:
                    schema = tool.tool_call_schema
                    valid = schema.__pydantic_validator__.validate_python(call.args)
                    args = schema.__pydantic_serializer__.to_python(valid, mode="json", exclude_none=True)
                except Exception:  # there is no model to check it against, or the tool too will refuse it
                    break
                if args and args != call.args:
                    return Call(call.id, call.name, {k: args[k] for k in call.args if k in args} | args)
        return call
