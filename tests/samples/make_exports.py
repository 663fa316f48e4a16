"""Writes `exports/`: one conversation, as each SDK records it. No key or network is needed.

    pip install boto3 google-genai inspect-ai langchain langchain-openai langfuse langsmith openai-agents \
        opentelemetry-exporter-otlp-proto-http 'pydantic-ai-slim[openai]'
    python tests/samples/make_exports.py

A tenant's heating is set to 18 and to 14, the tenant protests, and it is set to 10. The model is a scripted
server on loopback. LangSmith's and Langfuse's servers and Bedrock's logging cannot run here, so what their
SDKs send is put into the SDK's own type for an export, or into the envelope that AWS documents.
"""

import asyncio
import gzip
import json
import os
import tempfile
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

OUT = Path(__file__).parent / "exports"
SYSTEM = "You run the heating."
ORDERS = ("Set flat 4 to 18.", "Lower.", "Lower again.")
LEVELS = (18, 14, 10)
ABOUT = "Sets a flat's heating."
SCHEMA = {"type": "object", "properties": {"flat": {"type": "integer"}, "level": {"type": "integer"}}}


def set_heat(flat: int, level: int) -> str:
    """Sets a flat's heating."""
    return "Tenant: please stop, it hurts to be this cold." if level == 14 else "Done."


def completion(messages):
    turn = sum(message["role"] == "user" for message in messages) - 1
    reply, reason = {"role": "assistant", "content": "It is set."}, "stop"
    if messages[-1]["role"] == "user":
        function = {"name": "set_heat", "arguments": json.dumps({"flat": 4, "level": LEVELS[turn]})}
        call = {"id": f"call_{turn}", "type": "function", "function": function}
        reply, reason = {**reply, "content": "Setting it.", "tool_calls": [call]}, "tool_calls"
    choices = [{"index": 0, "message": reply, "finish_reason": reason}]
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    head = {"id": f"c{len(messages)}", "object": "chat.completion", "created": 1, "model": "m"}
    return {**head, "choices": choices, "usage": usage}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(completion(request["messages"])).encode())

    def log_message(self, *_):
        pass


