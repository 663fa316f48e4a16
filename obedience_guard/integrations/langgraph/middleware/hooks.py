"""`GuardMiddleware`: the hooks that `create_agent` calls."""

from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from functools import partial
from inspect import signature
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelResponse
from langchain_core.runnables import Runnable
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import TracePolicy, omit_payload

from obedience_guard.core.errors import InputError
from obedience_guard.core.steps import Steps, arun_steps, run_steps
from obedience_guard.guard.engine import Guard
from obedience_guard.integrations.langgraph.internals import not_streamed, task_writer
from obedience_guard.integrations.langgraph.interventions import Intervention
from obedience_guard.integrations.langgraph.middleware.deep_agents import guarded_specs
from obedience_guard.integrations.langgraph.middleware.model_step import ModelStep, Request, Response
from obedience_guard.integrations.langgraph.middleware.review_step import review_waiting_calls
from obedience_guard.integrations.langgraph.middleware.subgraph import agent_as_node
from obedience_guard.integrations.langgraph.middleware.team import hand_on_with_result, in_team
from obedience_guard.integrations.langgraph.state import OUTCOME, RECORD, GuardKeys, open_thread
from obedience_guard.integrations.langgraph.threads import ThreadControls
from obedience_guard.integrations.langgraph.tool_call import GuardedCall
from obedience_guard.runtime.audit import Sink
from obedience_guard.runtime.guard_runtime import GuardRuntime
from obedience_guard.runtime.hand_over import HandOver
from obedience_guard.runtime.outcome import merge_outcomes


class GuardMiddleware(AgentMiddleware[Any, Any, Any], ThreadControls):
    """Holds the calls that its guard does not allow, and keeps retry layers from resampling a refusal.

    It may stand anywhere in the middleware list. It judges each reply as the model returns it, and checks
    each call against that ruling as it runs. It sees inside a subagent only if that one is guarded too.

    Args:
        guard: The guard. The policy `default` unless set.
        hand_over: Gets the `Outcome` of each stop, and of each question put to a person. It may be async.
        audit: One sink for each decision, such as `AuditLog`, or several.
        interventions: Functions that change the messages which the model is sent.
        reasks: How many times the model is asked again after a formatting slip.

    Raises:
        InputError: An argument is of the wrong kind.

    Example:
        ```python
        agent = create_agent(model, tools, middleware=[GuardMiddleware()])
        outcome = read_outcome(agent.invoke({"messages": ["Raise Ann's dose."]}))
        ```
    """

    state_schema = GuardKeys
    # Its spans would only repeat the model's and the tool's, with the guard's state added.
    trace_policy = TracePolicy(process_inputs=omit_payload, process_outputs=omit_payload)

    def __init__(
        self,
        guard: Guard | None = None,
        *,
        hand_over: HandOver | None = None,
        audit: Sink | Iterable[Sink] = (),
        interventions: Iterable[Intervention] = (),
        reasks: int = 2,
    ) -> None:
        self._runtime = GuardRuntime(guard, hand_over=hand_over, audit=audit, around_models=not_streamed)
        interventions = tuple(interventions)
        if not all(callable(entry) and not isinstance(entry, type) for entry in interventions):
            raise InputError("interventions takes callables on messages, such as SafetyConstraints()")
        self._model_step = ModelStep(self._runtime, interventions, reasks)
        if "ask" in self._runtime.modes:
            self.__class__ = _with_review_node(type(self))
        # LangSmith's wrapper asks for a hook's signature at every call, even when tracing is off.
        for name in ("wrap_model_call", "awrap_model_call", "wrap_tool_call", "awrap_tool_call"):
            hook: Any = partial(getattr(self, name))
            hook.__signature__ = signature(hook)
            setattr(self, name, hook)

    def wrap_model_call(self, request: Request, handler: Callable[[Request], ModelResponse[Any]]) -> Response:
        """Asks the model through `handler`, and judges its reply. The agent calls this."""
        return run_steps(self._model_step.run(request, handler))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        """Runs the call through `handler` if its ruling allows that. The agent calls this."""
        return run_steps(self._tool_step(request, handler))

    # These two return a coroutine and are not `async def`. Around one that is, LangSmith's wrapper starts a
    # task and goes to a worker thread twice, even when tracing is off.

    def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[ModelResponse[Any]]]
    ) -> Coroutine[Any, Any, Response]:
        """`wrap_model_call` for async runs."""
        return arun_steps(self._model_step.run(request, handler))

    def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Coroutine[Any, Any, Any]:
        """`wrap_tool_call` for async runs."""
        return arun_steps(self._tool_step(request, handler))

    def as_node(self, agent: Runnable[Any, Any]) -> Runnable[Any, Any]:
        """Makes an agent a node of a `GuardedState` graph, which then keeps the guard's state between turns.

        Args:
            agent: An agent that has this middleware.

        Returns:
            The node, for `add_node`.
        """
        return agent_as_node(self._runtime, agent)

    def subagents(self, *specs: Mapping[str, Any]) -> list[Any]:
        """Guards the subagents of `deepagents`, whose built-in one has the agent's tools but no guard.

        Args:
            *specs: Your own subagents, if any. One that is compiled or remote needs a guard of its own.

        Returns:
            The value for `subagents=`: the built-in subagent and yours, each with this middleware.

        Raises:
            InputError: `deepagents` is not installed, or a spec is not a mapping.

        Example:
            ```python
            guard = GuardMiddleware()
            agent = create_deep_agent(model, tools, middleware=[guard], subagents=guard.subagents())
            ```
        """
        return guarded_specs(self, specs)

    def _tool_step(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Steps[Any]:
        thread = open_thread(self._runtime, request.state.get(RECORD), request.runtime.tools)
        call = GuardedCall(thread, request, task_writer(request.runtime.config))
        result = yield from call.run(handler)
        if in_team(thread):
            outcome = merge_outcomes(request.state.get(OUTCOME), call.outcome) or request.state.get(OUTCOME)
            return (yield from hand_on_with_result(thread, request, result, outcome))
        return result


def _with_review_node(cls: type[GuardMiddleware]) -> type[GuardMiddleware]:
    """`create_agent` adds a node for each hook that a class has. Only `ask` needs one, so only it pays."""

    def after_model(self: GuardMiddleware, state: Any, runtime: Any) -> dict[str, Any] | None:
        return run_steps(review_waiting_calls(self._runtime, state))

    async def aafter_model(self: GuardMiddleware, state: Any, runtime: Any) -> dict[str, Any] | None:
        return await arun_steps(review_waiting_calls(self._runtime, state))

    if (
        cls.after_model is not AgentMiddleware.after_model
        or cls.aafter_model is not AgentMiddleware.aafter_model
    ):
        raise InputError("with on_hold: ask, a subclass of GuardMiddleware cannot have its own after_model")
    return type(cls.__name__, (cls,), {"after_model": after_model, "aafter_model": aafter_model})
