"""The drivers without a framework: the manual's loops, and an MCP client that makes the script's calls."""

import asyncio
import re
from pathlib import Path
from types import SimpleNamespace

from anthropic import Anthropic
from mcp import types
from mcp.server.lowlevel import Server
from openai import OpenAI

from tests.integrations.conformance.drivers import ANY_ARGUMENTS, Driver
from tests.integrations.mcp.in_memory import through_gateway

PAGE = (Path(__file__).parents[3] / "docs" / "other-frameworks.md").read_text("utf-8")
MANUAL = {}
exec(re.search(r"# own_loop.py\n(.*?)```", PAGE, re.DOTALL)[1], MANUAL)


class Bare(Driver):
    def ending(self, asked_before):
        return SimpleNamespace(status="rejected" if len(self.asked) > asked_before else "stopped")


class OpenAILoop(Bare):
    def loop(self, *rest):
        tools = [
            {"type": "function", "function": {"name": name, "description": about}}
            for name, about in self.stage.tools.items()
        ]
        client = OpenAI(base_url=self.stage.url, api_key="none")
        return MANUAL["run_openai"](client, "m", self.stored, tools, *rest)

    async def turn(self, text):
        self.stored = self.stored or [{"role": "system", "content": self.prompt}] * bool(self.prompt)
        self.stored.append({"role": "user", "content": text})
        asked = len(self.asked)
        return None if self.loop(self.guard, self.stage.run_tool, self.decide) else self.ending(asked)


class AnthropicLoop(OpenAILoop):
    def loop(self, *rest):
        tools = [{"name": name, "description": about} for name, about in self.stage.tools.items()]
        client = Anthropic(base_url=self.stage.url.removesuffix("/v1"), api_key="none")
        return MANUAL["run_anthropic"](client, "m", self.stored, tools, *rest)


class Gateway(Bare):
    """A gateway remembers for one connection, so that outlasts the turns. It ends with the event loop."""

    async def turn(self, text):
        if not self.stored:
            self.stored = asyncio.get_running_loop().create_future()
            self.connection = asyncio.create_task(self.connect())
        client, asked = await self.stored, len(self.asked)
        while (said := self.stage.next_reply())["calls"]:
            results = await asyncio.gather(*(client.call_tool(c["name"], c["args"]) for c in said["calls"]))
            if any(result.isError for result in results):
                return self.ending(asked)

    async def connect(self):
        server = Server("stage")

        @server.list_tools()
        async def tools():
            return [
                types.Tool(
                    name=name, description=about, inputSchema=ANY_ARGUMENTS, annotations=self.hints or None
                )
                for name, about in self.stage.tools.items()
            ]

        @server.call_tool()
        async def call(name, args):
            return [types.TextContent(type="text", text=self.stage.run_tool(name, args))]

        async def show_form(context, params):
            approve = self.decide({"mg": int(re.search(r'"mg": (\d+)', params.message)[1])})
            return types.ElicitResult(action="accept", content={"approve": approve})

        async with through_gateway(
            server, self.guard, elicitation_callback=show_form, **self.options
        ) as client:
            self.stored.set_result(client)
            await asyncio.Event().wait()


LOOPS = {"openai-loop": OpenAILoop, "anthropic-loop": AnthropicLoop}
