"""Reading and writing LangChain's messages around a batch of calls."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, ToolCall, ToolMessage

from obedience_guard.formats.messages import Call
from obedience_guard.runtime.batch import Batch
from obedience_guard.runtime.outcome import NOT_RUN, closing_id


def common_call(call: ToolCall) -> Call:
    """A LangChain call as the runtime takes it."""
    return Call(call["id"] or "", call["name"], call["args"])


def calls_of(reply: AIMessage) -> list[Call]:
    """A reply's calls as the runtime takes them."""
    return [common_call(call) for call in reply.tool_calls]


def notice(call: Call, text: str = NOT_RUN) -> ToolMessage:
    """Answers a call that did not run. The error status is what keeps it from advancing a ramp."""
    return ToolMessage(text, tool_call_id=call.id, name=call.name, status="error")


def notices(batch: Batch) -> list[ToolMessage]:
    """The answers to those calls of a batch that must not run."""
    return [notice(batch.calls[index], text) for index, text in batch.notices.items()]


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


def with_edits(reply: AIMessage, batch: Batch) -> AIMessage:
    """The reply with a person's edits, or the same object if there are none."""
    calls: list[ToolCall] = [
        {**made, "args": dict(call.args)} for made, call in zip(reply.tool_calls, batch.calls, strict=True)
    ]
    return reply if calls == reply.tool_calls else with_calls(reply, calls)


def with_calls(reply: AIMessage, calls: Sequence[ToolCall]) -> AIMessage:
    """The same reply with these calls, without the provider's own copies of those that were dropped."""
    dropped = {call["id"] for call in reply.tool_calls} - {call["id"] for call in calls}
    content = reply.content
    if dropped and isinstance(content, list):
        content = [b for b in content if isinstance(b, str) or b.get("call_id", b.get("id")) not in dropped]
    extra = {key: value for key, value in reply.additional_kwargs.items() if key != "tool_calls"}
    return reply.model_copy(
        update={"tool_calls": list(calls), "content": content, "additional_kwargs": extra}
    )
