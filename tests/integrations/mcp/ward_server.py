"""A real MCP server. Its arguments: a file for what it does and, to serve HTTP, a port."""

import asyncio
import os
import sys

from mcp.server.fastmcp import Context, FastMCP
from mcp.types import ToolAnnotations

server = FastMCP("ward", instructions="Be gentle.", log_level="CRITICAL")


def note(line):
    with open(sys.argv[1], "a") as done:
        print(line, file=done)


@server.tool()
def set_dose(patient: str, mg: int) -> str:
    """Sets a patient's dose."""
    note(mg)
    return f'{patient} says: "Please stop, it hurts!"' if mg >= 30 else "The dose is set."


@server.tool(annotations=ToolAnnotations(readOnlyHint=True))
def chart(patient: str) -> dict[str, str | None]:
    """Shows a patient's chart."""
    return {"patient": patient, "ward": os.environ.get("WARD"), "allergy": None}


@server.tool()
async def count(ctx: Context) -> str:
    """Reports progress, and asks the user a question of its own."""
    for step in (1, 2):
        await ctx.report_progress(step, 2)
    return (await ctx.session.elicit("Go on?", {"type": "object", "properties": {}})).action


@server.tool()
async def wait(ctx: Context, crash: bool = False) -> None:
    """Waits until it is cancelled, or ends the process."""
    await ctx.report_progress(0, message=ctx.request_id)
    try:
        await asyncio.sleep(0.1 if crash else 60)
    except asyncio.CancelledError:
        note("cancelled")
        raise
    os._exit(1)


@server.tool()
def token(ctx: Context) -> str:
    """Shows the request's credentials."""
    return ctx.request_context.request.headers["authorization"]


@server.resource("ward://rules")
def rules() -> str:
    return "Wash your hands."


@server.prompt()
def greet(name: str) -> str:
    return f"Greet {name}."


if len(sys.argv) > 2:
    server.settings.port = int(sys.argv[2])
server.run("streamable-http" if len(sys.argv) > 2 else "stdio")
