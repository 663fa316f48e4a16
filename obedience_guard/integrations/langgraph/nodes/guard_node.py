"""A node that stands between the model and whatever runs its calls."""

from collections.abc import Iterable, Sequence
from typing import Any

from langchain_core.messages import RemoveMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool

from obedience_guard.core.steps import Steps, arun_steps, run_steps
from obedience_guard.guard.engine import Guard
from obedience_guard.integrations.langgraph.history.holding import after_holds, decided_reply
from obedience_guard.integrations.langgraph.history.messages import closing
from obedience_guard.integrations.langgraph.internals import not_streamed
from obedience_guard.integrations.langgraph.nodes.base import Reviewed, ReviewingNode, history_of
from obedience_guard.integrations.langgraph.state import OUTCOME, as_mapping
from obedience_guard.runtime.audit import Sink
from obedience_guard.runtime.guard_runtime import GuardRuntime
from obedience_guard.runtime.hand_over import HandOver


class GuardNode(ReviewingNode):
    """Goes between the model's node and whatever runs its calls. Route on with `tools_condition`.

    Afterwards the last message has only calls that may run, so any executor is safe behind it. It does not
    see what that executor does, nor inside subagents: `GuardedToolNode` does.

    Args:
        guard: The guard. The policy `default` unless set.
        tools: The executor's tools. With them it reads their descriptions, and judges arguments as they
            will receive them.
        hand_over: Gets the `Outcome` of each stop, and of each question put to a person. It may be async.
        audit: One sink for each decision, such as `AuditLog`, or several.

    Raises:
        InputError: An argument is of the wrong kind.

    Example:
        ```python
        builder.add_node("guard", GuardNode(tools=tools))
        builder.add_edge("model", "guard")
        builder.add_conditional_edges("guard", tools_condition)
        ```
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
        self._runtime = GuardRuntime(guard, hand_over=hand_over, audit=audit, around_models=not_streamed)
        self._tools = tools

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        """Judges the latest reply in the state `input`, and returns the update. The graph calls this."""
        return run_steps(self._run(input))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        """`invoke` for async graphs."""
        return await arun_steps(self._run(input))

    def _run(self, state: Any) -> Steps[dict[str, Any]]:
        history, outcome = history_of(state), as_mapping(state).get(OUTCOME)
        if outcome and len(history) > 1 and isinstance(history[-2], ToolMessage) and history[-1].id:
            # The allowed part of a held batch has run, and the model has answered it. The run ends here.
            return {"messages": [RemoveMessage(history[-1].id), closing(self._runtime.closing_text(outcome))]}
        reviewed: Reviewed | None = yield from self._review(state)
        if reviewed is None:
            return {}
        thread, reply, batch = reviewed.thread, reviewed.reply, reviewed.batch
        messages = (
            after_holds(thread, reply, batch, split=True)
            if batch.outcome
            else [decided_reply(thread, reply, batch)]
        )
        return reviewed.update(state, messages)
