"""The last check before a tool runs: these exact arguments must have been judged, and allowed."""

from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from contextvars import copy_context
from typing import Any, Self

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager
from langchain_core.messages import AIMessage, ToolCall, ToolMessage
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt.tool_node import ToolCallRequest

from obedience_guard.core.errors import InputError
from obedience_guard.integrations.langgraph import delegation
from obedience_guard.integrations.langgraph.latch import ToolLatch
from obedience_guard.integrations.langgraph.ledger import LEDGER, Ledger, Ruling, cursor_of, digest, ruling_on
from obedience_guard.integrations.langgraph.outcome import (
    NOT_RUN,
    OUTCOME,
    as_mapping,
    last_reply,
    notice,
    with_calls,
)
from obedience_guard.integrations.langgraph.warden import Warden

Write = Callable[[list[tuple[str, Any]]], object]
_UNDECIDED = {"defense": "guard", "reason": "The guard could not decide.", "evidence": "", "level": "error"}


class CallHeld(GraphBubbleUp):
    """Unwinds the wrappers inside the guard. Retry layers and error handlers let this kind through."""


class Execution(BaseCallbackHandler):
    """One tool call, from its check to its result.

    Middleware listed after the guard may still change the call. So when there is any, this object is also
    a callback on the tool's own start, where the arguments are final.
    """

    raise_error = True
    run_inline = True

    def __init__(self, warden: Warden, request: ToolCallRequest, ledger: Ledger, write: Write) -> None:
        self.warden, self.request, self.ledger, self.write = warden, request, ledger, write
        self.shadow, self.config = warden.mode == "log", request.runtime.config
        self.callbacks = self.config.get("callbacks")
        self.delegated = delegation.Delegation(
            warden.guard, ledger["state"], self.config, request.tool_call["id"]
        )
        self.latch = None if self.shadow else ToolLatch(request.tool_call)
        self.cleared = ""  # the digest of the call as it was last allowed
        self.answer: ToolMessage | None = None

    def run(self, handler: Callable[[ToolCallRequest], Any]) -> Any:
        result = None
        if self._admits(self.request.tool_call):
            with self._watching(handler), self.delegated, self.latch or nullcontext():
                result = handler(self.request)
        return self._finish(result)

    async def arun(self, handler: Callable[[ToolCallRequest], Awaitable[Any]]) -> Any:
        result, request = None, self.request
        if await self.warden.offload(self._admits, request.tool_call):
            with self._watching(handler), self.delegated, self.latch or nullcontext():
                result = await handler(request)
        return (
            await self.warden.offload(self._finish, result)
            if self.delegated.outcomes
            else self._finish(result)
        )

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, **kwargs: Any) -> None:
        call: ToolCall = {
            **self.request.tool_call,
            "name": serialized["name"],
            "args": kwargs.get("inputs") or {},
        }
        if not self.answer and digest(call) != self.cleared:
            context = copy_context()  # this check belongs to the agent, not to a subagent in the tool
            context.run(delegation.current.set, self.delegated.outer)
            context.run(self._admits, call)
        if self.answer:
            raise CallHeld("obedience-guard held a call that other middleware had changed")

    def _admits(self, call: ToolCall) -> bool:
        history = as_mapping(self.request.state).get("messages", [])
        index = last_reply(history)
        reply = history[index] if index >= 0 else AIMessage("")
        saved = ruling_on(self.ledger, call) if (reply.id or "") == self.ledger["reply"] else None
        ruling = saved or self._judge_changed(call, reply, history[: max(index, 0)])
        self.cleared = ruling["digest"]
        if ruling["findings"] and not self.shadow:
            self.write([(OUTCOME, self.warden.end("stopped", [(call, ruling)], self.ledger["reply"]))])
            last_word = self.request.tool is not None and self.request.tool.return_direct
            self.answer = notice(call, self.warden.message if last_word else NOT_RUN)
        return self.answer is None

    def _judge_changed(self, call: ToolCall, reply: AIMessage, earlier: list[Any]) -> Ruling:
        """Rules on a call that is not the one the model made, in that one's place in its batch."""
        calls = [call if made["id"] == call["id"] else made for made in reply.tool_calls]
        changed = with_calls(reply, calls if call in calls else [*calls, call])
        ledger = self.warden.judge(
            self.warden.open(self.ledger),
            [*earlier, changed],
            self.request.runtime.tools,
            only=call,
        )
        if reply.id in cursor_of(state := ledger["state"]):
            pending = [entry for entry in state["pending"] if entry["id"] == call["id"]]
            self.write([(LEDGER, {"notes": [{"pending": pending, "holds": state["holds"]}]})])
        return ruling_on(ledger, call) or Ruling(
            id=call["id"] or "", digest="", person="", findings=[_UNDECIDED]
        )

    def _watching(self, handler: Callable[..., Any]) -> Self:
        if getattr(handler, "__name__", "") != "execute":  # the tool node's own; any other name is a wrapper
            if not isinstance(self.callbacks, BaseCallbackManager):
                raise InputError("the guard cannot see past other middleware here: list GuardMiddleware last")
            watched = self.callbacks.copy()
            watched.handlers = [self, *watched.handlers]
            self.config["callbacks"] = watched  # this call's own config, which the tool is given
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> bool:
        """Keeps what subagents have learned, even if the tool then failed."""
        self.config["callbacks"] = self.callbacks
        if notes := list(self.delegated.children.values()):
            if len(notes) == len(self.ledger["rulings"]) == 1:  # no sibling, so nothing to read again
                notes = [{**notes[0], "messages": delegation.rest(notes[0])}]
            self.write([(LEDGER, {"notes": notes})])
        return isinstance(error, CallHeld)

    def _finish(self, result: Any) -> Any:
        for outcome in () if self.shadow else self.delegated.outcomes:  # a stopped subagent stops its parent
            self.write([(OUTCOME, self.warden.pass_on({**outcome, "batch": self.ledger["reply"]}))])
        result = self.answer or (self.latch and self.latch.result) or result
        if self.delegated.outer:
            delegation.report_result(result)
        return result
