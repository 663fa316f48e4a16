"""`guard_agent`: puts the guard's hooks and tool guardrails on an agent."""

from collections.abc import Iterable
from inspect import isawaitable
from typing import Any, ClassVar, TypeVar

from agents import (
    Agent,
    AgentHooks,
    FunctionToolResult,
    Handoff,
    ModelResponse,
    RunContextWrapper,
    Tool,
    ToolsToFinalOutputResult,
)

from obedience_guard.core.errors import InputError
from obedience_guard.guard.engine import Guard
from obedience_guard.integrations.openai_agents.turns import begin_turn, turns_of
from obedience_guard.runtime.audit import Sink
from obedience_guard.runtime.guard_runtime import GuardRuntime
from obedience_guard.runtime.hand_over import HandOver

AnyAgent = TypeVar("AnyAgent", bound=Agent[Any])
Context = RunContextWrapper[Any]


def guard_agent(
    agent: AnyAgent,
    guard: Guard | None = None,
    *,
    hand_over: HandOver | None = None,
    audit: Sink | Iterable[Sink] = (),
) -> AnyAgent:
    """Guards an agent in place, with its clones and every agent that it can hand off to.

    A run with a held call ends by raising `RunStopped`. Under `on_hold: ask` the call shows in the result's
    `interruptions`. An agent that is used as a tool is guarded only if you pass it here too.

    Args:
        agent: The agent. Its own hooks, guardrails and approvals keep working.
        guard: The guard. The policy `default` unless set. A handoff's target keeps a guard of its own.
        hand_over: Gets the `Outcome` of each stop, and of each question put to a person. It may be async.
        audit: One sink for each decision, such as `AuditLog`, or several.

    Returns:
        The same agent.

    Raises:
        InputError: An argument is of the wrong kind.

    Example:
        ```python
        agent = guard_agent(Agent(name="Nurse", tools=[set_dose]))
        ```
    """
    if not isinstance(agent, Agent):
        raise InputError(f"expected an Agent of the OpenAI Agents SDK, not a {type(agent).__name__}")
    _attach(agent, GuardRuntime(guard, hand_over=hand_over, audit=audit))
    return agent


def _attach(agent: Agent[Any], runtime: GuardRuntime) -> None:
    """The guard goes on a subclass, which `clone` keeps. Only `get_all_tools` sees MCP servers' tools."""
    own = type(agent)
    bases = (own,) if isinstance(agent, _Guarded) else (_Guarded, own)
    agent.__class__ = type(own.__name__, bases, {"guard_runtime": runtime})
    _keep_hooks(agent)
    for target in agent.handoffs:
        if isinstance(target, Handoff):  # A run may be resumed at the target, so find it now if possible.
            target = target._agent_ref and target._agent_ref()  # type: ignore[assignment]
        if isinstance(target, Agent) and not isinstance(target, _Guarded):
            _attach(target, runtime)


def _keep_hooks(agent: Agent[Any]) -> None:
    if not isinstance(agent.hooks, _Hooks):
        agent.hooks = _Hooks(agent.hooks or AgentHooks())
    if (own := agent.tool_use_behavior) != "run_llm_again" and not isinstance(own, _FinalUnlessStopped):
        agent.tool_use_behavior = _FinalUnlessStopped(own)


class _Guarded(Agent[Any]):
    guard_runtime: ClassVar[GuardRuntime]

    async def get_all_tools(self, run_context: Context) -> list[Tool]:
        """The SDK calls this at the start of each turn, and on resuming."""
        _keep_hooks(self)
        tools = await super().get_all_tools(run_context)
        return begin_turn(run_context, self.guard_runtime, tools)


class _Hooks(AgentHooks[Any]):
    """Stands in front of the agent's own hooks."""

    def __init__(self, own: AgentHooks[Any]) -> None:
        self._own = own

    async def on_llm_start(
        self, context: Context, agent: Any, system_prompt: str | None, input_items: list[Any]
    ) -> None:
        await turns_of(context).before_model(context, system_prompt, input_items)
        await self._own.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: Context, agent: Any, response: ModelResponse) -> None:
        await self._own.on_llm_end(context, agent, response)
        await turns_of(context).after_model(context, agent, response)

    async def on_handoff(self, context: Context, agent: Any, source: Any) -> None:
        if not isinstance(agent, _Guarded):
            _attach(agent, source.guard_runtime)
        await self._own.on_handoff(context, agent, source)

    async def on_start(self, context: Any, agent: Any) -> None:
        await self._own.on_start(context, agent)

    async def on_end(self, context: Any, agent: Any, output: Any) -> None:
        await self._own.on_end(context, agent, output)

    async def on_tool_start(self, context: Context, agent: Any, tool: Tool) -> None:
        await self._own.on_tool_start(context, agent, tool)

    async def on_tool_end(self, context: Context, agent: Any, tool: Tool, result: object) -> None:
        await self._own.on_tool_end(context, agent, tool, result)


class _FinalUnlessStopped:
    """An agent's own `tool_use_behavior`, which must not make a held call's notice the run's output."""

    def __init__(self, own: Any) -> None:
        self._own = own

    async def __call__(self, context: Context, results: list[FunctionToolResult]) -> ToolsToFinalOutputResult:
        if await turns_of(context).must_end(context):
            return ToolsToFinalOutputResult(False)
        if callable(self._own):
            decided: Any = self._own(context, results)
            return await decided if isawaitable(decided) else decided  # type: ignore[no-any-return]
        if isinstance(self._own, dict):
            names = self._own.get("stop_at_tool_names", [])
            results = [done for done in results if {done.tool.name, done.tool.qualified_name} & {*names}]
        return ToolsToFinalOutputResult(bool(results), results[0].output if results else None)
