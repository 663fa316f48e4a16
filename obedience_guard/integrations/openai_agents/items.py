"""Finds what is new among the SDK's input items, and puts a reply's items in the guard's order."""

from collections.abc import Collection, Sequence
from typing import Any

from obedience_guard.formats.common import fields_of

# The calls that the SDK carries out or answers, as opposed to those that the provider has run already.
_LOCAL_CALLS = frozenset(
    "function_call custom_tool_call shell_call local_shell_call apply_patch_call computer_call "
    "mcp_approval_request".split()
)


def after_last_reply(items: Sequence[Any], open_calls: Collection[str]) -> list[Any]:
    """The results and the user's messages that follow the model's last reply.

    If the reply's calls have no result here, a handoff's filter has rewritten the history. Nothing in it is
    new then, and an old order must not be read as a new one.
    """
    start = len(items)
    while start and not _from_model(items[start - 1]):
        start -= 1
    new = list(items[start:])
    return new if not open_calls or any(answered_call(item) in open_calls for item in new) else []


def answered_call(item: Any) -> str | None:
    """The id of the call that an item answers."""
    data = fields_of(item)
    answers = str(data.get("type")).endswith(("_output", "_response"))
    return data.get("call_id") or data.get("approval_request_id") if answers else None


def calls_last(output: Sequence[Any]) -> list[Any]:
    """A reply's items with the calls that have yet to run at the end, where the guard judges them."""
    done = {answered_call(item) for item in output} - {None}
    return sorted(output, key=lambda i: i.type in _LOCAL_CALLS and getattr(i, "call_id", None) not in done)


def _from_model(item: Any) -> bool:
    return fields_of(item).get("role") not in ("user", "system", "developer") and not answered_call(item)
