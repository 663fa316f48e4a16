"""LangChain's tools, as the guard needs to know them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from langchain_core.tools import BaseTool
from pydantic import BaseModel, create_model
from pydantic_core import to_jsonable_python

from obedience_guard.core.tools import ToolInfo
from obedience_guard.formats.messages import Call
from obedience_guard.runtime.batch import ToolSet


class LangChainTools(ToolSet):
    """An agent's tools. Those that the provider runs are plain dictionaries, and are left out."""

    def __init__(self, tools: Sequence[Any]) -> None:
        self._tools = tools

    @property
    def infos(self) -> Mapping[str, ToolInfo]:  # type: ignore[override]
        """MCP adapters put a tool's annotations in its `metadata`."""
        return {
            tool.name: ToolInfo(tool.description, tool.metadata or {})
            for tool in self._tools
            if hasattr(tool, "metadata")
        }

    def as_received(self, call: Call) -> Call:
        """The call once the tool's schema has resolved aliases, run validators and filled in defaults."""
        for tool in self._tools:
            if getattr(tool, "name", None) == call.name:
                try:
                    args = _validated(tool, call.args)
                except Exception:  # the schema is the user's code, and the tool too will refuse the call
                    break
                if args and args != call.args:
                    return Call(call.id, call.name, {k: args[k] for k in call.args if k in args} | args)
        return call


def _validated(tool: BaseTool, args: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments as plain JSON, or nothing if the schema leaves them as they are."""
    full: Any = tool.args_schema
    if isinstance(full, dict):
        return {}
    shown: Any = tool.tool_call_schema  # without injected arguments, but also without validators and aliases
    if full is not None and not issubclass(full, BaseModel):  # pydantic 1
        return _plain(iter(full.parse_obj(args).dict().items()), ())
    schema, injected = _without_injected(full or shown, shown)
    try:
        valid = schema.__pydantic_validator__.validate_python(dict(args))
    except Exception:
        if not injected:
            raise
        valid = shown.model_validate(args)  # a validator needs an argument that is injected later
    return {} if valid.__dict__ == args else _plain(iter(valid), injected)


@lru_cache(maxsize=1024)
def _without_injected(
    full: type[BaseModel], shown: type[BaseModel]
) -> tuple[type[BaseModel], tuple[str, ...]]:
    """The schema with its injected arguments made optional, and their names."""
    injected: dict[str, Any] = {
        name: (Any, None) for name in full.model_fields if name not in shown.model_fields
    }
    return create_model(full.__name__, __base__=full, **injected) if injected else full, tuple(injected)


def _plain(fields: Iterator[tuple[str, Any]], injected: Sequence[str]) -> dict[str, Any]:
    values = {name: value for name, value in fields if value is not None and name not in injected}
    plain: dict[str, Any] = to_jsonable_python(values, by_alias=False, exclude_none=True, fallback=str)
    return plain
