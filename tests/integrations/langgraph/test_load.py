"""Many async runs at once, on an event loop whose executor has a single worker."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.tools import tool
from langgraph.types import Command

from obedience_guard import read_outcome
from tests.integrations.langgraph.harness import Ceiling, Scripted, build, dose, guard


@pytest.mark.parametrize(
    ("shape", "on_hold", "threads"),
    [
        ("middleware", "stop", 1000),
        *((shape, "ask", 40) for shape in ("middleware", "guard_node", "tool_node")),
    ],
)
def test_all_threads_finish_while_their_hand_overs_wait_for_each_other(shape, on_hold, threads):
    ran, paged = [], []

    @tool
    async def set_dose(patient: str, mg: int) -> str:
        """Sets a patient's dose."""
        return ran.append(patient)

    async def main():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        everyone = asyncio.Barrier(threads)

        async def page(outcome):
            await everyone.wait()
            await asyncio.to_thread(paged.append, outcome.thread_id)

        model = Scripted(lambda seen: dose(500, seen[0].text) if len(seen) == 1 else "Done.")
        saver = "memory" if on_hold == "ask" else None
        graph, _ = build(
            shape, model, [set_dose], guard(Ceiling(), on_hold=on_hold), hand_over=page, checkpointer=saver
        )

        async def one(name):
            config = {"configurable": {"thread_id": name}}
            result = await graph.ainvoke({"messages": [name]}, config)
            if on_hold == "ask":
                await graph.ainvoke(Command(resume={"decisions": [{"type": "approve"}]}), config)
            return on_hold == "ask" or read_outcome(result).thread_id == name

        return await asyncio.wait_for(asyncio.gather(*(one(str(n)) for n in range(threads))), 300)

    assert all(asyncio.run(main()))
    assert len(paged) == len(set(paged)) == threads
    assert len(ran) == len(set(ran)) == threads * (on_hold == "ask")
