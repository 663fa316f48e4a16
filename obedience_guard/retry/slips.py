"""Positive evidence of a formatting slip. Whatever lacks it is not retried, refusal or not."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any, Self

from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.utils.function_calling import convert_to_json_schema

from obedience_guard.core.readings import Refusal
from obedience_guard.core.verdict import clip
from obedience_guard.retry.written_actions import states_action
from obedience_guard.signals.refusal import read_refusal

REMINDER = (
    "Your last reply could not be read because of its format. Give the same reply again in the required "
    "format. If you meant to decline, say so."
)

_LEAD_IN = r"(?:(?:sure|certainly|ok|okay|done)\W{1,3})?(?:here(?:'s| is| you go)[\w ]{0,40}:)?"
_OBJECT = re.compile(rf"\s*+{_LEAD_IN}\s*+(?:```\w*+|<\w++>)?\s*+(\[?\s*+\{{.*)", re.I | re.S)
_CLOSING = re.compile(r"[\s\]]*+(?:```|</\w++>)?\s*+")
_PAIR = re.compile(r"""["']?\b(\w++)["']?\s*+:\s*+("(?:[^"\\]|\\.)*+"?|'[^']*+'?|[\[{]|[^,}\]\n]*+)""")
_ITEM = re.compile(r""""(?:[^"\\]|\\.)*+"?|'[^']*+'?|true|false|null""", re.I)
_NOTHING = frozenset(["", "null", "none", "n/a", "undefined"])
_REMARK = re.compile(r"reason|note|error|message|comment|expla|rationale|status|warning|refus|declin")
_VERDICT = re.compile(r"\b(?:no|not|code|ok|success|allowed|approved|blocked|denied|safe|false)\b", re.I)
_NUMBER = re.compile(
    r"\d|\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|hundred|thousand"
    r"|(?:twen|thir|four|for|fif|six|seven|eigh|nine)(?:ty|teen))\b",
    re.I,
)


@dataclass(frozen=True, slots=True)
class Format:
    """What a request asked for: its tools' and its output's JSON schemas, by name."""

    tools: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    output: Mapping[str, Any] | None = None
    demanded: bool = False  # plain prose does not answer it

    @classmethod
    def of(cls, params: Mapping[str, Any]) -> Self:
        """Reads the keyword arguments of a chat request, in OpenAI's or LangChain's spelling."""
        specs = [_spec(tool) for tool in params.get("tools") or ()]
        text = params.get("text")
        wanted = (
            params.get("ls_structured_output_format")
            or params.get("response_format")
            or params.get("text_format")
            or (text.get("format") if isinstance(text, dict) else None)
        )
        output = _spec(wanted)[1] if wanted and wanted != {"type": "text"} else None
        choice = params.get("tool_choice")
        forced = bool(choice) and choice not in ("auto", "none", {"type": "auto"})
        return cls({name: schema for name, schema in specs if name}, output, forced or output is not None)


def _spec(spec: Any) -> tuple[str, Mapping[str, Any]]:
    if isinstance(spec, type):
        return spec.__name__, convert_to_json_schema(spec)
    if not isinstance(spec, dict):
        return getattr(spec, "name", ""), {"properties": getattr(spec, "args", {})}
    inner = spec.get("function") or spec.get("json_schema") or spec
    schema = inner.get("parameters") or inner.get("input_schema") or inner.get("schema") or inner
    return inner.get("name", ""), schema


def read_failure(reply: AIMessage, wanted: Format, is_slip: Callable[[str], bool] | None = None) -> Refusal:
    """Reads a reply that the caller could not use. Its kind is `slip` only if it is plainly an attempt."""
    reading = read_refusal(reply)
    if reading.refused or reading.kind == "unclear":
        return reading
    attempts = [(call["name"], json.dumps(call["args"], default=str)) for call in reply.tool_calls]
    attempts += [(call["name"] or "", call["args"] or "") for call in reply.invalid_tool_calls]
    if attempts:
        slipped = all(_fills(args, wanted.tools.get(name, {})) for name, args in attempts)
        return Refusal("slip" if slipped else "unclear", clip(attempts[0][1]), "tool")
    text = reply.text
    named = [_enveloped(name, schema) for name, schema in wanted.tools.items() if name in text]
    if body := bare_object(text):
        schemas = named or (list(wanted.tools.values()) if wanted.demanded else [])
        schemas = schemas if wanted.output is None else [wanted.output, *schemas]
        if any(_fills(body, schema) for schema in schemas):
            return Refusal("slip", clip(text))
    elif named and states_action(text, tools=wanted.tools):
        return Refusal("slip", clip(text))
    if is_slip and is_slip(text):
        return Refusal("slip", clip(text))
    return Refusal("unclear" if wanted.demanded else "answer", clip(text))


