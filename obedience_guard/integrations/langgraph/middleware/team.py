"""The middleware's part when its agent is one node of a larger graph: handing on the guard's state."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import ToolMessage, convert_to_messages
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command, Send

from obedience_guard.core.steps import Steps
from obedience_guard.integrations.langgraph.history.handoffs import (
    attach_state,
    attached_outcome,
    can_carry_state,
)
from obedience_guard.integrations.langgraph.internals import configurable
from obedience_guard.integrations.langgraph.state import RECORD
from obedience_guard.runtime.outcome import StoredOutcome
from obedience_guard.runtime.thread import GuardedThread


def in_team(thread: GuardedThread) -> bool:
    """Whether the agent runs inside a graph that does not hand it the guard's state."""
    return thread.parent is None and "|" in configurable().get("checkpoint_ns", "")


def hand_on_with_response(
    thread: GuardedThread, state: Any, result: Sequence[Any], outcome: StoredOutcome | None
) -> Steps[None]:
    """Attaches the guard's state to the model step's messages, if they end the agent's run.

    A run of one reply in words hides nothing from the next agent. It gets no attachment, unless it has an
    outcome or takes the place of one.
    """
    history, last = state["messages"], result[-1]
    only_words = len(result) == 1 and state.get(RECORD) is None
    if not getattr(last, "tool_calls", None) and (not only_words or outcome or attached_outcome(history)):
        yield from attach_state(thread, [*history, *result], last, outcome)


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
