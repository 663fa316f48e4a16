"""The gateway between the SDK's own client and server, all in this process."""

import asyncio
from contextlib import asynccontextmanager

from mcp import ClientSession
from mcp.shared.memory import create_client_server_memory_streams

from obedience_guard.integrations.mcp.gateway import Gateway
from obedience_guard.integrations.mcp.peer import read_messages
from obedience_guard.runtime.guard_runtime import GuardRuntime


@asynccontextmanager
async def through_gateway(server, guard, *, elicitation_callback=None, **options):
    gateway = Gateway(GuardRuntime(guard, **options))
    async with (
        asyncio.timeout(60),
        create_client_server_memory_streams() as (client_end, front),
        create_client_server_memory_streams() as (back, server_end),
        asyncio.TaskGroup() as group,
    ):
        jobs = [
            server.run(*server_end, server.create_initialization_options()),
            read_messages(front[0], gateway.from_client, "client"),
            read_messages(back[0], gateway.from_server, "server"),
            gateway.client.deliver(front[1]),
            gateway.server.deliver(back[1]),
        ]
        tasks = [group.create_task(job) for job in jobs]
        async with ClientSession(*client_end, elicitation_callback=elicitation_callback) as client:
            await client.initialize()
            yield client
        for task in tasks:
            task.cancel()
