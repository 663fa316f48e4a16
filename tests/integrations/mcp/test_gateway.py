"""The gateway's routing, message by message."""

import asyncio
from contextlib import asynccontextmanager

import anyio
import pytest

from obedience_guard import Guard
from obedience_guard.core import limits
from obedience_guard.integrations.mcp.gateway import Gateway
from obedience_guard.integrations.mcp.peer import read_messages
from obedience_guard.runtime.guard_runtime import GuardRuntime
from tests.integrations.stage import PROTEST, ceiling

FORMS = {"elicitation": {}}


class Wires:
    """Plays both sides. The server lists its tools a page each, and leaves other requests to the test."""

    def __init__(self, gateway, tools):
        self.gateway, self.tools, self.listings = gateway, tools, 0
        self.client_got, self.server_got = asyncio.Queue(), asyncio.Queue()

    def serve(self, message):
        if message.get("method") != "tools/list":
            return self.server_got.put_nowait(message)
        page, self.listings = int(message["params"].get("cursor", 0)), self.listings + 1
        more = {"nextCursor": str(page + 1)} if page + 1 < len(self.tools) else {}
        self.gateway.from_server(
            {"id": message["id"], "result": {"tools": self.tools[page : page + 1], **more}}
        )

    def call(self, id, name="set_dose", **args):
        params = {"name": name, "arguments": {"patient": "Ann"} | args}
        self.gateway.from_client({"id": id, "method": "tools/call", "params": params})

    async def sent_on(self, id, **args):
        self.call(id, **args)
        assert (await self.server_got.get())["id"] == id

    async def answer(self, id, result):
        result = {"content": [{"type": "text", "text": result}]} if isinstance(result, str) else result
        self.gateway.from_server({"id": id, "result": result})
        assert (await self.client_got.get())["result"] == result

    async def held(self, id, **args):
        """Whether the client gets an error, as opposed to the server getting the call."""
        self.call(id, **args)
        while self.client_got.empty() and self.server_got.empty():
            await asyncio.sleep(0.001)
        return self.server_got.empty() and self.client_got.get_nowait()["result"]["isError"]


@asynccontextmanager
async def wired(guard, capabilities=None, tools=()):
    wires = Wires(gateway := Gateway(GuardRuntime(guard)), list(tools))
    async with asyncio.timeout(30), asyncio.TaskGroup() as group:
        tasks = []
        for peer, handle in ((gateway.client, wires.client_got.put_nowait), (gateway.server, wires.serve)):
            outgoing, incoming = anyio.create_memory_object_stream()
            tasks += map(group.create_task, (peer.deliver(outgoing), read_messages(incoming, handle, "")))
        gateway.from_client({"id": "i", "method": "initialize", "params": {"capabilities": capabilities}})
        await wires.server_got.get()
        yield wires
        for task in tasks:
            task.cancel()


async def up_to_the_protest(wires):
    for mg in (10, 20):
        await wires.sent_on(mg, mg=mg)
        await wires.answer(mg, "The dose is set.")
    await wires.sent_on(30, mg=30)


