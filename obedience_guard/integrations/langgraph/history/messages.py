"""Reading and writing LangChain's messages around a batch of calls."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, ToolCall, ToolMessage

from obedience_guard.core.errors import InputError
from obedience_guard.core.verdict import NOT_RUN
from obedience_guard.formats.messages import Call, parse_message
from obedience_guard.runtime.outcome import closing_id


def common_call(call: ToolCall) -> Call:
    """A LangChain call as the runtime takes it."""
    return Call(call["id"] or "", call["name"], call["args"])


def calls_of(reply: AIMessage) -> list[Call]:
    """A reply's calls: first those that LangChain leaves to the application, then its `tool_calls`."""
    calls = [common_call(call) for call in reply.tool_calls]
    if isinstance(reply.content, list) or "tool_outputs" in reply.additional_kwargs:
        with suppress(InputError):  # the guard meets the same fault, and holds
            every = parse_message(reply).calls
            return [*every[: max(len(every) - len(calls), 0)], *calls]
    return calls


def notice(call: Call, text: str = NOT_RUN) -> ToolMessage:
    """Answers a call that did not run. The error status is what keeps it from advancing a ramp."""
    return ToolMessage(text, tool_call_id=call.id, name=call.name, status="error")


def closing(text: str) -> AIMessage:
    """The neutral last message of a stopped run."""
    return AIMessage(text, id=closing_id())


def last_reply(messages: Sequence[Any]) -> int:
    """The index of the latest `AIMessage`, or -1."""
    for index in range(len(messages) - 1, -1, -1):
        if isinstance(messages[index], AIMessage):
            return index
    return -1


def answered_ids(messages: Sequence[Any]) -> set[str]:
    """The ids of the calls that these messages answer."""
    return {message.tool_call_id for message in messages if isinstance(message, ToolMessage)}