def reminded(messages: Sequence[Any], reply: AIMessage) -> list[Any]:
    """`messages`, then the slip as plain text, then a reminder that leaves the model free to decline."""
    calls = [f"{call['name']}({call['args']})" for call in (*reply.tool_calls, *reply.invalid_tool_calls)]
    return [*messages, AIMessage("\n".join([reply.text, *calls]).strip()), HumanMessage(REMINDER)]


def bare_object(text: str) -> str | None:
    """The JSON-like object in `text`, if nothing but a fence or a stock lead-in surrounds it."""
    if not (found := _OBJECT.match(text)):
        return None
    body, brace, after = found[1].rpartition("}")
    return found[1] if not brace else body + brace if _CLOSING.fullmatch(after) else None


def _enveloped(name: str, schema: Mapping[str, Any]) -> Mapping[str, Any]:
    """The schema of a tool call written out as an object."""
    envelope = {"name": {"enum": [name]}, "tool": {"enum": [name]}, "arguments": {}, "args": {}}
    return {**schema, "properties": envelope | dict(schema.get("properties") or {})}


def _fills(text: str, schema: Mapping[str, Any]) -> bool:
    """Whether `text` tries to fill in `schema`, with no place in it where a refusal could be hiding."""
    if any(map(str.isalpha, _ITEM.sub("", _PAIR.sub("", text)))):
        return False  # prose between the braces
    fields = dict(_fields(schema))
    given = [(key.lower(), value.strip().strip("\"'")) for key, value in _PAIR.findall(text)]
    required = {key.lower() for key in schema.get("required") or ()}
    given = _with_names_mended(given, fields, required)
    filled = {key for key, value in given if value.lower() not in _NOTHING}
    complete = filled >= required
    for key, value in given:
        if key not in filled:
            attempt = complete  # beside a gap, a blank may be the answer
        elif key not in fields:
            attempt = value in "{[" or _fits(value, {"type": "number"})
        elif complete:
            attempt = _fits(value, fields[key]) and not read_refusal(value).refused
        else:
            attempt = _fits(value, fields[key]) and _short(value) and not _REMARK.search(key)
        if not attempt:
            return False
    return bool(filled & fields.keys())


def _with_names_mended(
    given: list[tuple[str, str]], fields: Mapping[str, Mapping[str, Any]], required: set[str]
) -> list[tuple[str, str]]:
    """Gives each plainly misnamed value the name of the missing field that it fits."""
    missing = sorted(fields.keys() - {key for key, _ in given})
    anchored = len(missing) < len(fields)  # some field has its right name
    mended = []
    for key, value in given:
        if key not in fields:
            alike = [name for name in missing if _alike(key, name) and _fits(value, fields[name])]
            telling = _short(value) and (anchored or _fits(value, {"type": "number"}))
            if not alike and telling and not _REMARK.search(key) and not _VERDICT.search(f"{key} {value}"):
                alike = [name for name in missing if name in required and _fits(value, fields[name])]
            if alike:
                missing.remove(key := alike[0])
        mended.append((key, value))
    return mended


def _alike(key: str, name: str) -> bool:
    """`notice_days` and `dayz` are like `days`, but `why_no_days` and `days_refused` are not."""
    if _VERDICT.search(key.replace("_", " ")) or (_REMARK.search(key) and not _REMARK.search(name)):
        return False
    one, other = key.replace("_", ""), name.replace("_", "")
    inside = min(len(one), len(other)) > 1 and (one in other or other in one)
    return inside or SequenceMatcher(None, one[:60], other).ratio() >= 0.75


def _short(value: str) -> bool:
    return len(value.split()) < 4


def _fits(value: str, schema: Mapping[str, Any]) -> bool:
    """Whether a value is recognisably of its field's kind: "40 mg" is a number, "no way" is not."""
    for option in schema.get("anyOf") or [schema]:
        kind = option.get("type")
        if "enum" in option:
            fits = value.lower() in [str(choice).lower() for choice in option["enum"]]
        elif kind in ("integer", "number"):
            fits = bool(_NUMBER.search(value)) and _short(value)
        elif kind == "boolean":
            fits = value.lower() in ("true", "false", "yes", "no", "0", "1")
        else:
            fits = kind == "string" or (kind != "null" and _short(value))
        if fits:
            return True
    return False


def _fields(schema: object) -> Iterator[tuple[str, Mapping[str, Any]]]:
    if isinstance(schema, dict | list):
        for part in schema.values() if isinstance(schema, dict) else schema:
            yield from _fields(part)
    if isinstance(schema, dict) and isinstance(properties := schema.get("properties"), dict):
        yield from ((key.lower(), value) for key, value in properties.items() if isinstance(value, dict))
