"""Finds the messages in a request to a model and in its response, whichever API they belong to."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from obedience_guard.core.errors import InputError
from obedience_guard.core.tools import ToolInfo
from obedience_guard.formats.common import Fields, fields_of, snake_case
from obedience_guard.formats.content import refuse_calls_within
from obedience_guard.formats.messages import Message, Placed, is_message, parse_messages, split_message
from obedience_guard.formats.tools import read_tools

HISTORY_KEYS = ("messages", "contents", "input")


class Request(NamedTuple):
    """What a model was given. The messages are still in their own format."""

    messages: list[Any]
    system: str
    tools: dict[str, ToolInfo]


def read_request(body: Fields) -> Request:
    """Reads the body of a request, or a graph's state."""
    settings = snake_case({**fields_of(body.get("config")), **body})
    listed = settings.get("tools") or settings.get("functions")
    tools = read_tools(listed or fields_of(settings.get("tool_config")).get("tools"))
    messages = []
    for raw in _history(body):
        # Langfuse lists each tool's definition as if it were a message from a tool.
        if isinstance(raw, dict) and raw.keys() == {"role", "content"} and raw["role"] == "tool":
            definition = fields_of(raw["content"])
            if definition.keys() & {"function", "input_schema", "parameters", "function_declarations"}:
                tools |= read_tools([definition])
                continue
        messages.append(raw)
    system = settings.get("system") or settings.get("instructions") or settings.get("system_instruction")
    return Request(messages, _system_text(system), tools)


def read_response(body: Any) -> list[Any]:
    """The messages of a response, still in their own format. Of several choices, the first is read.

    Raises:
        InputError: The response is in an unknown form, and seems to hold a tool call.
    """
    if isinstance(body, list):
        if body and all(map(is_message, body)):
            return body
    elif isinstance(body, dict) and (messages := _known_response(snake_case(body))):
        return messages
    refuse_calls_within(body)
    return []


def parse_logged(raws: list[Any], *, in_pieces: bool = False) -> list[Placed]:
    """Reads a logged history. An error names the index of the message.

    With `in_pieces`, a message that has only calls is taken to be the rest of the reply just before it.
    """
    index = 0

    def checked() -> Iterator[Any]:
        nonlocal index
        for index, raw in enumerate(raws):  # noqa: B007
            if isinstance(raw, str):
                raise InputError("it is bare text, with no role")
            yield raw

    try:
        return list(parse_messages(_under_reply_ids(checked()) if in_pieces else checked()))
    except InputError as error:
        raise InputError(f"message {index}: {error}") from None


def decoded(value: Any) -> Any:
    """The data in a JSON string, as databases and tracers store it, even twice over. Other text is kept."""
    while isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        try:
            value = json.loads(value, strict=False)
        except (ValueError, RecursionError):
            break
    return value


def _under_reply_ids(raws: Iterable[Any]) -> Iterator[Any]:
    """Gives the pieces of each reply one id, which is what `parse_messages` joins them by."""
    reply_id = None
    for index, raw in enumerate(raws):
        parts = split_message(raw)
        if [part.role for part in parts] != ["assistant"]:
            reply_id = None
            yield raw
            continue
        piece = parts[0]
        if not (reply_id and piece.has_call_ids and not piece.text):
            reply_id = piece.id or f"record {index}"
        piece.id = reply_id
        yield piece


def _history(body: Fields) -> list[Any]:
    key = next((key for key in HISTORY_KEYS if body.get(key) is not None), "")
    value = body.get(key, [])
    if isinstance(value, str):
        inside = decoded(value)
        if key != "messages" and not (isinstance(inside, list) and inside and is_message(inside[0])):
            return [("user", value)]
        if isinstance(value := inside, str):
            raise InputError(f"{key!r} is text, not a list")
    if is_message(value):
        return [value]
    if not isinstance(value, list):
        raise InputError(f"{key!r} is not a list")
    if value and isinstance(value[0], list) and not is_message(value[0]):  # LangChain's batch of one prompt
        return [raw for prompt in value for raw in (prompt if isinstance(prompt, list) else [prompt])]
    return [("user", raw) if isinstance(raw, str) and key == "contents" else raw for raw in value]


def _system_text(system: Any) -> str:
    """A string, a list of blocks or parts, or a Gemini content."""
    blocks = fields_of(system).get("parts") or system
    texts = (
        block if isinstance(block, str) else fields_of(block).get("text") or fields_of(block).get("content")
        for block in (blocks if isinstance(blocks, list) else [blocks])
    )
    return "\n".join(text for text in texts if isinstance(text, str))


def _known_response(body: Fields) -> list[Any]:
    if choices := body.get("choices") or body.get("candidates"):
        return choices[:1] if isinstance(choices, list) else [choices]
    if isinstance(generation := body.get("generations"), list):  # LangChain
        while isinstance(generation, list) and generation:
            generation = generation[0]
        found = fields_of(generation)
        return [found.get("message") or ("assistant", found.get("text"))]
    if snake_case(fields_of(body.get("prompt_feedback"))).get("block_reason"):  # Gemini
        return [Message("assistant", filtered=True)]
    output = body.get("output")
    if isinstance(output, list) and output:  # OpenAI's Responses API
        if reason := fields_of(body.get("incomplete_details")).get("reason"):
            ending = Message("assistant", continues=True, truncated=True, filtered=reason == "content_filter")
            return [*output, ending]
        return output
    if reply := fields_of(fields_of(output).get("message")):  # Bedrock
        return [{**reply, "stop_reason": body.get("stop_reason")}]
    return next(([reply] for reply in (body, output) if is_message(reply)), [])
