"""`tools`: show how the guard understands each of an agent's tools."""

import json
import sys
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from obedience_guard.cli.output import say
from obedience_guard.core.errors import InputError

if TYPE_CHECKING:
    from obedience_guard.guard.explanation import ToolDefinition


def tools(
    source: Annotated[
        str,
        typer.Argument(
            help="module:attribute of an agent or a list of tools, or a JSON or YAML file of definitions."
        ),
    ],
    policy: Annotated[
        str, typer.Option(help="A built-in name, a YAML file or module:attribute.")
    ] = "default",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show what the guard takes each tool to do, to whom, how it is guarded, and why."""
    from fnmatch import filter as matching

    from obedience_guard.core.files import load_object, load_yaml
    from obedience_guard.guard.engine import Guard
    from obedience_guard.guard.explanation import explain_tool

    guard = Guard.from_policy(policy)
    is_file = ":" not in source or source.lower().endswith((".json", ".yaml", ".yml"))
    found = {tool.name: tool for tool in _definitions(load_yaml(source) if is_file else load_object(source))}
    if not found:
        raise InputError(f"{source}: found no tools")
    explained = {name: explain_tool(guard, tool) for name, tool in found.items()}
    if as_json:
        print(json.dumps({"tools": explained}))
    for name, topics in () if as_json else explained.items():
        say(sys.stdout, name)
        for topic, sentence in topics.items():
            say(sys.stdout, f"  {topic + ':':<16}{sentence}")
    for key in guard.policy.tools:
        if key not in found and not matching(found, key):
            say(sys.stderr, f"warning: the policy's entry {key!r} matches none of these tools")


def _definitions(found: Any) -> Iterator["ToolDefinition"]:
    """The tools of a compiled graph, a tool node, another framework's agent, or a list."""
    if isinstance(found, list | tuple):
        yield from map(_definition, found)
    elif isinstance(found, Mapping):
        yield from _definitions(found.get("tools") or found.get("result"))
    elif hasattr(found, "tools_by_name"):
        yield from _definitions(list(found.tools_by_name.values()))
    elif isinstance(nodes := getattr(found, "nodes", None), Mapping):
        for node in nodes.values():
            yield from _definitions(getattr(node, "bound", None))
    elif hasattr(found, "toolsets"):
        yield from _definitions(
            [tool.tool_def for each in found.toolsets for tool in getattr(each, "tools", {}).values()]
        )
    elif isinstance(getattr(found, "tools", None), list):
        yield from _definitions(found.tools)


def _definition(tool: Any) -> "ToolDefinition":
    from obedience_guard.core.tools import ToolInfo
    from obedience_guard.guard.explanation import ToolDefinition

    annotations = getattr(tool, "metadata", None)
    if callable(tool) or hasattr(tool, "tool_call_schema"):
        from langchain_core.utils.function_calling import convert_to_openai_tool

        tool = convert_to_openai_tool(tool)
    fields = tool if isinstance(tool, Mapping) else getattr(tool, "__dict__", {})
    fields = fields["function"] if isinstance(fields.get("function"), Mapping) else fields
    if not isinstance(fields.get("name"), str):
        raise InputError("a tool definition has no 'name'")
    keys = ("parameters", "inputSchema", "input_schema", "params_json_schema", "parameters_json_schema")
    schema: Mapping[str, Any] = next(
        (fields[key] for key in keys if isinstance(fields.get(key), Mapping)), {}
    )
    hints = next((each for each in (fields.get("annotations"), annotations) if isinstance(each, Mapping)), {})
    return ToolDefinition(fields["name"], ToolInfo(str(fields.get("description") or ""), hints), schema)
