"""Finds the model's reply in what an OpenAI client or LangChain returned or raised."""

import json
import re
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.output_parsers.openai_tools import make_invalid_tool_call, parse_tool_call
from pydantic import BaseModel, ValidationError

_FILTER_CODES = ("content_filter", "content_policy_violation")


def reply_in_error(error: BaseException) -> AIMessage | None:
    """The reply that `error` stands for, or None when the model gave none, as in a transport error."""
    for name in ("ai_message", "raw_message"):
        if isinstance(message := getattr(error, name, None), AIMessage):
            return message
    if reply := reply_in_body(getattr(error, "completion", None)):
        return reply
    with suppress(Exception):  # there may be no response, or a stream that is used up
        if reply := reply_in_body(error.response.json()):  # type: ignore[attr-defined]
            return reply
    # By name, so that a graph on another provider does not load the OpenAI client.
    classes = {kind.__name__ for kind in type(error).__mro__}
    if "ContentFilterFinishReasonError" in classes or getattr(error, "code", None) in _FILTER_CODES:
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
        calls = [call for call in message.get("tool_calls") or () if call.get("function")]
        return _message(message.get("content"), message.get("refusal"), choice.get("finish_reason"), calls)
    if data.get("object") != "response":
        return None
    items = data.get("output") or []
    parts = [part for item in items if item["type"] == "message" for part in item["content"]]
    reason = (data.get("incomplete_details") or {}).get("reason")
    return _message(
        "".join(part.get("text") or "" for part in parts),
        "".join(part.get("refusal") or "" for part in parts),
        "length" if reason == "max_output_tokens" else reason,
        [{"id": item["call_id"], "function": item} for item in items if item["type"] == "function_call"],
    )


def _message(text: Any, refusal: str | None = None, ending: str | None = None, calls: Any = ()) -> AIMessage:
    message = AIMessage(
        text or "",
        additional_kwargs={"refusal": refusal} if refusal else {},
        response_metadata={"finish_reason": ending or "stop"},
    )
    for call in calls:
        try:
            message.tool_calls.append(parse_tool_call(call))  # type: ignore[arg-type]
        except ValueError as error:
            message.invalid_tool_calls.append(make_invalid_tool_call(call, str(error)))
    return message
