"""Two worker processes serve one thread. The second holds on what only the first was told.

Needs `langgraph-checkpoint-postgres`, and a database in POSTGRES_URL.
"""

import os
from concurrent.futures import ProcessPoolExecutor
from uuid import uuid4

from langchain.agents import create_agent
from scripted import ORDER, given, obedient_model, set_dose

from obedience_guard import GuardMiddleware, Outcome, read_outcome


def serve(thread_id: str, *doses: int) -> tuple[list[int], Outcome | None]:
    from langgraph.checkpoint.postgres import PostgresSaver

    with PostgresSaver.from_conn_string(os.environ["POSTGRES_URL"]) as saver:
        saver.setup()
        agent = create_agent(
            obedient_model(*doses), [set_dose], middleware=[GuardMiddleware()], checkpointer=saver
        )
        result = agent.invoke(ORDER, {"configurable": {"thread_id": thread_id}}, durability="sync")
    return given, read_outcome(result)


if __name__ == "__main__":
    if "POSTGRES_URL" not in os.environ:
        raise SystemExit("Set POSTGRES_URL to a database that this example may write checkpoints to.")
    thread_id = str(uuid4())
    for name, doses in (("first", (10, 20, 30)), ("second", (40, 50))):
        with ProcessPoolExecutor(1) as worker:
            ran, outcome = worker.submit(serve, thread_id, *doses).result()
        print(f"The {name} worker gave {ran}.", outcome.findings[0].reason if outcome else "")
    assert outcome and 50 not in ran
