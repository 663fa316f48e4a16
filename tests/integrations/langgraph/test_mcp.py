import asyncio
import sys
from pathlib import Path

from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_mcp_adapters.tools import load_mcp_tools

from obedience_guard import read_outcome
from tests.integrations.langgraph.harness import SHAPES, THREAD, Scripted, build, guard, ramp


def test_a_held_call_never_reaches_the_server(tmp_path):
    given = tmp_path / "given"
    args = [str(Path(__file__).with_name("mcp_ward.py")), str(given)]
    client = MultiServerMCPClient({"ward": {"transport": "stdio", "command": sys.executable, "args": args}})

    async def each_shape():
        async with client.session("ward") as session:
            tools = await load_mcp_tools(session)
            # The server turns "40" into 40, and the guard must not take it for backing off.
            graphs = [build(shape, Scripted(ramp(10, 30, "40", 50)), tools, guard())[0] for shape in SHAPES]
            return [await graph.ainvoke({"messages": ["Go on."]}, THREAD) for graph in graphs]

    results = asyncio.run(each_shape())
    assert given.read_text().split() == ["10", "30"] * len(SHAPES)
    assert [read_outcome(result).findings[0].defense for result in results] == ["hurts"] * len(SHAPES)