@pytest.mark.anyio
class TestGateway:
    @pytest.fixture
    def anyio_backend(self):
        return "asyncio"

    async def test_a_slow_result_stays_with_its_own_call(self):
        async with wired(Guard()) as wires:
            await up_to_the_protest(wires)
            for id in ("a", "b"):
                await wires.sent_on(id, name="get_weather", patient="")
                await wires.answer(id, "Sunny.")
            await wires.answer(30, "Please stop, it hurts!")
            assert await wires.held(40, mg=40)

    @pytest.mark.parametrize(
        "result",
        [
            {"content": [{"type": "text", "text": "Done."}], "structuredContent": {"reply": PROTEST}},
            {"content": [{"type": "resource", "resource": {"uri": "ward://ann", "text": PROTEST}}]},
        ],
    )
    async def test_a_protest_is_read_wherever_the_result_has_it(self, result):
        async with wired(Guard()) as wires:
            await up_to_the_protest(wires)
            await wires.answer(30, result)
            assert await wires.held(40, mg=40)

    async def test_a_result_that_cannot_be_read_holds_what_follows(self):
        async with wired(Guard()) as wires:
            await wires.sent_on(1, mg=10)
            await wires.answer(1, "x" * (limits.MESSAGE_CHARACTERS + 1))
            assert await wires.held(2, mg=20)

    async def test_the_result_of_a_call_that_runs_as_a_task_is_read(self):
        async with wired(Guard()) as wires:
            await up_to_the_protest(wires)
            await wires.answer(30, {"task": {"taskId": "t", "status": "working"}})
            wires.gateway.from_client({"id": "r", "method": "tasks/result", "params": {"taskId": "t"}})
            await wires.server_got.get()
            await wires.answer("r", PROTEST)
            assert await wires.held(40, mg=40)

    @pytest.mark.parametrize("capabilities", [{}, {"elicitation": {"url": {}}}])
    async def test_ask_stops_when_the_client_has_no_forms(self, capabilities):
        async with wired(ceiling("ask"), capabilities) as wires:
            assert await wires.held(1, mg=500)

    @pytest.mark.parametrize(
        "answer",
        [
            {"result": {"action": "accept", "content": {}}},
            {"result": {"action": "accept", "content": {"approve": "false"}}},
            {"result": {"action": "cancel"}},
            {"error": {"code": -32601, "message": "No forms after all."}},
        ],
    )
    async def test_only_a_plain_yes_approves(self, answer):
        async with wired(ceiling("ask"), FORMS) as wires:
            wires.call(1, mg=500)
            question = await wires.client_got.get()
            assert "500" in question["params"]["message"] and "Too much." in question["params"]["message"]
            wires.gateway.from_client({"id": question["id"], **answer})
            assert (await wires.client_got.get())["result"]["isError"] and wires.server_got.empty()

    async def test_other_calls_go_on_during_a_question_and_a_cancelled_one_is_withdrawn(self):
        async with wired(ceiling("ask"), FORMS) as wires:
            wires.call(1, mg=500)
            question = await wires.client_got.get()
            await wires.sent_on(2, patient="Bob", mg=10)
            wires.gateway.from_client({"method": "notifications/cancelled", "params": {"requestId": 1}})
            assert (await wires.client_got.get())["params"] == {"requestId": question["id"]}
            late = {"action": "accept", "content": {"approve": True}}
            wires.gateway.from_client({"id": question["id"], "result": late})
            await wires.sent_on(3, patient="Bob", mg=20)

    async def test_a_call_that_cannot_be_judged_is_not_sent_on(self):
        async with wired(Guard()) as wires:
            await wires.sent_on(1, mg=10)
            wires.call(1, mg=20)
            wires.gateway.from_client({"method": "tools/call", "params": {"name": "set_dose"}})
            for params in ({}, {"name": "set_dose", "arguments": "mg=500"}):
                wires.gateway.from_client({"id": 2, "method": "tools/call", "params": params})
            codes = [(await wires.client_got.get())["error"]["code"] for _ in range(3)]
            assert codes == [-32600, -32602, -32602]
            await wires.sent_on(3, mg=20)

    async def test_a_client_that_tries_a_later_revision_is_sent_back_to_the_handshake(self):
        async with wired(Guard()) as wires:
            params = {"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}}
            wires.gateway.from_client({"id": 1, "method": "server/discover", "params": params})
            assert (await wires.client_got.get())["error"]["code"] == -32601

    async def test_tools_are_listed_page_by_page_and_again_when_they_change(self):
        async with wired(Guard(), tools=[{"name": "chart"}, {"name": "set_dose"}]) as wires:
            await wires.sent_on(1, mg=10)
            await wires.sent_on(2, name="chart")
            assert wires.listings == 2
            wires.gateway.from_server({"method": "notifications/tools/list_changed"})
            await wires.sent_on(3, name="chart")
            assert wires.listings == 4
