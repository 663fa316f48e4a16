"""The items of OpenAI's Responses API and Agents SDK, apart from messages, which read as chat."""

from typing import Any

from obedience_guard.formats.common import Fields, Message, make_call, make_result, string_at
from obedience_guard.formats.content import result_text
from obedience_guard.formats.endings import note_ending

# Items in which nobody speaks or acts.
_BOOKKEEPING = frozenset(
    "reasoning reasoning_deadline item_reference compaction compaction_trigger configuration_update "
    "additional_tools current_time_reminder mcp_list_tools".split()
)
_CALLS = ("_call", "mcp_approval_request", "program")
_RESULTS = ("_call_output", "_search_output", "program_output", "mcp_approval_response")
_ARGUMENTS = ("arguments", "args", "input", "action", "actions", "operation", "queries", "code")


def is_item(data: Fields) -> bool:
    """Whether this is a call of any kind, its result, or an item that says nothing."""
    kind = string_at(data, "type")
    return kind in _BOOKKEEPING or kind.endswith(_CALLS + _RESULTS)


def read(item: Fields) -> list[Message]:
    """Reads an item. A call that the provider ran comes with its result."""
    kind = item["type"]
    if kind in _BOOKKEEPING or item.get("approve"):
        return []
    own_id = string_at(item, "id") or None
    call_id = item.get("approval_request_id") or item.get("call_id") or own_id
    failed = item.get("status") == "failed" or item.get("error") or kind == "mcp_approval_response"
    output = item.get("output")
    if output is None and (failed or kind == "program_output"):
        output = item.get("result") or item.get("error") or item.get("reason")
    result = make_result(call_id, result_text(output), failed)
    result.id = own_id
    if kind.endswith(_RESULTS):
        return [result]
    name = item.get("name") or (None if kind == "function_call" else kind.removesuffix("_call"))
    call = make_call(call_id, name, _plain(next((item[key] for key in _ARGUMENTS if item.get(key)), None)))
    reply = Message("assistant", "", own_id, (call,), continues=True)
    reply.repeats = bool(item.get("approval_request_id"))
    note_ending(reply, item.get("finish_reason"), None if failed else item.get("status"))
    return [reply, result] if failed or output is not None else [reply]


def _plain(args: Any) -> Any:
    """The SDK gives a shell command, a patch or a computer's actions as objects."""
    if isinstance(args, list):
        return [getattr(each, "__dict__", each) for each in args]
    return getattr(args, "__dict__", args)
