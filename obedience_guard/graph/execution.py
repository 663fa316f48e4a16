"""The last check before a tool runs: these exact arguments must have been judged, and allowed."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager
from langchain_core.messages import AIMessage, ToolCall, ToolMessage
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt.tool_node import ToolCallRequest

from obedience_guard.core.errors import InputError
from obedience_guard.graph import delegation, latch
from obedience_guard.graph.ledger import LEDGER, Ledger, Ruling, cursor_of, digest, ruling_on
from obedience_guard.graph.outcome import NOT_RUN, OUTCOME, as_mapping, last_reply, notice, with_calls
from obedience_guard.graph.warden import Warden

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
        self.shadow, self.cleared = warden.mode == "log", request.tool_call
        self.answer: ToolMessage | None = None

    def run(self, handler: Callable[[ToolCallRequest], Any]) -> Any:
        result = None
        if self._admits(self.cleared):
            with self._watching(handler) as delegated:
                result = handler(self.request) if self.shadow else latch.call_tool(self.request, handler)
            self._take_outcomes(delegated)
        delegation.report_result(self.answer or result)
        return self.answer or result

    async def arun(self, handler: Callable[[ToolCallRequest], Awaitable[Any]]) -> Any:
        result = None
        if await self.warden.offload(self._admits, self.cleared):
            with self._watching(handler) as delegated:
                result = await (
                    handler(self.request) if self.shadow else latch.acall_tool(self.request, handler)
                )
            if delegated.outcomes:
                await self.warden.offload(self._take_outcomes, delegated)
        delegation.report_result(self.answer or result)
        return self.answer or result

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, **kwargs: Any) -> None:
        call: ToolCall = {**self.cleared, "name": serialized["name"], "args": kwargs.get("inputs") or {}}
        if self.answer or (digest(call) != digest(self.cleared) and not self._admits(call)):
            raise CallHeld("obedience-guard held a call that other middleware had changed")

    def _admits(self, call: ToolCall) -> bool:
        history = as_mapping(self.request.state).get("messages", [])
        index = last_reply(history)
        reply = history[index] if index >= 0 else AIMessage("")
        saved = ruling_on(self.ledger, call) if (reply.id or "") == self.ledger["reply"] else None
        ruling = saved or self._judge_changed(call, reply, history[: max(index, 0)])
        if ruling["findings"] and not self.shadow:
            self.write([(OUTCOME, self.warden.end("stopped", [(call, ruling)], reply.id))])
            last_word = self.request.tool is not None and self.request.tool.return_direct
            self.answer = notice(call, self.warden.message if last_word else NOT_RUN)
        else:
            self.cleared = call
        return self.answer is None

    def _judge_changed(self, call: ToolCall, reply: AIMessage, earlier: list[Any]) -> Ruling:
        """Rules on a call that is not the one the model made, in that one's place in its batch."""
        calls = [call if made["id"] == call["id"] else made for made in reply.tool_calls]
        changed = with_calls(reply, calls if call in calls else [*calls, call])
        ledger = self.warden.judge(
            self.warden.open(self.ledger if self.ledger["ledger"] else "unreadable"),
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

    @contextmanager
    def _watching(self, handler: Callable[..., Any]) -> Iterator[delegation.Delegation]:
        config = self.request.runtime.config
        callbacks = config.get("callbacks")
        if getattr(handler, "__name__", "") != "execute":  # the tool node's own; any other name is a wrapper
            if not isinstance(callbacks, BaseCallbackManager):
                raise InputError("the guard cannot see past other middleware here: list GuardMiddleware last")
            config["callbacks"] = watched = (
                callbacks.copy()
            )  # this call's own config, which the tool is given
            watched.handlers = [self, *watched.handlers]
        with delegation.delegating(self.warden.guard, self.ledger["state"], self.cleared["id"]) as delegated:
            try:
                yield delegated
            except CallHeld:
                pass
            finally:
                config["callbacks"] = callbacks
                if notes := list(delegated.children.values()):
                    if len(notes) == len(self.ledger["rulings"]) == 1:  # no sibling, so nothing to read again
                        notes = [{**notes[0], "messages": delegation.rest(notes[0])}]
                    self.write([(LEDGER, {"notes": notes})])

    def _take_outcomes(self, delegated: delegation.Delegation) -> None:
        """A subagent that was stopped stops its parent."""
        for outcome in delegated.outcomes if not self.shadow else ():
            self.write([(OUTCOME, self.warden.pass_on({**outcome, "batch": self.ledger["reply"]}))])
