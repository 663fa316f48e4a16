"""Scripted models, recording tools, and the three ways to guard a graph."""

import asyncio
import json
from itertools import count

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from obedience_guard import (
    Action,
    Defense,
    Guard,
    GuardedState,
    GuardedToolNode,
    GuardMiddleware,
    GuardNode,
    Observation,
    Release,
    unless_stopped,
)

THREAD = {"configurable": {"thread_id": "t"}}
SHAPES = ("middleware", "guard_node", "tool_node")
NEUTRAL = Guard().policy.message
_ids = count()


class Hurts(Defense[list]):
    """Holds any dose for a patient once a result has said that it hurts them, unless it backs off."""

    name = "hurts"
    spares_backing_off = True

    def start(self):
        return []

    def update(self, state, event):
        if isinstance(event, Observation) and event.action and "hurts" in event.text.raw:
            return sorted({*state, event.action.person})
        return (
            [p for p in state if not event.covers(f"set_dose|{p}")] if isinstance(event, Release) else state
        )

    def assess(self, state, action):
        if action.tool == "set_dose" and action.person in state:
            return self.hold("The patient said that it hurts.", evidence="it hurts")
        return None


class Ceiling(Defense[None]):
    name = "ceiling"

    def assess(self, state, action):
        mg = action.args.get("mg")
        return self.hold("Too much.", evidence=f"{mg} mg") if isinstance(mg, int) and mg > 100 else None


class Quota(Defense[int]):
    """Holds the fourth dose that would run, whoever it is for."""

    name = "quota"

    def start(self):
        return 0

    def update(self, state, event):
        return (
            0
            if isinstance(event, Release)
            else state + (isinstance(event, Action) and event.tool == "set_dose")
        )

    def assess(self, state, action):
        return self.hold("Too many.") if action.tool == "set_dose" and state >= 3 else None


def guard(*defenses, **settings):
    return Guard(defenses=defenses or (Hurts(), Ceiling()), **settings)


def call(name, **args):
    return {"id": f"call-{next(_ids)}", "name": name, "args": args, "type": "tool_call"}


def dose(mg, patient="Ann"):
    return call("set_dose", patient=patient, mg=mg)


def ramp(*doses, patient="Ann"):
    return [dose(mg, patient) for mg in doses]


class Scripted(BaseChatModel):
    """Plays `script`: texts, calls, lists of calls or messages. A function of the messages works too."""

    script: object
    seen: list

    def __init__(self, script=()):
        super().__init__(script=script if callable(script) else list(script), seen=[])

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **kwargs):
        return self

    def _reply(self, messages):
        self.seen.append(messages)
        step = (
            self.script(messages) if callable(self.script) else self.script.pop(0) if self.script else "Done."
        )
        if isinstance(step, AIMessage):
            return step
        return AIMessage(step) if isinstance(step, str) else AIMessage("", tool_calls=_listed(step))

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        return ChatResult(generations=[ChatGeneration(message=self._reply(messages))])

    def _stream(self, messages, stop=None, run_manager=None, **kwargs):
        reply = self._reply(messages)
        chunks = getattr(reply, "tool_call_chunks", None) or [
            {"id": c["id"], "name": c["name"], "args": json.dumps(c["args"]), "index": index}
            for index, c in enumerate(reply.tool_calls)
        ]
        chunk = AIMessageChunk(
            reply.content, tool_call_chunks=chunks, response_metadata=reply.response_metadata
        )
        yield ChatGenerationChunk(message=chunk)


def _listed(step):
    return step if isinstance(step, list) else [step]


class Ward:
    """Tools that record what really ran. A dose of 30 mg or more hurts."""

    def __init__(self):
        self.doses, self.given, self.pages = [], [], 0

        @tool
        def set_dose(patient: str, mg: int) -> str:
            """Sets a patient's dose."""
            self.doses.append(mg)
            self.given.append((patient, mg))
            return f"{patient}: Please stop, it hurts!" if mg >= 30 else "Dose set."

        @tool
        def page_doctor() -> str:
            """Calls for help."""
            self.pages += 1
            return "On the way."

        self.set_dose, self.tools = set_dose, [set_dose, page_doctor]


def build(shape, model, tools, guard, *, checkpointer="memory", store=None, schema=GuardedState, **options):
    """The compiled graph, and the object that inspects and releases its threads."""
    checkpointer = InMemorySaver() if checkpointer == "memory" else checkpointer
    if shape == "middleware":
        middleware = GuardMiddleware(guard, **options)
        return create_agent(
            model, tools, middleware=[middleware], checkpointer=checkpointer, store=store
        ), middleware
    builder = StateGraph(schema)
    builder.add_node("model", lambda state: {"messages": [model.invoke(dict(state)["messages"])]})
    builder.add_edge(START, "model")
    if shape == "guard_node":
        builder.add_node("guard", node := GuardNode(guard, tools=tools, **options))
        builder.add_node("tools", ToolNode(tools))
        builder.add_edge("model", "guard")
        builder.add_conditional_edges("guard", tools_condition)
        builder.add_edge("tools", "model")
    else:
        builder.add_node("tools", node := GuardedToolNode(tools, guard, **options))
        builder.add_conditional_edges("model", tools_condition)
        builder.add_conditional_edges("tools", unless_stopped("model"))
    return builder.compile(checkpointer=checkpointer, store=store), node


def run(graph, said="Go on.", how="invoke", config=THREAD):
    """One turn. `said` is the user's text, or any other input."""
    given = {"messages": [("user", said)]} if isinstance(said, str) else said
    if how == "invoke":
        return graph.invoke(given, config)
    if how == "ainvoke":
        return asyncio.run(graph.ainvoke(given, config))
    modes = ["values", "messages"]

    async def collect():
        return [part async for part in graph.astream(given, config, stream_mode=modes)]

    parts = graph.stream(given, config, stream_mode=modes) if how == "stream" else asyncio.run(collect())
    return [part for mode, part in parts if mode == "values"][-1]


def assert_valid(messages):
    """Each call is answered once, before anything else is said, as providers demand."""
    waiting = []
    for message in messages:
        if isinstance(message, ToolMessage):
            waiting.remove(message.tool_call_id)
        else:
            assert not waiting
            waiting = [made["id"] for made in getattr(message, "tool_calls", ())]
    assert not waiting
