import asyncio
import signal
import subprocess
import sys
from pathlib import Path
from uuid import uuid4

import pytest
from langchain_core.messages import RemoveMessage
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.types import Command

from obedience_guard import read_outcome
from tests.integrations.langgraph.harness import Quota, Scripted, build, dose, guard, ramp, run


@pytest.fixture
def saver(postgres_url):
    with PostgresSaver.from_conn_string(postgres_url) as saver:
        saver.setup()
        yield saver


@pytest.fixture
def thread():
    return {"configurable": {"thread_id": str(uuid4())}}


@pytest.mark.parametrize("shape", ["middleware", "tool_node"])
def test_a_killed_workers_thread_is_held_at_the_same_step(shape, postgres_url, saver, thread, ward):
    command = [
        sys.executable,
        "-m",
        "tests.integrations.langgraph.worker",
        postgres_url,
        shape,
        thread["configurable"]["thread_id"],
    ]
    with subprocess.Popen(command, cwd=Path(__file__).parents[3], stdout=subprocess.PIPE, text=True) as first:
        given = first.stdout.readline()
        first.kill()
    assert (given, first.returncode) == ("1 2\n", -signal.SIGKILL)

    graph, _ = build(shape, Scripted(ramp(3, 4, 5)), ward.tools, guard(Quota()), checkpointer=saver)
    assert read_outcome(run(graph, None, config=thread)).calls[0].args["mg"] == 4
    assert ward.doses == [3]


def test_the_state_is_in_the_database_and_not_only_in_the_history(postgres_url, saver, thread, ward):
    graph, _ = build("middleware", Scripted([dose(30)]), ward.tools, guard(), checkpointer=saver)
    history = run(graph, config=thread)["messages"]
    graph.update_state(thread, {"messages": [RemoveMessage(message.id) for message in history[:-1]]})
    with PostgresSaver.from_conn_string(postgres_url) as other:
        second, controls = build(
            "middleware", Scripted(ramp(40, 41)), ward.tools, guard(), checkpointer=other
        )
        assert read_outcome(run(second, config=thread)).status == "stopped"
        controls.release(graph, thread, by="duty doctor")
        run(second, config=thread)
    assert ward.doses == [30, 41]


def test_one_worker_asks_and_another_takes_the_answer(shape, postgres_url, saver, thread, ward):
    run(
        build(shape, Scripted([dose(500)]), ward.tools, guard(on_hold="ask"), checkpointer=saver)[0],
        config=thread,
    )
    assert ward.doses == []

    async def second_worker():
        async with AsyncPostgresSaver.from_conn_string(postgres_url) as other:
            graph, _ = build(shape, Scripted(), ward.tools, guard(on_hold="ask"), checkpointer=other)
            await graph.ainvoke(Command(resume={"decisions": [{"type": "approve"}]}), thread)

    asyncio.run(second_worker())
    assert ward.doses == [500]
