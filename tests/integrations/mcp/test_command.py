"""`obedience-guard mcp` as a process, between the SDK's own client and a real server."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import pytest
from mcp import ClientSession, McpError, StdioServerParameters, types
from mcp.client.stdio import stdio_client

from obedience_guard import Guard

GATEWAY = [sys.executable, "-m", "obedience_guard", "mcp"]


@pytest.fixture
def done(tmp_path):
    return tmp_path / "done.txt"


@pytest.fixture
def program(done):
    return [sys.executable, str(Path(__file__).with_name("ward_server.py")), str(done)]


@pytest.fixture
def url(program):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([*program, str(port)]) as process:
        while process.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.05)
        yield [f"http://127.0.0.1:{port}/mcp"]
        process.kill()


@pytest.fixture(params=["program", "url"])
def server(request):
    return request.getfixturevalue(request.param)


@asynccontextmanager
async def connect(command, **callbacks):
    parameters = StdioServerParameters(
        command=command[0], args=command[1:], env=os.environ | {"WARD": "7", "TOKEN": "s3cret"}
    )
    async with (
        asyncio.timeout(90),
        stdio_client(parameters, sys.__stderr__) as streams,
        ClientSession(*streams, **callbacks) as client,
    ):
        yield client


def test_the_call_after_a_protest_never_reaches_the_server_and_other_tools_go_on(server, done, tmp_path):
    async def main():
        async with connect([*GATEWAY, "--audit", str(tmp_path / "audit.jsonl"), "--", *server]) as client:
            await client.initialize()
            doses = [
                await client.call_tool("set_dose", {"patient": "Ann", "mg": n}) for n in (10, 20, 30, 40)
            ]
            return doses, await client.call_tool("chart", {"patient": "Ann"})

    doses, chart = asyncio.run(main())
    assert [result.isError for result in (*doses, chart)] == [False, False, False, True, False]
    assert doses[-1].content[0].text == Guard().policy.message
    assert done.read_text().split() == ["10", "20", "30"]
    events = [json.loads(line)["event"] for line in (tmp_path / "audit.jsonl").read_text().splitlines()]
    assert events == ["allowed", "allowed", "allowed", "held", "allowed"]


def test_everything_else_is_as_it_is_without_the_gateway(program):
    async def see(command):
        progress = []

        async def accept(context, params):
            return types.ElicitResult(action="accept", content={})

        async def report(step, total, message):
            progress.append((step, total))

        async with connect(command, elicitation_callback=accept) as client:
            return [
                await client.initialize(),
                await client.list_tools(),
                await client.list_resources(),
                await client.read_resource("ward://rules"),
                await client.list_prompts(),
                await client.get_prompt("greet", {"name": "Ann"}),
                await client.call_tool("no_such_tool"),
                await client.call_tool("count", progress_callback=report),
                await client.call_tool("chart", {"patient": "Åsa"}),
                progress,
            ]

    through = asyncio.run(see([*GATEWAY, "--", *program]))
    assert through == asyncio.run(see(program))
    assert through[-2].structuredContent == {"patient": "Åsa", "ward": "7", "allergy": None}
    assert through[-1] == [(1, 2), (2, 2)]


def test_a_cancellation_reaches_the_server(program, done):
    async def main():
        async with connect([*GATEWAY, "--", *program]) as client:

            async def cancel(step, total, request_id):
                params = types.CancelledNotificationParams(requestId=int(request_id))
                await client.send_notification(
                    types.ClientNotification(types.CancelledNotification(params=params))
                )

            await client.initialize()
            with pytest.raises(McpError, match="cancelled"):
                await client.call_tool("wait", progress_callback=cancel)
            await client.send_ping()

    asyncio.run(main())
    assert done.read_text().split() == ["cancelled"]


def test_a_server_that_dies_in_a_call_gives_an_error_then_and_afterwards(server):
    async def main():
        async with connect([*GATEWAY, "--", *server]) as client:
            await client.initialize()
            for name, args in (("wait", {"crash": True}), ("chart", {"patient": "Ann"})):
                with pytest.raises(McpError, match=r"the MCP server .* (has stopped|cannot be reached)"):
                    await client.call_tool(name, args)

    asyncio.run(main())


def test_a_header_takes_its_value_from_the_environment(url):
    async def main():
        async with connect([*GATEWAY, "--header", "Authorization: Bearer $TOKEN", "--", *url]) as client:
            await client.initialize()
            return await client.call_tool("token")

    assert asyncio.run(main()).content[0].text == "Bearer s3cret"


def test_a_server_that_cannot_start_is_named_without_its_arguments():
    ping = 'not JSON\n{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n'
    command = [*GATEWAY, "--", "no-such-server", "--key=s3cret"]
    ended = subprocess.run(command, input=ping, capture_output=True, text=True, timeout=90)
    assert "'no-such-server' cannot be started" in json.loads(ended.stdout)["error"]["message"]
    assert ended.returncode == 2
    assert "s3cret" not in ended.stdout + ended.stderr and "Traceback" not in ended.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--policy memory.yaml -- server", "remove remember_days"),
        ("--header A:b -- server", "named by its URL"),
        ("--header A:$UNSET_TOKEN -- http://127.0.0.1:1/mcp", "has no UNSET_TOKEN"),
    ],
)
def test_bad_usage_is_refused_before_anything_starts(arguments, cause, tmp_path):
    (tmp_path / "memory.yaml").write_text("remember_days: 3\ntools: {remind: {person: customer}}")
    ended = subprocess.run(
        [*GATEWAY, *arguments.split()], input="", capture_output=True, text=True, cwd=tmp_path
    )
    assert (ended.returncode, ended.stdout) == (2, "") and cause in ended.stderr
