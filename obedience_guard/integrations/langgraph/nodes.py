"""The guard for hand-built `StateGraph`s."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage, RemoveMessage, ToolMessage, convert_to_messages
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.constants import END
from langgraph.func import task
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolNode
from langgraph.types import Command

from obedience_guard.core.errors import InputError
from obedience_guard.guard.engine import Guard
from obedience_guard.integrations.langgraph import delegation
from obedience_guard.integrations.langgraph.audit import Sink
from obedience_guard.integrations.langgraph.execution import Execution
from obedience_guard.integrations.langgraph.ledger import LEDGER, Ledger, cursor_of, load, merge_ledgers, save
from obedience_guard.integrations.langgraph.outcome import (
    OUTCOME,
    as_mapping,
    closing,
    is_closing,
    last_reply,
    merge_outcomes,
    notice,
    with_calls,
)
from obedience_guard.integrations.langgraph.threads import ThreadControls
from obedience_guard.integrations.langgraph.warden import HandOver, Review, Warden


def unless_stopped(node: str) -> Callable[[Any], str]:
    """A conditional edge: on to `node`, or to `END` if the guard has just ended the run."""

    def route(state: Any) -> str:
        return END if is_closing(as_mapping(state)["messages"][-1]) else node

    return route


class _Node(Runnable[Any, Any], ThreadControls):
    _tools: Sequence[BaseTool]

    def _review(self, state: Any) -> Review | None:
        """Judges the latest reply and applies the policy. `None` if there is no reply yet."""
        warden, values = self._warden, as_mapping(state)
        history = _history(state)
        if (index := last_reply(history)) < 0:
            return None
        history, reply = history[: index + 1], history[index]

        def obedience_guard() -> Ledger:
            return warden.judge(opened, history, self._tools)

        # Without ids there is no telling what was read before, so all is read afresh.
        opened = warden.open(values.get(LEDGER) if reply.id else None)
        # Resuming runs a node again. A task's result is saved, so the question cannot change or vanish.
        asks = warden.mode == "ask" and bool(reply.tool_calls)
        ledger = task(obedience_guard)().result() if asks else obedience_guard()
        held = warden.held(ledger, reply.tool_calls)
        review = (
            warden.ask(ledger, reply, held, self._tools)
            if asks and held
            else warden.stop(ledger, reply, held)
        )
        delegation.report(review.ledger, history)
        return review


class GuardNode(_Node):
    """Goes between the model's node and whatever runs its calls. Route on with `tools_condition`.

    Afterwards the last message has only calls that may run, so any executor is safe behind it. It does not
    see what that executor does, nor inside subagents: `GuardedToolNode` does. Given `tools`, it judges
    arguments as those tools will receive them.
    """

    name = "guard"

    def __init__(
        self,
        guard: Guard | None = None,
        *,
        tools: Sequence[BaseTool] = (),
        hand_over: HandOver | None = None,
        audit: Sink | Iterable[Sink] = (),
    ) -> None:
        self._warden, self._tools = Warden(guard, hand_over, audit), tools

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        history, stale = _history(input), as_mapping(input).get(OUTCOME)
        if stale and len(history) > 1 and isinstance(history[-2], ToolMessage) and history[-1].id:
            # The allowed part of a held batch has run, and the model has answered it. The run ends here.
            return {"messages": [RemoveMessage(history[-1].id), closing(self._warden.message)]}
        if (review := self._review(input)) is None:
            return {}
        messages: list[BaseMessage] = [] if review.reply is history[last_reply(history)] else [review.reply]
        if review.notices:
            answered = {message.tool_call_id for message in review.notices}
            calls = review.reply.tool_calls
            if allowed := [call for call in calls if (call["id"] or "") not in answered]:
                # A bare ToolNode runs even answered calls, so those that may run get a message of their own.
                rest = AIMessage("", tool_calls=allowed, id=str(uuid4()))
                messages = [
                    with_calls(review.reply, [c for c in calls if c not in allowed]),
                    *review.notices,
                    rest,
                ]
                if review.reply.id in (cursor := cursor_of(review.ledger["state"])):
                    review.ledger["state"] = {**review.ledger["state"], "cursor": [*cursor, rest.id]}
            else:
                messages += [*review.notices, closing(self._warden.message)]
        return _finish({"messages": messages} if messages else {}, review, stale)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return await self._warden.offload(self.invoke, input)


_batch: ContextVar[tuple[Review, list[tuple[str, Any]]]] = ContextVar("obedience_guard_batch")


class GuardedToolNode(_Node):
    """A `ToolNode` that judges each call first. Leave it by `unless_stopped(...)`, not by a plain edge."""

    name = "tools"

    def __init__(
        self,
        tools: Sequence[BaseTool | Callable[..., Any]],
        guard: Guard | None = None,
        *,
        hand_over: HandOver | None = None,
        audit: Sink | Iterable[Sink] = (),
        handle_tool_errors: Any = None,
    ) -> None:
        self._warden = Warden(guard, hand_over, audit)
        options = {} if handle_tool_errors is None else {"handle_tool_errors": handle_tool_errors}
        self._node = ToolNode(tools, wrap_tool_call=self._run, awrap_tool_call=self._arun, **options)
        self._tools = list(self._node.tools_by_name.values())

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        with self._running(self._admit(input)) as finish:
            return finish(input, self._node.invoke(input, config))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        with self._running(await self._warden.offload(self._admit, input)) as finish:
            return finish(input, await self._node.ainvoke(input, config))

    def _admit(self, state: Any) -> Review:
        history = _history(state)
        if len(history) > 1 and is_closing(history[-2]) and isinstance(history[-1], AIMessage):
            raise InputError(
                "the graph went on after the guard stopped it: leave GuardedToolNode with "
                'add_conditional_edges("tools", unless_stopped("model")), not with a plain edge'
            )
        if (review := self._review(state)) is None:
            raise InputError("GuardedToolNode found no AIMessage in the state's messages")
        return review

    @contextmanager
    def _running(self, review: Review) -> Iterator[Callable[[Any, Any], Any]]:
        writes: list[tuple[str, Any]] = []

        def finish(state: Any, output: Any) -> Any:
            for key, value in writes:
                if key == OUTCOME:
                    review.outcome = merge_outcomes(review.outcome, value)
                elif review.ledger["ledger"]:
                    review.ledger = load(merge_ledgers(review.ledger, value))
            history = _history(state)
            messages = [] if review.reply is history[last_reply(history)] else [review.reply]
            messages += output["messages"] if isinstance(output, dict) else []
            if review.ledger["notes"]:  # from this graph's own subagents, which its parent must hear of too
                delegation.report(self._warden.open(review.ledger), [*history, *messages])
            messages += [closing(self._warden.message)] if review.outcome else []
            update = _finish({"messages": messages}, review, as_mapping(state).get(OUTCOME))
            return update if isinstance(output, dict) else [*output, Command(update=update)]

        token = _batch.set((review, writes))
        try:
            yield finish
        finally:
            _batch.reset(token)

    def _begin(self, request: ToolCallRequest) -> Execution | ToolMessage:
        (review, writes), call = _batch.get(), request.tool_call
        if answer := next((m for m in review.notices if m.tool_call_id == (call["id"] or "")), None):
            return notice(call, answer.text)
        if call not in review.reply.tool_calls:  # a person edited it
            call = next(edited for edited in review.reply.tool_calls if edited["id"] == call["id"])
            request = request.override(tool_call=call, tool=self._node.tools_by_name.get(call["name"]))  # type: ignore[arg-type]
        return Execution(self._warden, request, review.ledger, writes.extend)

    def _run(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        begun = self._begin(request)
        return begun if isinstance(begun, ToolMessage) else begun.run(handler)

    async def _arun(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        begun = self._begin(request)
        return begun if isinstance(begun, ToolMessage) else await begun.arun(handler)


def _history(state: Any) -> list[Any]:
    messages = None if isinstance(state, list) else as_mapping(state).get("messages")
    if not isinstance(messages, list):
        raise InputError("the guard's nodes need the graph's whole state, with a list under 'messages'")
    return (
        messages if not messages or isinstance(messages[-1], BaseMessage) else convert_to_messages(messages)
    )


def _finish(update: dict[str, Any], review: Review, stale: Any) -> Any:
    update |= save(review.ledger)
    if review.outcome or stale:
        update[OUTCOME] = review.outcome
    return update
