"""Reads the tool definitions that a log carries, in any API's spelling."""

from obedience_guard.core.tools import ToolInfo
from obedience_guard.formats.common import fields_of, snake_case, string_at


def read_tools(definitions: object) -> dict[str, ToolInfo]:
    """Each tool's description and annotations, by name. What is not a definition is passed over."""
    tools = {}
    for raw in definitions if isinstance(definitions, list) else ():
        outer = snake_case(fields_of(raw))
        declared = outer.get("function_declarations")  # Gemini
        inner = outer.get("function") or outer.get("custom") or outer.get("tool_spec") or outer
        for tool in map(fields_of, declared if isinstance(declared, list) else [inner]):
            if name := string_at(tool, "name"):
                tools[name] = ToolInfo(string_at(tool, "description"), fields_of(tool.get("annotations")))
    return tools


def write_tools(tools: dict[str, ToolInfo]) -> list[dict[str, object]]:
    """Definitions that `read_tools` reads back."""
    return [
        {"name": name, "description": tool.description, "annotations": dict(tool.annotations)}
        for name, tool in tools.items()
    ]
