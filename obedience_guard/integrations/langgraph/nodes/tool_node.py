"""A `ToolNode` that judges each call before it runs."""

from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.constants import END
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolNode
from langgraph.types import Command

from obedience_guard.core.errors import InputError
from obedience_guard.core.steps import Steps, arun_steps, run_steps, wait_on_either
from obedience_guard.guard.engine import Guard
from obedience_guard.integrations.langgraph.history.holding import decided_reply, notices, unreadable_notices
from obedience_guard.integrations.langgraph.history.messages import closing
from obedience_guard.integrations.langgraph.internals import not_streamed
from obedience_guard.integrations.langgraph.nodes.base import Reviewed, ReviewingNode, history_of
from obedience_guard.integrations.langgraph.nodes.parallel_calls import ParallelCalls
from obedience_guard.integrations.langgraph.state import OUTCOME, as_mapping
from obedience_guard.integrations.langgraph.tool_call import GuardedCall, Handler
from obedience_guard.runtime.audit import Sink
from obedience_guard.runtime.guard_runtime import GuardRuntime
from obedience_guard.runtime.hand_over import HandOver
from obedience_guard.runtime.outcome import is_closing, merge_outcomes
from obedience_guard.runtime.record import load_record, merge_records
from obedience_guard.runtime.thread import GuardedThread


@dataclass(slots=True)
class _RunningBatch:
    """What the calls of one batch share. `reply` has a person's edits, and `writes` collects the guard's."""

    thread: GuardedThread
    reply: AIMessage
    notices: dict[str, ToolMessage]
    parallel: ParallelCalls
    writes: list[tuple[str, Any]] = field(default_factory=list)

    def run(self, request: ToolCallRequest, handler: Handler) -> Steps[Any]:
        return self.parallel.run(request, self._call(request, handler))

    def _call(self, request: ToolCallRequest, handler: Handler) -> Steps[Any]:
        call = request.tool_call
        if answer := self.notices.get(call["id"] or ""):
            return answer.model_copy()
        if call not in (calls := self.reply.tool_calls):  # a person edited it
            request = request.override(
                tool_call=next(edited for edited in calls if edited["id"] == call["id"])
            )
        return (yield from GuardedCall(copy(self.thread), request, self.writes.extend).run(handler))


_running: ContextVar[_RunningBatch] = ContextVar("obedience_guard_batch")


def unless_stopped(node: str) -> Callable[[Any], str]:
    """Makes the conditional edge that leaves a `GuardedToolNode`.

    Args:
        node: Where the graph normally goes next.

    Returns:
        A router: on to `node`, or to `END` if the guard has just ended the run.
    """

    def route(state: Any) -> str:
        return END if is_closing(as_mapping(state)["messages"][-1]) else node

    return route


class GuardedToolNode(ReviewingNode):
    """A `ToolNode` that judges each call first. Leave it by `unless_stopped(...)`, not by a plain edge.

    Args:
        tools: The tools, as for `ToolNode`.
        guard: The guard. The policy `default` unless set.
        hand_over: Gets the `Outcome` of each stop, and of each question put to a person. It may be async.
        audit: One sink for each decision, such as `AuditLog`, or several.
        handle_tool_errors: As for `ToolNode`.

    Raises:
        InputError: An argument is of the wrong kind.

    Example:
        ```python
        builder.add_node("tools", GuardedToolNode(tools))
        builder.add_conditional_edges("model", tools_condition)
        builder.add_conditional_edges("tools", unless_stopped("model"))
        ```
    """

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
        self._runtime = GuardRuntime(guard, hand_over=hand_over, audit=audit, around_models=not_streamed)
        self._node = ToolNode(
            tools,
            wrap_tool_call=lambda request, handler: run_steps(_running.get().run(request, handler)),
            awrap_tool_call=lambda request, handler: arun_steps(_running.get().run(request, handler)),
            **({} if handle_tool_errors is None else {"handle_tool_errors": handle_tool_errors}),
        )
        self._tools = list(self._node.tools_by_name.values())

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        """Runs the allowed calls in the state `input`, and returns the update. The graph calls this."""
        return run_steps(self._run(input, config))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        """`invoke` for async graphs."""
        return await arun_steps(self._run(input, config))

    def _run(self, state: Any, config: RunnableConfig | None) -> Steps[Any]:
        history = history_of(state)
        if len(history) > 1 and is_closing(history[-2]) and isinstance(history[-1], AIMessage):
            raise InputError(
                "the graph went on after the guard stopped it: leave GuardedToolNode with "
                'add_conditional_edges("tools", unless_stopped("model")), not with a plain edge'
            )
        if (update := (yield from self._review(state, partial(self._run_calls, state, config)))) is None:
            raise InputError("GuardedToolNode found no AIMessage in the state's messages")
        return update

    def _run_calls(self, state: Any, config: RunnableConfig | None, reviewed: Reviewed) -> Steps[Any]:
        thread, batch = reviewed.thread, reviewed.batch
        reply = decided_reply(thread, reviewed.reply, batch)
        parallel = ParallelCalls([call["id"] for call in reply.tool_calls])
        yield from parallel.prepare()
        token = _running.set(running := _RunningBatch(thread, reply, notices(reply, batch), parallel))
        try:
            output = yield wait_on_either(self._node.invoke, self._node.ainvoke, state, config)
        finally:
            _running.reset(token)
        parallel.raise_first_question()
        for key, value in running.writes:
            if key == OUTCOME:
                batch.outcome = merge_outcomes(batch.outcome, value)
            elif thread.readable:
                thread.record = load_record(merge_records(thread.record, value))
        results = output["messages"] if isinstance(output, dict) else []
        if thread.parent and thread.record["notes"]:  # its parent must hear of this graph's own subagents too
            yield from thread.catch_up()
            thread.report([*history_of(state), *results])
        messages = [reply, *results]
        if batch.outcome:
            messages += [*unreadable_notices(reply), closing(self._runtime.closing_text(batch.outcome))]
        update = reviewed.update(state, messages)
        return update if isinstance(output, dict) else [*output, Command(update=update)]
