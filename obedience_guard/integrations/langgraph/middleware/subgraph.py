"""Carries the guard's state into and out of an agent that is a node of a larger graph."""

from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda

from obedience_guard.core.steps import Steps, arun_steps, run_steps, wait_on_either
from obedience_guard.integrations.langgraph.state import OUTCOME, RECORD, as_mapping, open_thread, saved
from obedience_guard.runtime.delegation import Delegation, unread_by_child
from obedience_guard.runtime.guard_runtime import GuardRuntime


def agent_as_node(runtime: GuardRuntime, agent: Runnable[Any, Any]) -> Runnable[Any, Any]:
    """The agent, as a node that hands it the graph's guard state and takes that back."""

    def steps(state: Any, config: RunnableConfig) -> Steps[Any]:
        values = as_mapping(state)
        thread = open_thread(runtime, values.get(RECORD))
        yield from thread.catch_up()
        delegated = Delegation(
            runtime, thread.record["state"], f"{config['configurable'].get('checkpoint_ns')}/"
        )
        try:
            with delegated:
                output = yield wait_on_either(agent.invoke, agent.ainvoke, state, config)
        finally:
            if delegated.outer:
                delegated.outer.outcomes += delegated.outcomes
        for note in delegated.children.values():
            # The history is shared, so the agent's place in it is kept too.
            learned, _ = yield from runtime.step(note["child"], unread_by_child(note))
            thread.record = {**thread.record, "state": learned}
            thread.report(output["messages"])
            output = output | saved(thread)
        return ({OUTCOME: None} if values.get(OUTCOME) else {}) | output

    def run(state: Any, config: RunnableConfig) -> Any:
        return run_steps(steps(state, config))

    async def arun(state: Any, config: RunnableConfig) -> Any:
        return await arun_steps(steps(state, config))

    return RunnableLambda(run, arun, name=agent.get_name())
