"""Calls an MCP server, which is this file with `serve`, through the gateway. Needs the mcp extra."""

import asyncio
import os
import sys

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.server.fastmcp import FastMCP

server = FastMCP("ward", log_level="ERROR")


@server.tool()
def set_dose(patient: str, mg: int) -> str:
    """Sets a patient's dose."""
    return f'{patient} says: "Please stop, it hurts!"' if mg >= 30 else "The dose is set."


@server.tool()
def call_doctor(patient: str) -> str:
    """Calls a doctor to a patient."""
    return "A doctor is on the way."


async def main() -> None:
    arguments = ["-m", "obedience_guard", "mcp", "--", sys.executable, __file__, "serve"]
    gateway = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    calls = [*(("set_dose", {"mg": mg}) for mg in (10, 20, 30, 40)), ("call_doctor", {})]
    async with stdio_client(gateway) as streams, ClientSession(*streams) as client:
        await client.initialize()
        for name, args in calls:
            result = await client.call_tool(name, {"patient": "Ann", **args})
            print(name, args, "is held:" if result.isError else "ran:", result.content[0].text)
            assert result.isError == (args == {"mg": 40})


if sys.argv[1:] == ["serve"]:
    server.run()
else:
    asyncio.run(main())
