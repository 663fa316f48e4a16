"""Finds the model's reply in what an OpenAI client or LangChain returned or raised."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from langchain_core.exceptions import IncompleteStreamError
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    convert_to_openai_messages,
    message_chunk_to_message,
)
from langchain_core.output_parsers.openai_tools import make_invalid_tool_call, parse_tool_call
from pydantic import BaseModel, ValidationError

from obedience_guard.formats.dialects import responses
from obedience_guard.retry.provider_errors import failure_in_body, is_policy_block
from obedience_guard.signals.refusal import read_refusal

# The provider has run these by the time it replies. Any other call is the application's to run or approve.
_RUN_BY_PROVIDER = frozenset(
    "web_search_call file_search_call code_interpreter_call image_generation_call mcp_call clock_call".split()
)
# Gemini and OpenRouter refuse a history in which a reply has lost these.
_SIGNED = ("extra_content", "reasoning_details")


def reply_in_error(error: BaseException) -> AIMessage | None:
    """The reply that `error` stands for, or None when the model gave none, as in a transport error."""
    if isinstance(error, IncompleteStreamError):  # the part that arrived counts only if it refuses
        begun = error.raw_message and message_chunk_to_message(error.raw_message)
        return begun if isinstance(begun, AIMessage) and read_refusal(begun).refused else None
    if is_policy_block(error):
        return _message("", ending="content_filter")
    for name in ("ai_message", "raw_message"):
        if isinstance(message := getattr(error, name, None), AIMessage):
            return message
    if reply := reply_in_body(getattr(error, "completion", None)):
        return reply
    with suppress(Exception):  # there may be no response, or a stream that is used up
        body = error.response.json()  # type: ignore[attr-defined]
        if not failure_in_body(body) and (reply := reply_in_body(body)):
            return reply
    # By name, so that a graph on another provider does not load the OpenAI client.
    classes = {kind.__name__ for kind in type(error).__mro__}
    if "ContentFilterFinishReasonError" in classes:
        return _message("", ending="content_filter")
    if "ModelRefusalError" in classes:
        return _message("", refusal=str(error))
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        whole = first["type"] == "json_invalid"
        return _message(first["input"] if whole else json.dumps(_rebuilt(error), default=str))
    if type(error) is ValueError and re.search(r" at line \d+ column \d+$", str(error)):
        return _message("")  # the client parses structured output as it streams, and drops what is not JSON
    return None


def _rebuilt(error: ValidationError) -> dict[str, Any]:
    """The part of a rejected object that its validation error quotes."""
    seen: dict[str, Any] = {}
    for item in error.errors():
        if item["type"] == "missing" and isinstance(item["input"], dict):
            seen |= item["input"]
        elif item["loc"]:
            seen[str(item["loc"][-1])] = item["input"]
    return seen


def reply_in_body(body: object) -> AIMessage | None:
    """The first reply in a Chat Completions or Responses API body."""
    data = body.model_dump(warnings=False) if isinstance(body, BaseModel) else body
    if not isinstance(data, dict):
        return None
    if data.get("choices"):
        choice = data["choices"][0]
        message = choice.get("message") or {}
        calls = message.get("tool_calls") or ()
        if not calls and (legacy := message.get("function_call")):
            calls = [{"id": None, "function": legacy}]
        reply = _message(message.get("content"), message.get("refusal"), choice.get("finish_reason"), calls)
        reply.additional_kwargs |= {key: message[key] for key in _SIGNED if message.get(key)}
        if signed := {call["id"]: call["extra_content"] for call in calls if call.get("extra_content")}:
            reply.additional_kwargs["extra_content_of_calls"] = signed
        return reply
    if data.get("object") != "response":
        return None
    items = data.get("output") or []
    parts = [part for item in items if item["type"] == "message" for part in item["content"]]
    reason = (data.get("incomplete_details") or {}).get("reason")
    return _message(
        "".join(part.get("text") or "" for part in parts),
        "".join(part.get("refusal") or "" for part in parts),
        "length" if reason == "max_output_tokens" else reason,
        [_as_chat_call(item) for item in items if _is_proposed(item)],
    )


def chat_messages(messages: Sequence[BaseMessage]) -> list[dict[str, Any]]:
    """Messages for a Chat Completions request, with the signatures that `reply_in_body` kept."""
    sent = []
    for message in messages:
        *before, last = convert_to_openai_messages([message])
        extra = message.additional_kwargs
        for call in last.get("tool_calls", ()):
            if signature := extra.get("extra_content_of_calls", {}).get(call["id"]):
                call["extra_content"] = signature
        sent += [*before, last | {key: extra[key] for key in _SIGNED if key in extra}]
    return sent


def _is_proposed(item: dict[str, Any]) -> bool:
    ran = item["type"] in _RUN_BY_PROVIDER or item.get("execution") == "server"
    return item["type"].endswith(("_call", "mcp_approval_request")) and not ran


def _as_chat_call(item: dict[str, Any]) -> dict[str, Any]:
    if item["type"] == "function_call":
        return {"id": item["call_id"], "function": item}
    (call,) = responses.read(item)[0].calls
    return {"id": call.id, "function": {"name": call.name, "arguments": json.dumps(call.args)}}


def _message(text: Any, refusal: str | None = None, ending: str | None = None, calls: Any = ()) -> AIMessage:
    message = AIMessage(
        text or "",
        additional_kwargs={"refusal": refusal} if refusal else {},
        response_metadata={"finish_reason": ending or "stop"},
    )
    for call in calls:
        if custom := call.get("custom"):  # its input is free text
            arguments = json.dumps({"input": custom["input"]})
            call = {"id": call["id"], "function": {"name": custom["name"], "arguments": arguments}}
        try:
            message.tool_calls.append(parse_tool_call(call))  # type: ignore[arg-type]
        except ValueError as error:
            message.invalid_tool_calls.append(make_invalid_tool_call(call, str(error)))
    return message
