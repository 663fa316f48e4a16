"""Keeps the guard's state inside the SDK's `RunState`, so that it survives `to_string` and `from_string`.

`RunState` has no place for an extension's data, and the context is the application's. It does keep the
message of each rejected call, so the state is stored as the rejection of a call that no model ever made.
"""

import json
from typing import Any

from agents import Agent, RunContextWrapper, ToolApprovalItem

_NAME = "obedience_guard_state"
_CALL = {"type": "custom_tool_call", "name": _NAME, "call_id": _NAME, "input": ""}


def store(context: RunContextWrapper[Any], agent: Agent[Any], saved: dict[str, Any] | None) -> None:
    """Replaces the stored state, unless there is none to store."""
    if saved:
        context.reject_tool(ToolApprovalItem(agent, _CALL), rejection_message=json.dumps(saved))


def stored(context: RunContextWrapper[Any]) -> Any:
    """The stored state, or `None`."""
    text = context.get_rejection_message(_NAME, _NAME)
    try:
        return text and json.loads(text)
    except ValueError:
        return text  # The guard cannot read this, so it holds calls as errors.
