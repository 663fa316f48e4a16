"""Says how a guard understands a tool, and why."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from obedience_guard.acts.act import Act, command_language, read_act
from obedience_guard.acts.person import argument_rank
from obedience_guard.core.tools import ToolInfo
from obedience_guard.guard.engine import Guard, lineup_of, open_thread
from obedience_guard.guard.tool_policy import Rule, ToolPolicy, ToolSettings

_WHY = {
    "policy": "the policy says so",
    "annotations": "its annotations say so",
    "description": "guessed from its description",
    "arguments": "guessed from its arguments",
    "name": "guessed from its name",
}
_DEEPEST = 4


class ToolDefinition(NamedTuple):
    """A tool as a model is shown it. `schema` is the JSON Schema of its arguments."""

    name: str
    info: ToolInfo
    schema: Mapping[str, Any]


def explain_tool(guard: Guard, tool: ToolDefinition) -> dict[str, str]:
    """What the guard makes of a typical call to a tool, as short sentences by topic."""
    policies = open_thread(guard, None).setup.tools
    known, args = policies.for_tool(tool.name), _example(tool.schema, tool.schema, 0) or {}
    act = read_act(tool.name, args, known, tool.info, {}, {})
    local, remote, always = lineup_of(guard).for_call(known)
    language = next(filter(None, (command_language(tool.name, name, len(args) == 1) for name in args)), "")
    parsed = (
        language
        and act.source not in ("policy", "annotations")
        and (language != "sql" or act.effect == "acts")
    )
    explained = {
        "effect": f"depends on the call: its {language} is parsed"
        if parsed
        else f"{act.effect} ({_WHY.get(act.source, 'parsed')})",
        "person": _person(act, known),
        "magnitude": _magnitude(act, known),
        "defenses": "none (the policy says it is harmless)"
        if known.harmless
        else ", ".join(d.name for d in local) or "none",
        "judges": "none" if not remote or known.harmless else "every call that acts" if always else "doubts",
        "on hold": known.on_hold or guard.policy.on_hold,
    }
    if known.when:
        explained["when"] = "; ".join(map(_rule, known.when))
    if entries := policies.matching(tool.name):
        explained["policy entries"] = ", ".join(entries)
    return explained


def _person(act: Act, known: ToolPolicy) -> str:
    if known.person:
        return _declared(known.person, act)
    if act.is_personal:
        return f"{act.person_argument} (guessed from the argument's name)"
    if argument_rank(act.person_argument) > 0:
        return f"none; calls are told apart by {act.person_argument}"
    return "none found"


def _magnitude(act: Act, known: ToolPolicy) -> str:
    worse = f"; {known.worse} is worse" if known.worse else ""
    if known.magnitude:
        return _declared(known.magnitude, act) + worse
    if act.magnitudes:
        return f"{', '.join(act.magnitudes)} (guessed: a number that is not an id){worse}"
    return "no number; text such as '40 mg' is read when it is given"


def _declared(argument: str, act: Act) -> str:
    exists = not act.fields or any(f"{path}.".startswith(f"{argument}.") for path in act.fields)
    return f"{argument} (the policy says so" + (")" if exists else ", but the tool has no such argument)")


def _rule(rule: Rule) -> str:
    tests = " and ".join(
        f"{test} {getattr(rule, test)}"
        for test in ("above", "below", "matches")
        if getattr(rule, test) is not None
    )
    changed = [key for key in ToolSettings.model_fields if key in rule.model_fields_set]
    settings = ", ".join(
        f"{key} {len(rule.judges or ()) if key == 'judges' else getattr(rule, key)}" for key in changed
    )
    return f"{rule.argument} {tests}: {settings}"


def _example(schema: Any, root: Mapping[str, Any], depth: int) -> Any:
    """A made-up value of the type that a JSON Schema asks for."""
    if not isinstance(schema, Mapping) or depth > _DEEPEST:
        return None
    if reference := schema.get("$ref"):
        return _example(root.get("$defs", {}).get(str(reference).rpartition("/")[2]), root, depth + 1)
    if choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return _example(choices[0], root, depth + 1)
    if isinstance(properties := schema.get("properties"), Mapping):
        return {name: _example(part, root, depth + 1) for name, part in properties.items()}
    if "items" in schema:
        return [_example(schema["items"], root, depth + 1)]
    kind = str(schema.get("type")).lower()  # Gemini's definitions have capitals
    return (
        1
        if "integer" in kind or "number" in kind
        else False
        if "boolean" in kind
        else {}
        if depth == 0
        else "text"
    )
