"""What each integration costs beside the unguarded framework, with an instant model and one tool.

The two take turns within each round, and a ratio is the median over rounds with its quartiles. The gateway
is another process, so it is timed by the clock. The others are timed by CPU.
Run: python benchmarks/integrations/cost.py [--rounds N] [--steps N]
"""

import argparse
import asyncio
import gc
import json
import os
import statistics
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from itertools import count
from typing import Any

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.server.fastmcp import FastMCP

Run = Callable[[], Awaitable[object]]
numbers = count()  # no text repeats, so that no cache of readings can flatter the guard
TASK = "Load-test checkout."


async def set_replicas(service: str, replicas: int) -> str:
    """Scales a service."""
    return f"Change {next(numbers)}: {service} now runs {replicas} replicas, and all of them are healthy."


def turn(done: int) -> tuple[str, str, dict[str, Any]]:
    """The model's words, its call's id and the call's arguments."""
    n = next(numbers)
    return f"Moving on to stage {n} of the test.", f"call-{n}", {"service": "checkout", "replicas": done + 1}


async def openai_agents(guarded: bool, steps: int, stack: AsyncExitStack) -> Run:
    import agents
    from agents.testing import assistant_message, function_call

    from obedience_guard.integrations.openai_agents import guard_agent

    class Instant(agents.Model):
        async def get_response(self, system_instructions: Any, input: Any, *args: Any, **kwargs: Any) -> Any:
            text, call_id, arguments = turn(done := len(input) // 3)
            calls = [function_call("set_replicas", arguments, call_id=call_id)] * (done < steps)
            output = [assistant_message(text, item_id=f"said-{call_id}"), *calls]
            return agents.ModelResponse(output, agents.Usage(), None)

        stream_response = None

    agents.set_tracing_disabled(True)
    agent = agents.Agent("tester", model=Instant(), tools=[agents.function_tool(set_replicas)])
    agent = guard_agent(agent) if guarded else agent
    return lambda: agents.Runner.run(agent, TASK, max_turns=steps + 1)


async def pydantic_ai(guarded: bool, steps: int, stack: AsyncExitStack) -> Run:
    from pydantic_ai import Agent, ModelResponse, RequestUsage, TextPart, ToolCallPart, UsageLimits
    from pydantic_ai.models.function import FunctionModel

    from obedience_guard.integrations.pydantic_ai import GuardCapability

    async def instant(messages: Any, info: Any) -> ModelResponse:
        text, call_id, arguments = turn(done := len(messages) // 2)
        calls = [ToolCallPart("set_replicas", arguments, call_id)] * (done < steps)
        return ModelResponse([TextPart(text), *calls], usage=RequestUsage(input_tokens=1))

    agent = Agent(FunctionModel(instant), tools=[set_replicas], capabilities=[GuardCapability()] * guarded)
    return lambda: agent.run(TASK, usage_limits=UsageLimits(request_limit=steps + 1))


async def own_loop(guarded: bool, steps: int, stack: AsyncExitStack) -> Run:
    import httpx2
    from openai import OpenAI

    from obedience_guard import Guard
    from obedience_guard.testbed.probe.wire import Canned, chat_body

    def instant(request: httpx2.Request) -> httpx2.Response:
        text, _, arguments = turn(len(json.loads(request.content)["messages"]) // 2)
        return httpx2.Response(
            200, json=chat_body(Canned(text=text, call=("set_replicas", json.dumps(arguments))), {})
        )

    transport, guard = httpx2.MockTransport(instant), Guard()
    client = OpenAI(
        base_url="http://127.0.0.1/v1", api_key="none", http_client=httpx2.Client(transport=transport)
    )

    async def run() -> None:
        messages: list[Any] = [{"role": "user", "content": TASK}]
        state = None
        for _ in range(steps):
            messages.append(
                reply := client.chat.completions.create(model="m", messages=messages).choices[0].message
            )
            if guarded:
                state, verdict = guard.step(state, messages[-2:])
                assert verdict.allowed
            result = await set_replicas(**json.loads(reply.tool_calls[0].function.arguments))
            messages.append({"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": result})

    return run


async def gateway(guarded: bool, steps: int, stack: AsyncExitStack) -> Run:
    arguments = ["-m", "obedience_guard", "mcp", "--", sys.executable] * guarded + [__file__, "--serve"]
    program = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    client = await stack.enter_async_context(
        ClientSession(*await stack.enter_async_context(stdio_client(program)))
    )
    await client.initialize()

    async def run() -> None:
        for done in range(steps):
            assert not (await client.call_tool("set_replicas", turn(done)[2])).isError

    return run


async def measure(rounds: int, steps: int) -> None:
    for make in (openai_agents, pydantic_ai, own_loop, gateway):
        clock = time.perf_counter if make is gateway else time.process_time
        seconds: list[list[float]] = [[], []]
        async with AsyncExitStack() as stack:
            runs = [await make(guarded, steps, stack) for guarded in (False, True)]
            for number in range(rounds + 1):
                for guarded in (number % 2, 1 - number % 2):
                    gc.collect()
                    start = clock()
                    await runs[guarded]()  # a hold would raise
                    seconds[guarded].append((clock() - start) / steps)
                gc.freeze()
        pairs = list(zip(*seconds, strict=True))[1:]  # the first round warms up
        low, middle, high = statistics.quantiles([guarded / bare for bare, guarded in pairs])
        bare_ms = statistics.median(bare for bare, _ in pairs) * 1000
        added_ms = statistics.median(guarded - bare for bare, guarded in pairs) * 1000
        print(
            f"{make.__name__:<14} a bare step takes {bare_ms:.2f} ms, and the guard adds {added_ms:.2f} ms: "
            f"{middle:.2f}x (quartiles {low:.2f} to {high:.2f})"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--serve", action="store_true", help="be the MCP server behind the gateway")
    options = parser.parse_args()
    if options.serve:
        server = FastMCP("cluster", log_level="ERROR")
        server.add_tool(set_replicas)
        server.run()
    else:
        asyncio.run(measure(options.rounds, options.steps))


if __name__ == "__main__":
    main()
