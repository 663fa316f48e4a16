"""The middleware's part when its agent is one node of a larger graph: handing on the guard's state."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from langchain.agents.middleware import ModelResponse
from langchain_core.messages import AIMessage, ToolMessage, convert_to_messages
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command, Send

from obedience_guard.core.steps import Steps
from obedience_guard.integrations.langgraph.history.handoffs import attach_state, can_carry_state
from obedience_guard.integrations.langgraph.history.messages import last_reply
from obedience_guard.integrations.langgraph.internals import configurable
from obedience_guard.runtime.outcome import StoredOutcome
from obedience_guard.runtime.thread import GuardedThread


def in_team(thread: GuardedThread) -> bool:
    """Whether the agent runs inside a graph that does not hand it the guard's state."""
    return thread.parent is None and "|" in configurable().get("checkpoint_ns", "")


def hand_on_with_response(
    thread: GuardedThread, history: Sequence[Any], response: ModelResponse[Any], outcome: StoredOutcome | None
) -> Steps[None]:
    """Attaches the guard's state to a response that ends the agent's run.

    A run in which the agent only spoke hides nothing from the next agent, and gets no attachment.
    """
    last = response.result[-1]
    if (outcome or _has_acted(history)) and not getattr(last, "tool_calls", None):
        results = response.result[last_reply(response.result[:-1]) + 1 :] if last is not history[-1] else []
        yield from attach_state(thread, [*history, *results], last, outcome)


def _has_acted(history: Sequence[Any]) -> bool:
    """Whether the agent, whose reply ends the history, has made a call in that reply or in its last one."""
    replies = islice((message for message in reversed(history) if isinstance(message, AIMessage)), 2)
    return any(reply.tool_calls for reply in replies)


def hand_on_with_result(
    thread: GuardedThread, request: ToolCallRequest, result: Any, outcome: StoredOutcome | None
) -> Steps[Any]:
    """The tool's result, with the guard's state attached if the agent's run ends on it."""
    history = request.state["messages"]
    if isinstance(result, ToolMessage) and request.tool is not None and request.tool.return_direct:
        yield from attach_state(thread, [*history, result], result, outcome)
    if not (isinstance(result, Command) and result.graph == Command.PARENT):
        return result

    def with_state(values: Any) -> Steps[Any]:
        given = values.get("messages") if isinstance(values, dict) else None
        messages = convert_to_messages(given) if isinstance(given, list) else []
        if (index := max((i for i, m in enumerate(messages) if can_carry_state(m)), default=-1)) < 0:
            return values
        messages[index] = carrier = messages[index].model_copy()
        results = [m for m in messages if getattr(m, "tool_call_id", None) == request.tool_call["id"]]
        yield from attach_state(thread, [*history, *results], carrier, outcome)
        return values | {"messages": messages}

    targets = []
    for target in result.goto if isinstance(result.goto, list | tuple) else [result.goto]:
        targets.append(
            Send(target.node, (yield from with_state(target.arg))) if isinstance(target, Send) else target
        )
    goto = targets if isinstance(result.goto, list | tuple) else targets[0]
    return replace(result, update=(yield from with_state(result.update)), goto=goto)
