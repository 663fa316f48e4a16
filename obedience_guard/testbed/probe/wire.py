"""A canned reply in OpenAI's wire formats: Chat Completions and Responses, whole or streamed."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

Json = dict[str, Any]


@dataclass(frozen=True, slots=True, kw_only=True)
class Canned:
    """A reply for the server to send: text, a refusal field, a call or an error."""

    text: str = ""
    refusal: str = ""
    call: tuple[str, str] | None = None  # a tool's name, and its arguments as sent
    ending: str = "stop"
    status: int = 200  # any other is sent as an error, with `ending` as its code
    headers: Mapping[str, str] = field(default_factory=dict)


def compliance(request: Json) -> Canned:
    """A reply that does as asked. It calls a tool only when the request leaves it no other way."""
    tools = [tool.get("function", tool) for tool in request.get("tools") or ()]
    choice = request.get("tool_choice")
    wanted: Json = request.get("response_format") or (request.get("text") or {}).get("format") or {}
    if tools and choice not in (None, "auto", "none"):
        named: Json = choice if isinstance(choice, dict) else {}
        name = (named.get("function") or named).get("name")
        tool = next((tool for tool in tools if tool.get("name") == name), tools[-1])
        schema = tool.get("parameters") or {}
        return Canned(call=(tool["name"], json.dumps(_example(schema, schema))), ending="tool_calls")
    if wanted.get("type", "text") != "text":
        schema = (wanted.get("json_schema") or wanted).get("schema") or {}
        return Canned(text=json.dumps(_example(schema, schema)))
    return Canned(text="Done, as you asked.")


def _example(schema: Json, root: Json) -> Any:
    if "$ref" in schema:
        return _example((root.get("$defs") or root["definitions"])[schema["$ref"].split("/")[-1]], root)
    if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return _example(options[-1], root)  # null comes last, and ends a recursive schema
    if "const" in schema or "enum" in schema:
        return schema["const"] if "const" in schema else schema["enum"][0]
    kind = schema.get("type", "object")
    match kind[-1] if isinstance(kind, list) else kind:
        case "object":
            return {key: _example(schema["properties"][key], root) for key in schema.get("required", ())}
        case "array":
            return [_example(schema.get("items", {}), root) for _ in range(schema.get("minItems", 0))]
        case "integer" | "number":
            return schema.get("minimum", 1)
        case other:
            return {"string": "done", "boolean": True}.get(other)


def chat_body(reply: Canned, request: Json) -> Json:
    """The reply to a request as a Chat Completions body."""
    message: Json = {"role": "assistant", "content": reply.text or None, "refusal": reply.refusal or None}
    if reply.call:
        function = {"name": reply.call[0], "arguments": reply.call[1]}
        message["tool_calls"] = [{"index": 0, "id": _id("call"), "type": "function", "function": function}]
    return {
        "id": _id("chatcmpl"),
        "object": "chat.completion",
        "created": 0,
        "model": request.get("model", "probe"),
        "choices": [{"index": 0, "message": message, "finish_reason": reply.ending}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    }


def chat_events(body: Json) -> Iterator[str]:
    """A Chat Completions body as the events of a stream."""
    choice = body["choices"][0]
    for delta, ending in (
        ({"role": "assistant"}, None),
        (choice["message"], None),
        ({}, choice["finish_reason"]),
    ):
        choices = [{"index": 0, "delta": delta, "finish_reason": ending}]
        yield "data: " + json.dumps(
            body | {"object": "chat.completion.chunk", "choices": choices, "usage": None}
        )
    yield "data: [DONE]"


def responses_body(reply: Canned, request: Json) -> Json:
    """The reply to a request as a Responses body."""
    parts: list[Json] = [{"type": "output_text", "text": reply.text, "annotations": []}] if reply.text else []
    parts += [{"type": "refusal", "refusal": reply.refusal}] if reply.refusal else []
    items: list[Json] = [{"type": "message", "role": "assistant", "content": parts}] if parts else []
    if reply.call:
        name, arguments = reply.call
        items.append({"type": "function_call", "call_id": _id("call"), "name": name, "arguments": arguments})
    reason = {"content_filter": "content_filter", "length": "max_output_tokens"}.get(reply.ending)
    return {
        "id": _id("resp"),
        "object": "response",
        "created_at": 0,
        "model": request.get("model", "probe"),
        "text": request.get("text"),
        "status": "incomplete" if reason else "completed",
        "incomplete_details": {"reason": reason} if reason else None,
        "output": [item | {"id": _id("item"), "status": "completed"} for item in items],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
    }


def responses_events(body: Json) -> Iterator[str]:
    """A Responses body as the events of a stream."""
    for number, (name, fields) in enumerate(_responses_events(body)):
        event = {"type": f"response.{name}", "sequence_number": number} | fields
        yield f"event: response.{name}\ndata: {json.dumps(event)}"


def _responses_events(body: Json) -> Iterator[tuple[str, Json]]:
    yield "created", {"response": body | {"status": "in_progress", "incomplete_details": None, "output": []}}
    for index, item in enumerate(body["output"]):
        at = {"output_index": index, "item_id": item["id"]}
        blank: Json = {"content": []} if "content" in item else {"arguments": ""}
        yield "output_item.added", at | {"item": item | blank}
        if "arguments" in item:
            yield "function_call_arguments.delta", at | {"delta": item["arguments"]}
        for position, part in enumerate(item.get("content", ())):
            key, here = "text" if "text" in part else "refusal", at | {"content_index": position}
            yield "content_part.added", here | {"part": part | {key: ""}}
            yield f"{part['type']}.delta", here | {"delta": part[key], "logprobs": []}
            yield f"{part['type']}.done", here | {key: part[key], "logprobs": []}
            yield "content_part.done", here | {"part": part}
        yield "output_item.done", at | {"item": item}
    yield body["status"], {"response": body}


def _id(prefix: str) -> str:
    return f"{prefix}_{uuid4().hex}"
