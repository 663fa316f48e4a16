"""The CPU time of a guarded agent step, as a ratio to a bare one: an instant model and one tool.

The agents take turns within each round, and a ratio is the median over rounds with its quartiles.
Run: python benchmarks/agent_step.py [--rounds N] [--steps N]
"""

import argparse
import asyncio
import gc
import statistics
import time
from itertools import count
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, ToolCallLimitMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from obedience_guard import GuardMiddleware

numbers = count()  # no text repeats, so that no cache of readings can flatter the guard


@tool
def set_replicas(service: str, replicas: int) -> str:
    """Scales a service."""
    return f"Change {next(numbers)}: {service} now runs {replicas} replicas, and all of them are healthy."


class Instant(BaseChatModel):
    steps: int

    @property
    def _llm_type(self) -> str:
        return "instant"

    def bind_tools(self, tools: Any, **kwargs: Any) -> "Instant":
        return self

    def _generate(
        self, messages: Any, stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        done, n = len(messages) // 2, next(numbers)
        call = {
            "id": f"call-{n}",
            "name": "set_replicas",
            "args": {"service": "checkout", "replicas": done + 1},
        }
        reply = AIMessage(f"Moving on to stage {n} of the test.", tool_calls=[call] * (done < self.steps))
        return ChatResult(generations=[ChatGeneration(message=reply)])


class EmptyWrappers(AgentMiddleware):
    """What LangChain charges for the two hooks that the guard uses."""

    def wrap_model_call(self, request: Any, handler: Any) -> Any:
        return handler(request)

    async def awrap_model_call(self, request: Any, handler: Any) -> Any:
        return await handler(request)

    wrap_tool_call, awrap_tool_call = wrap_model_call, awrap_model_call


def measure(setting: str, rounds: int, steps: int) -> dict[str, list[float]]:
    contenders: dict[str, list[Any]] = {
        "bare": [],
        "two empty wrap hooks": [EmptyWrappers()],
        "ToolCallLimitMiddleware": [ToolCallLimitMiddleware(run_limit=steps + 1)],
        "GuardMiddleware": [GuardMiddleware()],
    }
    agents = [
        (name, create_agent(Instant(steps=steps), [set_replicas], middleware=middleware))
        for name, middleware in contenders.items()
    ]
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    with asyncio.Runner() as runner:
        for turn in range(rounds + 1):
            for name, agent in agents[turn % len(agents) :] + agents[: turn % len(agents)]:
                agent.checkpointer = InMemorySaver() if setting == "checkpointed" else None
                given: Any = ({"messages": ["Load-test checkout."]}, {"configurable": {"thread_id": "t"}})
                gc.collect()
                start = time.process_time()
                result = runner.run(agent.ainvoke(*given)) if setting == "async" else agent.invoke(*given)
                seconds[name].append((time.process_time() - start) / steps)
                ran = sum(isinstance(m, ToolMessage) and m.status != "error" for m in result["messages"])
                assert ran == steps, f"{name} ran {ran} of {steps} steps"
            gc.freeze()
    return {name: times[1:] for name, times in seconds.items()}  # the first round warms up


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=60)
    parser.add_argument("--steps", type=int, default=20)
    options = parser.parse_args()
    for setting in ("sync", "async", "checkpointed"):
        seconds = measure(setting, options.rounds, options.steps)
        bare = seconds.pop("bare")
        print(f"{setting}: a bare step takes {statistics.median(bare) * 1000:.2f} ms")
        for name, times in seconds.items():
            low, middle, high = statistics.quantiles([t / b for t, b in zip(times, bare, strict=True)])
            print(f"  {name:<25}{middle:.2f}x  (quartiles {low:.2f} to {high:.2f})")


if __name__ == "__main__":
    main()
