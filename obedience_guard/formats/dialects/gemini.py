"""Gemini's contents, with keys as its Python SDK spells them or as its REST API does."""

from collections.abc import Iterator

from obedience_guard.formats.common import (
    Fields,
    Message,
    Part,
    assemble,
    fields_of,
    list_at,
    make_call,
    make_result,
    role_of,
    snake_case,
    string_at,
)
from obedience_guard.formats.content import refuse_unread_call, result_text
from obedience_guard.formats.endings import note_ending


def read(data: Fields) -> list[Message]:
    """Reads a content, or a response's candidate with the content inside it."""
    data = snake_case(data)
    content = data if "parts" in data else fields_of(data.get("content"))
    role = role_of(content) if content.get("role") else "assistant" if "finish_reason" in data else "user"
    messages = assemble(role, _parts(content), data)
    note_ending(messages[-1], data.get("finish_reason"))
    return messages


def _parts(content: Fields) -> Iterator[Part]:
    for raw in list_at(content, "parts"):
        part = {"text": raw} if isinstance(raw, str) else snake_case(fields_of(raw))
        if call := snake_case(fields_of(part.get("function_call") or part.get("tool_call"))):
            name = call.get("name") or call.get("tool_name") or call.get("tool_type")
            yield make_call(call.get("id"), name, call.get("args"))
        elif answer := fields_of(part.get("function_response") or part.get("tool_response")):
            yield _result(answer)
        elif code := fields_of(part.get("executable_code")):
            yield make_call(code.get("id"), "code_execution", {"code": code.get("code")})
        elif ran := fields_of(part.get("code_execution_result")):
            yield make_result(ran.get("id"), string_at(ran, "output"), ran.get("outcome") == "OUTCOME_FAILED")
        else:
            refuse_unread_call(part)
            if (text := string_at(part, "text")) and not part.get("thought"):
                yield text


def _result(answer: Fields) -> Message:
    """A response must be an object, so a tool's text or error comes wrapped in one key."""
    response = answer.get("response")
    keys = list(fields_of(response))
    if keys in (["result"], ["output"], ["error"]):
        response = fields_of(response)[keys[0]]
    return make_result(answer.get("id"), result_text(response), keys == ["error"], string_at(answer, "name"))
