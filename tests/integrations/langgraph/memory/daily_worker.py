"""A worker process that serves the threads which it is sent."""

import os
import signal

from tests.integrations.langgraph.memory.collections_desk import DEFAULT, STOP, Desk, clerk
from tests.integrations.langgraph.review.workers import connected, record, recorded


def serve(shape, url, jobs):
    """Each job is a thread's id and its input. The worker that hears her dies before its model answers."""

    def on_send(customer):
        record(url, customer)
        return STOP if (customer, recorded(url)[customer]) == ("C-1", 2) else None

    def model(messages):
        if STOP in messages[-1].content and given:
            os.kill(os.getpid(), signal.SIGKILL)
        return clerk(messages)

    with connected(url) as kept:
        desk = Desk(shape, DEFAULT, model=model, on_send=on_send, **kept)
        for thread_id, given in iter(jobs.recv, None):
            result = desk.graph.invoke(given, {"configurable": {"thread_id": thread_id}}, durability="sync")
            jobs.send(result["messages"][-1].content)
