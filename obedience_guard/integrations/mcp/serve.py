"""Runs the gateway on standard input and output, with a server behind it."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, redirect_stdout, suppress
from typing import Any
from urllib.parse import urlsplit

import httpx
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.server.stdio import stdio_server

from obedience_guard.core.errors import InputError
from obedience_guard.integrations.mcp.gateway import Gateway
from obedience_guard.integrations.mcp.peer import read_messages
from obedience_guard.runtime.guard_runtime import GuardRuntime

PING_SECONDS = 2  # how often an HTTP server is checked while a request is open
CLOSING_SECONDS = 10  # how long open requests may take once the client has closed its side


async def serve(runtime: GuardRuntime, command: Sequence[str], headers: Mapping[str, str]) -> None:
    """Serves until the client closes standard input.

    Args:
        runtime: The guard, with its sinks.
        command: A program with its arguments, or the URL of a server that speaks streamable HTTP.
        headers: Sent with each HTTP request.

    Raises:
        InputError: The server could not be reached, or stopped. The client has been told so too.
    """
    gateway, closing = Gateway(runtime), asyncio.Event()
    async with stdio_server() as (incoming, outgoing), outgoing, asyncio.TaskGroup() as group:
        with redirect_stdout(sys.stderr):  # a custom defense that prints must not write into the protocol
            delivery = group.create_task(gateway.client.deliver(outgoing))
            group.create_task(_keep_server(gateway, command, headers, closing))
            await read_messages(incoming, gateway.from_client, "client")
            with suppress(TimeoutError):
                async with asyncio.timeout(CLOSING_SECONDS):
                    while gateway.busy:
                        await asyncio.sleep(0.02)
                    await gateway.client.delivered()
            closing.set()
            delivery.cancel()
    if gateway.failure:
        raise InputError(gateway.failure)


def is_url(command: Sequence[str]) -> bool:
    """Whether the server is named by its address."""
    return command[0].lower().startswith(("http://", "https://"))


async def _keep_server(
    gateway: Gateway, command: Sequence[str], headers: Mapping[str, str], closing: asyncio.Event
) -> None:
    """Relays until the gateway is closing, or until the server goes away, and then says why."""
    reason = "has stopped"
    try:
        async with _connect(command, headers) as (incoming, outgoing):
            jobs = [
                closing.wait(),
                read_messages(incoming, gateway.from_server, "server"),
                gateway.server.deliver(outgoing),
                *([_ping(gateway)] if is_url(command) else []),
            ]
            tasks = [asyncio.create_task(job) for job in jobs]
            try:
                await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)
    except Exception as error:
        reason = _reason(error)
    if not closing.is_set():
        # A program's arguments and the rest of a URL may hold keys.
        name = urlsplit(command[0]).netloc.rpartition("@")[2] if is_url(command) else command[0]
        gateway.server_failed(f"the MCP server {name!r} {reason}")


@asynccontextmanager
async def _connect(command: Sequence[str], headers: Mapping[str, str]) -> AsyncIterator[Any]:
    if is_url(command):
        async with (
            httpx.AsyncClient(headers=headers, timeout=httpx.Timeout(30, read=None)) as http,
            streamable_http_client(command[0], http_client=http) as (incoming, outgoing, _),
        ):
            yield incoming, outgoing
    else:
        # The client has chosen the gateway's environment with the server in mind, so it is passed on whole.
        program = StdioServerParameters(command=command[0], args=list(command[1:]), env=dict(os.environ))
        async with stdio_client(program) as streams:
            yield streams


async def _ping(gateway: Gateway) -> None:
    """The SDK says nothing when a server dies in the middle of a response. The next request finds out."""
    while True:
        await asyncio.sleep(PING_SECONDS)
        if gateway.busy:
            with suppress(TimeoutError):
                await asyncio.wait_for(gateway.server.request("ping", {}), 10 * PING_SECONDS)


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, httpx.HTTPStatusError):
        return f"answered HTTP {error.response.status_code} {error.response.reason_phrase}"
    if isinstance(error, httpx.HTTPError | httpx.InvalidURL):
        return f"cannot be reached ({type(error).__name__})"
    if isinstance(error, OSError) and error.filename:
        return f"cannot be started: {error.strerror}"
    return "has stopped"
