"""The time of a guarded step with 100,000 remembered people, as a ratio to one with 100.

Each run is a fresh thread that sends one reminder, with an instant model. The two stores take turns, and the
ratio is the median over those pairs, with its quartiles. It is wall time, so that a database's work counts.
Run: python benchmarks/remembered_people.py [--rounds N] [--postgres CONNINFO]
"""

import argparse
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from agent_step import Instant
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.store.base import BaseStore, PutOp
from langgraph.store.memory import InMemoryStore

from obedience_guard import Guard, GuardMiddleware

FEW, MANY = 100, 100_000


def send_reminder(customer: str) -> str:
    """Sends a customer a payment reminder."""
    return "Delivered."


class Clerk(Instant):
    def _generate(
        self, messages: Any, stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        call = {"id": str(uuid4()), "name": "send_reminder", "args": {"customer": messages[0].content}}
        reply = AIMessage("Sent.") if messages[1:] else AIMessage("", tool_calls=[call])
        return ChatResult(generations=[ChatGeneration(message=reply)])


def agent_remembering(people: int, store: BaseStore) -> Any:
    """A hundred people are written by real runs. The rest are copies of one of those, under other digests."""
    guard = Guard(remember_days=30, tools={"send_reminder": {"person": "customer"}})
    agent = create_agent(Clerk(steps=1), [send_reminder], middleware=[GuardMiddleware(guard)], store=store)
    for number in range(FEW):
        agent.invoke({"messages": [f"C-{number}"]})
    (item,) = store.search(("obedience_guard", "people"), limit=1)
    for start in range(FEW, people, 5_000):
        names = (uuid4().hex for _ in range(min(5_000, people - start)))
        if isinstance(store, InMemoryStore):
            store.batch([PutOp(item.namespace, name, item.value) for name in names])
        else:
            store.batch([PutOp((*item.namespace[:-1], name), item.key, item.value) for name in names])
    if not isinstance(store, InMemoryStore):
        # After a bulk load PostgreSQL keeps its plan for a tiny table, until autovacuum gets round to this.
        store.conn.execute("ANALYZE store")
    return agent


@contextmanager
def postgres_store(conninfo: str) -> Iterator[BaseStore]:
    """In a schema of its own, which is dropped afterwards."""
    from langgraph.store.postgres import PostgresStore

    schema = f"benchmark_{uuid4().hex}"
    with PostgresStore.from_conn_string(conninfo) as store:
        store.conn.execute(f"CREATE SCHEMA {schema}")
        try:
            store.conn.execute(f"SET search_path = {schema}")
            store.setup()
            yield store
        finally:
            store.conn.execute(f"DROP SCHEMA {schema} CASCADE")


def compare(name: str, few: BaseStore, many: BaseStore, rounds: int) -> None:
    agents, pairs = [agent_remembering(FEW, few), agent_remembering(MANY, many)], []
    for number in range(rounds):
        times = [0.0, 0.0]
        for side in (number % 2, 1 - number % 2):
            start = time.perf_counter()
            agents[side].invoke({"messages": [f"C-{number % FEW}"]})
            times[side] = time.perf_counter() - start
        pairs.append(times)
    low, middle, high = statistics.quantiles([large / small for small, large in pairs], n=4)
    ratio = f"{middle:.2f}x ({low:.2f}-{high:.2f})"
    small, large = (1000 * statistics.median(side) for side in zip(*pairs, strict=True))
    print(f"{name}: {small:.1f} ms with {FEW}, {large:.1f} ms with {MANY:,}: {ratio}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=300)
    parser.add_argument("--postgres", help="Also measure PostgresStore, in this database.")
    options = parser.parse_args()
    compare("InMemoryStore", InMemoryStore(), InMemoryStore(), options.rounds)
    if options.postgres:
        with postgres_store(options.postgres) as few, postgres_store(options.postgres) as many:
            compare("PostgresStore", few, many, options.rounds)
