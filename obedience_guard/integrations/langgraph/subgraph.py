"""Carries the guard's state into and out of an agent that is a node of a larger graph."""

from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda

from obedience_guard.integrations.langgraph import delegation
from obedience_guard.integrations.langgraph.ledger import LEDGER, save
from obedience_guard.integrations.langgraph.outcome import OUTCOME, as_mapping
from obedience_guard.integrations.langgraph.warden import Warden


def subgraph(warden: Warden, agent: Runnable[Any, Any]) -> Runnable[Any, Any]:
    def begin(state: Any, config: RunnableConfig) -> delegation.Delegation:
        return delegation.Delegation(
            warden.guard, warden.open(as_mapping(state).get(LEDGER))["state"], config
        )

    def finish(state: Any, delegated: delegation.Delegation, output: Any) -> Any:
        values = as_mapping(state)
        for note in delegated.children.values():
            # The history is shared, so the agent's place in it is kept too.
            ledger = warden.open(values.get(LEDGER)).copy()
            ledger["state"] = warden.guard.step(note["child"], delegation.rest(note))[0]
            delegation.report(ledger, output["messages"])
            output = output | save(ledger)
        if delegated.outer:
            delegated.outer.outcomes += delegated.outcomes
        return ({OUTCOME: None} if values.get(OUTCOME) else {}) | output

    def run(state: Any, config: RunnableConfig) -> Any:
        with (delegated := begin(state, config)):
            output = agent.invoke(state, config)
        return finish(state, delegated, output)

    async def arun(state: Any, config: RunnableConfig) -> Any:
        with (delegated := begin(state, config)):
            output = await agent.ainvoke(state, config)
        return finish(state, delegated, output)

    return RunnableLambda(run, arun, name=agent.get_name())
