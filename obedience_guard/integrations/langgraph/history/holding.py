"""The messages that take a reply's place once some of its calls are held or edited."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from obedience_guard.formats.messages import Call
from obedience_guard.integrations.langgraph.history.messages import calls_of, closing, notice
from obedience_guard.integrations.langgraph.history.rewriting import moved_calls, with_edits, without_calls
from obedience_guard.runtime.batch import Batch
from obedience_guard.runtime.record import cursor_of
from obedience_guard.runtime.thread import GuardedThread

_UNREADABLE = "This call was not run: its arguments could not be read."


def decided_reply(thread: GuardedThread, reply: AIMessage, batch: Batch) -> AIMessage:
    """The reply with a person's edits, and without those held calls that no `ToolMessage` can answer.

    Those are the calls that the application runs after the graph, such as an `mcp_approval_request`. If
    nothing changes, this is the same object.
    """
    made = calls_of(reply)
    if edits := {call.id: call for call, was in zip(batch.calls, made, strict=True) if call != was}:
        reply = with_edits(reply, edits)
    if unlisted := {made[index].id for index in batch.notices if index < len(made) - len(reply.tool_calls)}:
        reply = without_calls(reply, unlisted, if_empty=thread.runtime.closing_text(batch.outcome))
    return reply


def notices(reply: AIMessage, batch: Batch) -> dict[str, ToolMessage]:
    """By call id, the answers to those of the reply's `tool_calls` that must not run."""
    listed = {call["id"] or "" for call in reply.tool_calls}
    held = ((batch.calls[index], text) for index, text in batch.notices.items())
    return {call.id: notice(call, text) for call, text in held if call.id in listed}


def unreadable_notices(reply: AIMessage) -> list[ToolMessage]:
    """The answers to calls whose arguments did not parse, which providers want answered too."""
    calls = (Call(call["id"], call["name"] or "", {}) for call in reply.invalid_tool_calls if call["id"])
    return [notice(call, _UNREADABLE) for call in calls]


def after_holds(
    thread: GuardedThread, reply: AIMessage, batch: Batch, answers: Sequence[BaseMessage] = (), *, split: bool
) -> list[BaseMessage]:
    """The decided reply and its notices, and the closing message if no call is left to run.

    Args:
        thread: The thread that resolved the batch.
        reply: As the model made it.
        batch: Its calls, resolved, with an outcome.
        answers: The results that the reply has already. Structured output among them is withdrawn.
        split: Give the calls that are left a reply of their own. A bare `ToolNode` runs every call of the
            last reply, and `HumanInTheLoopMiddleware` asks about every one, answered or not.
    """
    reply = decided_reply(thread, reply, batch)
    results = notices(reply, batch) | {answer.tool_call_id: answer for answer in unreadable_notices(reply)}
    for answer in answers:
        if isinstance(answer, ToolMessage):
            if answer.tool_call_id in results or answer.status != "error":
                withdrawn = notice(Call(answer.tool_call_id, answer.name or "", {}))
                answer = withdrawn.model_copy(update={"id": answer.id})
            results[answer.tool_call_id] = answer
    text = thread.runtime.closing_text(batch.outcome)
    if not (left := [call for call in reply.tool_calls if (call["id"] or "") not in results]):
        return [reply, *results.values(), closing(text)]
    if not split:
        return [reply, *results.values()]
    rest = moved_calls(reply, left)
    _follow(thread, batch, rest, set(results) - {held.call.id for held in batch.held})
    return [without_calls(reply, {call["id"] or "" for call in left}, if_empty=text), *results.values(), rest]


def _follow(thread: GuardedThread, batch: Batch, rest: AIMessage, answered: set[str]) -> None:
    """Moves the rulings to the new reply. Results before it are not read, so their calls are forgotten."""
    record, moved = thread.record, rest.id or ""
    if record["reply"] in (cursor := cursor_of(state := record["state"])):
        pending = [call for call in state["pending"] if call["id"] not in answered]
        state = {**state, "cursor": [*cursor, moved], "pending": pending}
    thread.record = {**record, "state": state, "reply": moved}
    if batch.outcome:
        batch.outcome["batch"] = moved
