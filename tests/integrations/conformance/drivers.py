"""Each integration behind one interface.

`await driver.turn(text)` runs the agent on a user's message, and returns the outcome if it ended early. Every
turn and every resumption builds its agent afresh from serialised state, as another process would.
"""

import json
from dataclasses import dataclass, field
from functools import partial

import agents
import pydantic_ai
from langchain.agents import create_agent
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from mcp.types import ToolAnnotations
from openai import AsyncOpenAI
from pydantic_ai.messages import ModelMessagesTypeAdapter
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider

from obedience_guard import GuardMiddleware, RunStopped, read_outcome
from obedience_guard.integrations.openai_agents import guard_agent
from obedience_guard.integrations.pydantic_ai import GuardCapability

ANY_ARGUMENTS = {"type": "object", "properties": {}, "additionalProperties": True}


@dataclass
class Driver:
    stage: object
    guard: object
    stream: bool = False
    responses_api: bool = False
    approves: bool = False
    prompt: str | None = None
    hints: dict = field(default_factory=dict)  # MCP's annotations, for every tool
    asked: list = field(default_factory=list)
    audit: list = field(default_factory=list)
    handed_over: list = field(default_factory=list)
    stored: object = None

    @property
    def options(self):
        return {"audit": self.audit.append, "hand_over": self.handed_over.append}

    def decide(self, args):
        self.asked.append(args)
        return self.approves

    def client(self):
        return AsyncOpenAI(base_url=self.stage.url, api_key="none")

    def functions(self):
        def run(name, /, **args):
            return self.stage.run_tool(name, args)

        return [(name, about, partial(run, name)) for name, about in self.stage.tools.items()]


class LangGraph(Driver):
    async def turn(self, text):
        self.stored, given = self.stored or InMemorySaver(), {"messages": [("user", text)]}
        config = {"configurable": {"thread_id": "t"}}
        tools = [
            StructuredTool(
                name=name,
                description=about,
                args_schema=ANY_ARGUMENTS,
                metadata=self.hints,
                func=lambda _run=run, **a: _run(**a),
            )
            for name, about, run in self.functions()
        ]
        while True:
            model = ChatOpenAI(model="m", base_url=self.stage.url, api_key="none", streaming=self.stream)
            middleware = [GuardMiddleware(self.guard, **self.options)]
            agent = create_agent(
                model, tools, system_prompt=self.prompt, middleware=middleware, checkpointer=self.stored
            )
            result = await agent.ainvoke(given, config)
            if "__interrupt__" not in result:
                return read_outcome(result)
            requests = result["__interrupt__"][0].value["action_requests"]
            kinds = ["approve" if self.decide(request["args"]) else "reject" for request in requests]
            given = Command(resume={"decisions": [{"type": kind} for kind in kinds]})


class OpenAIAgents(Driver):
    def model(self):
        kind = agents.OpenAIResponsesModel if self.responses_api else agents.OpenAIChatCompletionsModel
        return kind("m", self.client())

    def tools(self):
        async def invoke(run, context, arguments):
            return run(**json.loads(arguments))

        return [
            agents.FunctionTool(
                name,
                about,
                ANY_ARGUMENTS,
                partial(invoke, run),
                strict_json_schema=False,
                _mcp_annotations=ToolAnnotations(**self.hints),
            )
            for name, about, run in self.functions()
        ]

    def agent(self):
        agent = agents.Agent("nurse", tools=self.tools(), instructions=self.prompt, model=self.model())
        return guard_agent(agent, self.guard, **self.options)

    async def turn(self, text):
        agent, given = self.agent(), [*json.loads(self.stored or "[]"), {"role": "user", "content": text}]
        try:
            while (result := await self.run(agent, given)).interruptions:
                agent = self.agent()
                given = await agents.RunState.from_string(agent, result.to_state().to_string())
                for item in given.get_interruptions():
                    (given.approve if self.decide(json.loads(item.arguments)) else given.reject)(item)
        except RunStopped as stop:
            self.stored = json.dumps(stop.messages)
            return stop.outcome
        self.stored = json.dumps(result.to_input_list())

    async def run(self, agent, given):
        settings = {"max_turns": 100, "run_config": agents.RunConfig(tracing_disabled=True)}
        if not self.stream:
            return await agents.Runner.run(agent, given, **settings)
        result = agents.Runner.run_streamed(agent, given, **settings)
        async for _ in result.stream_events():
            pass
        return result


class PydanticAI(Driver):
    def model(self):
        kind = OpenAIResponsesModel if self.responses_api else OpenAIChatModel
        return kind("m", provider=OpenAIProvider(openai_client=self.client()))

    def agent(self, **settings):
        tools = [
            pydantic_ai.Tool.from_schema(run, name, about, ANY_ARGUMENTS)
            for name, about, run in self.functions()
        ]
        for tool in tools:
            tool.annotations = pydantic_ai.tools.ToolAnnotations(read_only=self.hints.get("readOnlyHint"))
        settings = {
            "tools": tools,
            "output_type": [str, pydantic_ai.DeferredToolRequests],
            "capabilities": [GuardCapability(self.guard, **self.options)],
        } | settings
        return pydantic_ai.Agent(self.model(), name="nurse", instructions=self.prompt, **settings)

    async def turn(self, text):
        answers = None
        try:
            while isinstance(waiting := await self.run(text, answers), pydantic_ai.DeferredToolRequests):
                approvals = {
                    part.tool_call_id: self.decide(part.args_as_dict()) for part in waiting.approvals
                }
                text, answers = None, waiting.build_results(approvals=approvals)
        except RunStopped as stop:
            self.stored = ModelMessagesTypeAdapter.dump_json(stop.messages)
            return stop.outcome

    async def run(self, text, answers):
        history = ModelMessagesTypeAdapter.validate_json(self.stored or "[]")
        settings = {"message_history": history, "deferred_tool_results": answers}
        if self.stream:
            async with self.agent().run_stream_events(text, **settings) as events:
                result = [event async for event in events][-1].result
        else:
            result = await self.agent().run(text, **settings)
        self.stored = result.all_messages_json()
        return result.output


FRAMEWORKS = {
    "langgraph": LangGraph,
    "langgraph-streamed": partial(LangGraph, stream=True),
    "openai-agents": partial(OpenAIAgents, responses_api=True),
    "openai-agents-streamed": partial(OpenAIAgents, responses_api=True, stream=True),
    "openai-agents-chat": OpenAIAgents,
    "pydantic-ai": PydanticAI,
    "pydantic-ai-streamed": partial(PydanticAI, stream=True),
    "pydantic-ai-responses": partial(PydanticAI, responses_api=True),
}