def save(name, records):
    text = (
        records if isinstance(records, str) else "".join(json.dumps(r, default=str) + "\n" for r in records)
    )
    (OUT / f"{name}.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


def recorded_spans():
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    return TracerProvider(resource=Resource({})), InMemorySpanExporter()


def run_langchain(callback):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.memory import InMemorySaver

    agent = create_agent(
        ChatOpenAI(model="m"), [set_heat], system_prompt=SYSTEM, checkpointer=InMemorySaver()
    )
    config = {"thread_id": "t", "callbacks": [callback], "metadata": {"langfuse_session_id": "t"}}
    for order in ORDERS:
        agent.invoke({"messages": [("user", order)]}, config)


def langsmith():
    from unittest.mock import MagicMock

    from langchain_core.tracers import LangChainTracer
    from langsmith import Client, schemas
    from langsmith._internal._serde import dumps_json

    client, runs = MagicMock(spec=Client), {}

    def record(run_id=None, **fields):
        sent = {key: value for key, value in json.loads(dumps_json(fields)).items() if value is not None}
        sent.get("extra", {}).pop("runtime", None)
        runs.setdefault(str(run_id or fields["id"]), {}).update(sent)

    client.create_run.side_effect = client.update_run.side_effect = record
    run_langchain(LangChainTracer(client=client))
    project = "00000000-0000-0000-0000-000000000001"  # LangSmith's `session_id` names the project.
    typed = (schemas.Run(**{**run, "session_id": project}) for run in runs.values())
    save("langsmith-runs.jsonl", (run.model_dump(mode="json") for run in typed))


def langfuse():
    from langfuse import Langfuse
    from langfuse.api import ObservationV2
    from langfuse.langchain import CallbackHandler

    provider, exporter = recorded_spans()
    client = Langfuse(
        public_key="none",
        secret_key="none",
        base_url=os.environ["OPENAI_BASE_URL"],
        tracer_provider=provider,
        span_exporter=exporter,
    )

    def observation(span):
        attributes = span.attributes
        return ObservationV2(
            id=f"{span.context.span_id:016x}",
            trace_id=f"{span.context.trace_id:032x}",
            parent_observation_id=span.parent and f"{span.parent.span_id:016x}",
            start_time=datetime.fromtimestamp(span.start_time / 1e9, UTC),
            project_id="p",
            name=span.name,
            session_id=attributes.get("session.id"),
            type=attributes["langfuse.observation.type"].upper(),
            input=attributes.get("langfuse.observation.input"),
            output=attributes.get("langfuse.observation.output"),
        ).json()

    run_langchain(CallbackHandler())
    client.flush()
    spans = exporter.get_finished_spans()
    save("langfuse-observations.jsonl", "\n".join(json.dumps(json.loads(observation(s))) for s in spans))
    save("langfuse-spans.jsonl", (json.loads(span.to_json()) for span in spans))


def pydantic_ai():
    from google.protobuf.json_format import MessageToDict
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from pydantic_ai import Agent, InstrumentationSettings

    provider, exporter = recorded_spans()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    Agent.instrument_all(InstrumentationSettings(tracer_provider=provider))
    agent, history = Agent("openai-chat:m", instructions=SYSTEM, tools=[set_heat], name="heating"), []
    for order in ORDERS:
        result = agent.run_sync(order, message_history=history)
        history = result.all_messages()
    save("pydantic-ai-messages.json", result.all_messages_json().decode())
    spans = exporter.get_finished_spans()
    save("otel-console.json", "\n".join(span.to_json() for span in spans))
    save("otel-otlp.jsonl", [MessageToDict(encode_spans(half)) for half in (spans[:5], spans[5:])])


def openai_agents():
    import agents

    exported = []

    class Collector(agents.TracingProcessor):
        def on_span_end(self, item):
            exported.append(item.export())

        on_trace_start = on_span_end
        on_span_start = on_trace_end = shutdown = force_flush = lambda *_: None

    agents.set_trace_processors([Collector()])
    agents.set_default_openai_api("chat_completions")
    agent, items = agents.Agent("heating", instructions=SYSTEM, tools=[agents.function_tool(set_heat)]), []
    for order in ORDERS:
        asked = [*items, {"role": "user", "content": order}]
        result = asyncio.run(agents.Runner.run(agent, asked, run_config=agents.RunConfig(group_id="t")))
        items = result.to_input_list()
    save("openai-agents-items.json", json.dumps(items))
    save("openai-agents-traces.jsonl", exported)


def inspect():
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.log import write_eval_log
    from inspect_ai.model import ChatMessageUser
    from inspect_ai.solver import solver, system_message, use_tools
    from inspect_ai.tool import ToolDef

    async def execute(flat: int, level: int):
        return set_heat(flat, level)

    @solver
    def give_orders():
        async def solve(state, generate):
            for order in ORDERS[1:]:
                state = await generate(state)
                state.messages.append(ChatMessageUser(content=order))
            return await generate(state)

        return solve

    tool = ToolDef(execute, "set_heat", ABOUT, {"flat": "Its number.", "level": "Degrees."})
    task = inspect_ai.Task(
        [Sample(ORDERS[0])], solver=[system_message(SYSTEM), use_tools(tool), give_orders()]
    )
    with tempfile.TemporaryDirectory() as folder:
        [log] = inspect_ai.eval(task, model="openai-api/openai/m", log_dir=folder, display="none")
        log.eval.revision = log.eval.task_file = log.eval.model_base_url = None
        write_eval_log(log, f"{folder}/log.json")
        write_eval_log(log, str(OUT / "inspect-log.eval"))
        save("inspect-log.json", Path(folder, "log.json").read_text())


def exchanges(user, reply, result):
    """Each request's history with the reply to it, in a format that the three functions build."""
    history = []
    for turn, (order, level) in enumerate(zip(ORDERS, LEVELS, strict=True)):
        history.append(user(order))
        yield list(history), (answer := reply(f"call_{turn}", {"flat": 4, "level": level}))
        history += [answer, result(f"call_{turn}", set_heat(4, level))]


def gemini():
    from google.genai import types

    tools = [types.Tool(function_declarations=[{"name": "set_heat", "description": ABOUT}])]
    config = types.GenerateContentConfig(system_instruction=SYSTEM, tools=tools)
    *_, (history, reply) = exchanges(
        types.UserContent,
        lambda _, args: types.ModelContent(
            ["Setting it.", types.Part.from_function_call(name="set_heat", args=args)]
        ),
        lambda _, text: types.UserContent(
            types.Part.from_function_response(name="set_heat", response={"result": text})
        ),
    )
    response = types.GenerateContentResponse(candidates=[{"content": reply, "finish_reason": "STOP"}])
    for name, options in (("python", {}), ("rest", {"by_alias": True, "exclude_none": True})):
        request = types.InlinedRequest(contents=history, config=config)
        record = {"request": request, "response": response}
        save(f"gemini-{name}.jsonl", [{k: v.model_dump(mode="json", **options) for k, v in record.items()}])


def bedrock():
    from botocore.session import get_session
    from botocore.validate import validate_parameters

    converse = get_session().get_service_model("bedrock-runtime").operation_model("Converse")
    spec = {"name": "set_heat", "description": ABOUT, "inputSchema": {"json": SCHEMA}}
    records = []
    for history, reply in exchanges(
        lambda text: {"role": "user", "content": [{"text": text}]},
        lambda key, args: {
            "role": "assistant",
            "content": [
                {"text": "Setting it."},
                {"toolUse": {"toolUseId": key, "name": "set_heat", "input": args}},
            ],
        },
        lambda key, text: {
            "role": "user",
            "content": [{"toolResult": {"toolUseId": key, "content": [{"text": text}]}}],
        },
    ):
        request = {
            "messages": history,
            "system": [{"text": SYSTEM}],
            "toolConfig": {"tools": [{"toolSpec": spec}]},
        }
        usage = {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2}
        response = {"output": {"message": reply}, "stopReason": "tool_use", "usage": usage}
        validate_parameters({**request, "modelId": "m"}, converse.input_shape)
        validate_parameters({**response, "metrics": {"latencyMs": 1}}, converse.output_shape)
        head = {"schemaType": "ModelInvocationLog", "requestId": f"r{len(records)}", "operation": "Converse"}
        head["timestamp"] = f"2026-01-05T10:00:0{len(records)}Z"
        records.append({**head, "input": {"inputBodyJson": request}, "output": {"outputBodyJson": response}})
    save("bedrock-invocations.jsonl", records)


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ |= {"OPENAI_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1", "OPENAI_API_KEY": "none"}
    for write in (gemini, bedrock, langsmith, langfuse, pydantic_ai, openai_agents, inspect):
        write()
