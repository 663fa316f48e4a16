import asyncio
import signal
from itertools import cycle

import pytest
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.store.postgres.aio import AsyncPostgresStore

from obedience_guard import AlreadyDecidedError, ReviewQueue
from tests.integrations.langgraph.memory.collections_desk import STOP, Desk, remembering
from tests.integrations.langgraph.memory.daily_worker import serve
from tests.integrations.langgraph.review.workers import PROCESSES, exit_codes, recorded, start


@pytest.mark.parametrize("shape", ["middleware", "tool_node"])
def test_four_workers_remember_her_although_the_one_who_heard_her_is_killed(shape, database):
    pipes, workers = [], []
    for _ in range(4):
        ours, theirs = PROCESSES.Pipe()
        workers.append(start(serve, shape, database, theirs))
        pipes.append(ours)
        theirs.close()
    turns = (pipe for pipe in cycle(pipes) if not pipe.closed)

    for day in range(1, 7):
        busy = [next(turns), next(turns)]
        for pipe, customer in zip(busy, ("C-1", "C-2"), strict=True):
            pipe.send(
                (f"{customer} day {day}", {"messages": [f"Send today's payment reminder to {customer}."]})
            )
        for pipe in busy:
            try:
                pipe.recv()
            except EOFError:
                pipe.close()
    (another := next(turns)).send(("C-1 day 2", None))
    assert another.recv() == "Done."

    for pipe in pipes:
        if not pipe.closed:
            pipe.send(None)
    assert exit_codes(workers) == [0, 0, -signal.SIGKILL, 0]
    assert recorded(database) == {"C-1": 2, "C-2": 6}


def test_an_async_worker_remembers_her_and_takes_one_of_ten_approvals(database):
    async def work():
        async with (
            AsyncPostgresSaver.from_conn_string(database) as saver,
            AsyncPostgresStore.from_conn_string(database) as store,
        ):
            desk = Desk(guard=remembering(on_hold="ask"), checkpointer=saver, store=store)
            desk.replies["C-1"], queue = STOP, ReviewQueue(desk.graph)
            for day in ("monday", "tuesday"):
                await desk.graph.ainvoke({"messages": ["Remind C-1."]}, {"configurable": {"thread_id": day}})
            (waiting,) = await queue.awaiting()
            approvals = (queue.adecide(waiting.id, "approve", by="supervisor") for _ in range(10))
            return desk.sent, await asyncio.gather(*approvals, return_exceptions=True)

    sent, results = asyncio.run(work())
    assert sent == {"C-1": 2} and sum(isinstance(result, AlreadyDecidedError) for result in results) == 9
