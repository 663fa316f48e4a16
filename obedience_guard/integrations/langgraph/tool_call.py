"""The last check before a tool runs: these exact arguments must have been judged, and allowed."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager
from langchain_core.messages import AIMessage, ToolCall, ToolMessage
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from obedience_guard.core.errors import InputError
from obedience_guard.core.steps import Steps, Wait, arun_steps, run_steps
from obedience_guard.core.verdict import NOT_RUN
from obedience_guard.formats.messages import Call
from obedience_guard.guard.assessment import call_digest
from obedience_guard.integrations.langgraph.history.messages import common_call, last_reply, notice
from obedience_guard.integrations.langgraph.internals import Write, runs_the_tool
from obedience_guard.integrations.langgraph.review.once import only_once
from obedience_guard.integrations.langgraph.state import OUTCOME, RECORD, as_mapping
from obedience_guard.retry.agent_calls import ToolRefusalMemory
from obedience_guard.retry.refusal_memory import keep_out_of_callback_log
from obedience_guard.runtime.batch import Batch, Held
from obedience_guard.runtime.delegation import Delegation, unread_by_child
from obedience_guard.runtime.memory.steps import remember_result
from obedience_guard.runtime.memory.thread_memory import ThreadMemory
from obedience_guard.runtime.outcome import StoredOutcome, merge_outcomes
from obedience_guard.runtime.record import Ruling, cursor_of, merge_records, ruling_on
from obedience_guard.runtime.thread import GuardedThread

Handler = Callable[[ToolCallRequest], Any]
_UNGUARDED = (
    "The tool %r ran an agent that has no guard, so that agent's calls were not judged. Give it a "
    "GuardMiddleware too. With deepagents, pass subagents=middleware.subagents()."
)


class CallHeld(GraphBubbleUp):
    """Unwinds the wrappers inside the guard. Retry layers and error handlers let this kind through."""


keep_out_of_callback_log(CallHeld)


class GuardedCall:
    """One tool call, from its check to its result.

    Args:
        thread: The thread as it stood when the batch was judged.
        request: The call.
        write: Writes the guard's keys. Other middleware expects a `ToolMessage` back, and may replace it.
    """

    def __init__(self, thread: GuardedThread, request: ToolCallRequest, write: Write) -> None:
        self._thread, self._request, self._write, self._record = thread, request, write, thread.record
        self._cleared = ""  # the digest of the call as it was last checked
        self._notice: ToolMessage | None = None
        self.outcome: StoredOutcome | None = None  # if this call, or a subagent in it, ends the run

    def run(self, handler: Handler) -> Steps[Any]:
        """The tool's result, or a notice if the call is held."""
        asked_in = next((r["asked_in"] for r in self._record["rulings"] if "asked_in" in r), None)
        return only_once("calls", asked_in, self._run(handler)) if asked_in else self._run(handler)

    def _run(self, handler: Handler) -> Steps[Any]:
        thread, request, result = self._thread, self._request, None
        yield from self._check(request.tool_call)
        if self._notice is None:
            config = request.runtime.config
            name = f"{config['configurable'].get('checkpoint_ns')}/{request.tool_call['id']}"
            delegated = Delegation(thread.runtime, self._record["state"], name)
            memory = ToolRefusalMemory(request.tool_call, enforce=not thread.runtime.shadow)
            callbacks = config.get("callbacks")
            try:
                with suppress(CallHeld), delegated, memory:
                    result = yield Wait(
                        lambda: self._call(handler), lambda: self._call(handler, awaited=True)
                    )
            except Exception:  # a subagent's interrupt, too
                yield from self._hear_from(delegated)
                raise
            finally:
                config["callbacks"] = callbacks
            yield from self._hear_from(delegated)
            if memory.saw_an_agent and not delegated.children:
                thread.runtime.warn_once(_UNGUARDED, request.tool_call["name"])
            result = memory.result or _without_guard_keys(result)
        if isinstance(result := self._notice or result, ToolMessage):
            thread.report_result(result)
        if thread.memory and self._notice is None:
            yield from self._remember(thread.memory, result)
        return result

    def check_final(self, name: str, args: dict[str, Any]) -> Steps[None]:
        """Checks the call as its tool starts, and raises `CallHeld` if it must not run."""
        call: ToolCall = {**self._request.tool_call, "name": name, "args": args}
        if not self._notice and call_digest(common_call(call)) != self._cleared:
            yield from self._check(call)
        if self._notice:
            raise CallHeld("obedience-guard held a call that other middleware had changed")

    def _call(self, handler: Handler, *, awaited: bool = False) -> Any:
        if not runs_the_tool(handler):  # middleware listed after the guard may still change the call
            config = self._request.runtime.config  # this call's own, which the tool is given
            if not isinstance(callbacks := config.get("callbacks"), BaseCallbackManager):
                raise InputError("the guard cannot see past other middleware here: list GuardMiddleware last")
            config["callbacks"] = watched = callbacks.copy()
            watched.handlers = [_ToolStart(self, awaited), *watched.handlers]
        return handler(self._request)

    def _check(self, made: ToolCall) -> Steps[None]:
        thread, call, tool = self._thread, common_call(made), self._request.tool
        history = as_mapping(self._request.state).get("messages", [])
        index = last_reply(history)
        reply = history[index] if index >= 0 else AIMessage("")
        ruling = ruling_on(self._record, call) if (reply.id or "") == self._record["reply"] else None
        ruling = ruling or (yield from self._judge_changed(call, reply, history[: max(index, 0)]))
        self._cleared = ruling["digest"]
        if ruling["findings"] and (ruling.get("on_hold") or thread.runtime.on_hold_for(call)) != "log":
            batch = Batch([call], stopped=[Held(0, call, ruling)])
            yield from thread.resolve(batch)
            self._end_on(batch.outcome)
            last_word = tool is not None and tool.return_direct
            self._notice = notice(call, thread.runtime.closing_text(batch.outcome) if last_word else NOT_RUN)

    def _judge_changed(self, call: Call, reply: AIMessage, earlier: list[Any]) -> Steps[Ruling]:
        """Rules on a call that is not the one the model made, in that one's place in its batch."""
        thread, calls = (
            self._thread,
            [call if made.id == call.id else made for made in map(common_call, reply.tool_calls)],
        )
        calls = calls if call in calls else [*calls, call]
        listed = [ToolCall(id=each.id, name=each.name, args=dict(each.args)) for each in calls]
        yield from thread.judge([*earlier, reply.model_copy(update={"tool_calls": listed})], calls, only=call)
        judged, thread.record = thread.record, self._record
        if reply.id in cursor_of(state := judged["state"]):
            pending = [entry for entry in state["pending"] if entry["id"] == call.id]
            self._write([(RECORD, {"notes": [{"pending": pending, "holds": state["holds"]}]})])
        return ruling_on(judged, call) or judged["rulings"][calls.index(call)]

    def _remember(self, memory: ThreadMemory, result: Any) -> Steps[None]:
        """Stores the tool's answer for other threads. A `Command` has it in its update."""
        thread, call = self._thread, common_call(self._request.tool_call)
        update = result.update if isinstance(result, Command) else {"messages": [result]}
        for message in update.get("messages", ()) if isinstance(update, dict) else ():
            if isinstance(message, ToolMessage) and message.tool_call_id == call.id:
                state, tools = self._record["state"], thread.tools.infos
                notes = yield from remember_result(thread.runtime, memory, state, call, message, tools)
                self._write([(RECORD, {"notes": notes})])
                thread.record = merge_records(thread.record, {"notes": notes})

    def _hear_from(self, delegated: Delegation) -> Steps[None]:
        """Keeps what subagents have learned, even if the tool then failed. Their stop stops this agent."""
        if notes := list(delegated.children.values()):
            if len(notes) == len(self._record["rulings"]) == 1:  # no sibling, so nothing to read again
                notes = [{**notes[0], "messages": unread_by_child(notes[0])}]
            self._write([(RECORD, {"notes": notes})])
            self._thread.record = merge_records(self._record, {"notes": notes})
        for outcome in delegated.outcomes if self._thread.runtime.modes != {"log"} else ():
            outcome = {**outcome, "batch": self._record["reply"]}
            yield from self._thread.pass_on(outcome, delegated.told)
            if outcome["status"] != "waiting":
                self._end_on(outcome)

    def _end_on(self, outcome: StoredOutcome | None) -> None:
        self.outcome = merge_outcomes(self.outcome, outcome)
        self._write([(OUTCOME, outcome)])


def _without_guard_keys(result: Any) -> Any:
    """A handoff, or `deepagents`, may copy a whole state into its update, over what the guard has written."""
    if isinstance(result, Command) and isinstance(update := result.update, dict):
        return replace(result, update={key: update[key] for key in update if key not in (RECORD, OUTCOME)})
    return result


class _ToolStart(BaseCallbackHandler):
    """A callback on the tool's own start, where its arguments are final."""

    raise_error = True
    run_inline = True

    def __init__(self, call: GuardedCall, awaited: bool) -> None:
        self._call, self._awaited = call, awaited

    @property
    def on_tool_start(self) -> Callable[..., Any]:
        """In an async run, an async tool starts on the event loop and a blocking one on a worker thread."""
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            return self._check
        return self._acheck if self._awaited else self._check

    def _check(self, serialized: dict[str, Any], input_str: str, **kwargs: Any) -> None:
        run_steps(self._call.check_final(serialized["name"], kwargs.get("inputs") or {}))

    async def _acheck(self, serialized: dict[str, Any], input_str: str, **kwargs: Any) -> None:
        await arun_steps(self._call.check_final(serialized["name"], kwargs.get("inputs") or {}))
