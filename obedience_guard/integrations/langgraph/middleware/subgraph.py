"""Carries the guard's state into and out of an agent that is a node of a larger graph."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import HumanMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.errors import ParentCommand

from obedience_guard.core.steps import Steps, arun_steps, run_steps, wait_on_either
from obedience_guard.formats.messages import message_id
from obedience_guard.integrations.langgraph.internals import task_writer
from obedience_guard.integrations.langgraph.state import OUTCOME, RECORD, as_mapping, open_thread, saved
from obedience_guard.runtime.delegation import Delegation, unread_by_child
from obedience_guard.runtime.guard_runtime import GuardRuntime
from obedience_guard.runtime.outcome import StoredOutcome
from obedience_guard.runtime.record import cursor_of
from obedience_guard.runtime.thread import GuardedThread


def agent_as_node(runtime: GuardRuntime, agent: Runnable[Any, Any]) -> Runnable[Any, Any]:
    """The agent, as a node that hands it the graph's guard state and takes that back."""

    def steps(state: Any, config: RunnableConfig) -> Steps[Any]:
        values = as_mapping(state)
        thread = open_thread(runtime, values.get(RECORD))
        yield from thread.catch_up()
        delegated = Delegation(
            runtime, thread.record["state"], f"{config['configurable'].get('checkpoint_ns')}/"
        )
        history = values.get("messages", [])
        cleared = {OUTCOME: None} if values.get(OUTCOME) and not _same_turn(history, values[OUTCOME]) else {}
        try:
            with delegated:
                output = yield wait_on_either(agent.invoke, agent.ainvoke, state, config)
        except ParentCommand:  # the agent leaves by a `Command`, so this node returns nothing
            yield from _take_back(thread, delegated, history)
            ended = [(OUTCOME, outcome) for outcome in delegated.outcomes if outcome["status"] != "waiting"]
            task_writer(config)([*cleared.items(), *saved(thread).items(), *ended])
            raise
        finally:
            if delegated.outer:
                delegated.outer.outcomes += delegated.outcomes
                delegated.outer.told += delegated.told
        yield from _take_back(thread, delegated, history)
        thread.report(output["messages"])
        return cleared | output | saved(thread)

    def run(state: Any, config: RunnableConfig) -> Any:
        return run_steps(steps(state, config))

    async def arun(state: Any, config: RunnableConfig) -> Any:
        return await arun_steps(steps(state, config))

    return RunnableLambda(run, arun, name=agent.get_name())


def _take_back(thread: GuardedThread, delegated: Delegation, history: Sequence[Any]) -> Steps[None]:
    """Adopts the agent's state. The history is shared, so the agent's place in it is kept too."""
    for note in delegated.children.values():
        state, _ = yield from thread.runtime.step(note["child"], unread_by_child(note))
        if history and (start := message_id(history[-1])) and start not in (cursor := cursor_of(state)):
            state = {**state, "cursor": [start, *cursor]}  # the agent may hand on none of its own messages
        thread.record = {**thread.record, "state": state}


def _same_turn(history: Sequence[Any], outcome: StoredOutcome) -> bool:
    """Whether the outcome is a hold by an agent that worked since the user last spoke."""
    return bool(outcome["calls"] and history) and not isinstance(history[-1], HumanMessage)
