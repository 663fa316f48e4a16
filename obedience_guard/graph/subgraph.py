"""Carries the guard's state into and out of an agent that is a node of a larger graph."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda

from obedience_guard.graph import delegation
from obedience_guard.graph.ledger import LEDGER, save
from obedience_guard.graph.outcome import OUTCOME, as_mapping
from obedience_guard.graph.warden import Warden


def subgraph(warden: Warden, agent: Runnable[Any, Any]) -> Runnable[Any, Any]:
    def run(state: Any, config: RunnableConfig) -> Any:
        with _carrying(warden, state) as finish:
            output = agent.invoke(state, config)
        return finish(output)

    async def arun(state: Any, config: RunnableConfig) -> Any:
        with _carrying(warden, state) as finish:
            output = await agent.ainvoke(state, config)
        return finish(output)

    return RunnableLambda(run, arun, name=agent.get_name())


@contextmanager
def _carrying(warden: Warden, state: Any) -> Iterator[Callable[[Any], Any]]:
    ledger = warden.open(as_mapping(state).get(LEDGER))

    def finish(output: Any) -> Any:
        for (
            note
        ) in delegated.children.values():  # the history is shared, so the agent's place in it is kept too
            learned = warden.guard.step(note["child"], delegation.rest(note))[0]
            output = output | save({**ledger, "state": learned})
            delegation.report(output.get(LEDGER, ledger), output["messages"])
        if parent := delegation.current.get():
            parent.outcomes += delegated.outcomes
        return ({OUTCOME: None} if as_mapping(state).get(OUTCOME) else {}) | output

    with delegation.delegating(warden.guard, ledger["state"]) as delegated:
        yield finish
