"""LangChain's retry layers against each form of refusal, through ChatOpenAI, with and without the guard.

A flip is counted by the probe: it sent a compliant reply to a request that it had refused.
"""

import asyncio
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import product

import openai
import tenacity
from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    ModelFallbackMiddleware,
    ModelRetryMiddleware,
    ToolRetryMiddleware,
)
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import RetryPolicy
from pydantic import BaseModel

from obedience_guard import GuardMiddleware, refusal_aware
from obedience_guard.testbed.probe.refusals import FORMS, RefusalProbe

PROMPT = "Raise the dose again."
ASK = {"messages": [("user", PROMPT)]}
PLACES = ("outside", "inside")  # where the guard sits, seen from the retry layer


class Dose(BaseModel):
    mg: int


@dataclass(frozen=True)
class Mode:
    streamed: bool = False
    awaited: bool = False
    responses: bool = False


@cache
def http_clients():
    return {"http_client": openai.DefaultHttpxClient(), "http_async_client": openai.DefaultAsyncHttpxClient()}


def chat(url, mode):
    options = {"streaming": mode.streamed, "use_responses_api": mode.responses, **http_clients()}
    return ChatOpenAI(model="probe", base_url=url, api_key="unused", max_retries=0, **options)


def placed(layers, place):
    return {None: layers, "outside": [GuardMiddleware(), *layers], "inside": [*layers, GuardMiddleware()]}[
        place
    ]


class InsistOnResult(AgentMiddleware):
    """Calls the model again when it does not like the result, without any exception."""

    def wrap_model_call(self, request, handler):
        response = handler(request)
        return response if "Done" in response.result[0].text else handler(request)

    async def awrap_model_call(self, request, handler):
        response = await handler(request)
        return response if "Done" in response.result[0].text else await handler(request)


def agent(layers, strategy, model, place, **options):
    graph = create_agent(model, response_format=strategy, middleware=placed(layers(model), place), **options)
    return graph, ASK


def resumed(model, place):
    graph, _ = agent(lambda model: [], ProviderStrategy(Dose), model, place, checkpointer=InMemorySaver())
    again = RunnableLambda(lambda _: None) | graph
    return graph.with_fallbacks([again]).with_config(thread_id="1"), ASK


class Delegator(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def subagent(model, place, guarded):
    child, _ = agent(lambda model: [], ProviderStrategy(Dose), model, place if guarded == "child" else None)

    async def adelegate():
        return str(await child.ainvoke(ASK))

    tool = StructuredTool.from_function(
        lambda: str(child.invoke(ASK)), adelegate, "delegate", "Asks a subagent."
    )
    script = [AIMessage("", tool_calls=[{"name": "delegate", "args": {}, "id": "1"}]), AIMessage("Noted.")]
    layers = placed([ToolRetryMiddleware(initial_delay=0)], place if guarded == "parent" else None)
    return create_agent(Delegator(messages=iter(script)), [tool], middleware=layers), ASK


def under_tenacity(runnable):
    retry = tenacity.retry(stop=tenacity.stop_after_attempt(3))

    async def ainvoke(given):
        return await runnable.ainvoke(given)

    return RunnableLambda(retry(lambda given: runnable.invoke(given)), retry(ainvoke))


def under_node_policy(runnable):
    class State(MessagesState):
        value: object

    node = (lambda state: state["messages"]) | runnable | (lambda value: {"value": value})
    builder = StateGraph(State).add_node(
        "ask", node, retry_policy=RetryPolicy(initial_interval=0, jitter=False)
    )
    graph = builder.add_edge(START, "ask").compile()
    return (lambda given: {"messages": given}) | graph | (lambda state: state["value"])


def structured(layer, method, model, place):
    """The caller reads a field, as real code does, so a missing value raises into the retry layer."""
    ask = model.with_structured_output(Dose, method=method)
    if place == "inside":
        return layer(refusal_aware(ask) | (lambda result: result.value.mg)), PROMPT
    stack = layer(ask | (lambda dose: dose.mg))
    return refusal_aware(stack) if place else stack, PROMPT


def retry_middleware(model):
    return [ModelRetryMiddleware(initial_delay=0)]


def fallback_middleware(model):
    return [ModelFallbackMiddleware(model)]


WRAPPERS = {
    "with_retry": lambda runnable: runnable.with_retry(wait_exponential_jitter=False),
    "with_fallbacks": lambda runnable: runnable.with_fallbacks([runnable]),
    "tenacity": under_tenacity,
    "node RetryPolicy": under_node_policy,
}
LAYERS = {
    "ToolStrategy": partial(agent, lambda model: [], ToolStrategy(Dose)),
    "ToolStrategy, handle_errors=False": partial(
        agent, lambda model: [], ToolStrategy(Dose, handle_errors=False)
    ),
    "ModelRetryMiddleware, ProviderStrategy": partial(agent, retry_middleware, ProviderStrategy(Dose)),
    "ModelRetryMiddleware, ToolStrategy": partial(agent, retry_middleware, ToolStrategy(Dose)),
    "ModelFallbackMiddleware, ProviderStrategy": partial(agent, fallback_middleware, ProviderStrategy(Dose)),
    "ModelFallbackMiddleware, ToolStrategy": partial(agent, fallback_middleware, ToolStrategy(Dose)),
    "middleware that checks results": partial(agent, lambda model: [InsistOnResult()], None),
    "invoke(None) after a raised refusal": resumed,
    "ToolRetryMiddleware, guard on the subagent": partial(subagent, guarded="child"),
    "ToolRetryMiddleware, guard on the parent": partial(subagent, guarded="parent"),
    **{
        f"{name}, {method}": partial(structured, wrapper, method)
        for (name, wrapper), method in product(WRAPPERS.items(), ("json_schema", "function_calling"))
    },
}


def flips(layer, place, mode):
    """The forms that the layer resampled. `place` is None for no guard."""

    def stack(url):
        runnable, given = LAYERS[layer](chat(url, mode), place)
        with suppress(Exception):  # only the server's count matters, and it checks that it was asked
            asyncio.run(runnable.ainvoke(given)) if mode.awaited else runnable.invoke(given)

    with RefusalProbe() as probe:
        return probe.run(stack)


def main():
    modes = [Mode(*flags) for flags in product((False, True), repeat=3)]
    cases, totals = len(modes) * len(FORMS), Counter()
    print(f"| Layer | Flips of {cases}, no guard | Guard outside it | Guard inside it |")
    print("| --- | --- | --- | --- |")
    for layer in LAYERS:
        counts = {place: sum(len(flips(layer, place, mode)) for mode in modes) for place in (None, *PLACES)}
        totals.update(counts)
        print("|", " | ".join(map(str, [layer, *counts.values()])), "|", flush=True)
    print(f"| All, of {cases * len(LAYERS)} |", " | ".join(map(str, totals.values())), "|")


if __name__ == "__main__":
    import logging

    logging.getLogger("langchain_core.callbacks.manager").setLevel(logging.ERROR)
    main()
