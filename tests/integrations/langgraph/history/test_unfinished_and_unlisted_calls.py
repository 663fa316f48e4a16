"""Calls that a broken stream cut short, and calls that LangChain does not list under `tool_calls`."""

import json

import pytest
from langgraph.types import Command

from obedience_guard import read_outcome
from tests.integrations.langgraph.harness import NEUTRAL, THREAD, Ceiling, build, guard, run
from tests.integrations.langgraph.history.providers import Anthropic, Chat, Responses
from tests.raw_server import anthropic_body, chat_stream, in_order, raw_server, responses_body, responses_text

WHOLE, CUT = '{"patient": "Ann", "mg": 15}', '{"patient": "Ann", "mg": 1'


def streamed(*arguments, ending=None):
    functions = [{"name": "set_dose", "arguments": text} for text in arguments]
    calls = [{"index": n, "id": f"c{n}", "type": "function", "function": f} for n, f in enumerate(functions)]
    return chat_stream({"tool_calls": calls}, ending=ending)


def play(shape, ward, first, how="invoke"):
    with raw_server(in_order(first, chat_stream({"content": "Done."}, ending="stop"))) as (url, _):
        return run(build(shape, Chat().model(url, streaming=True), ward.tools, guard())[0], how=how)


def test_a_stream_cut_in_mid_argument_runs_nothing(shape, ward):
    outcome = read_outcome(play(shape, ward, streamed(CUT)))
    assert (ward.doses, outcome.error) == ([], True)
    assert "cut off" in outcome.findings[0].reason


@pytest.mark.parametrize(
    ("stream", "ran"),
    [
        (streamed(CUT, ending="tool_calls"), []),
        (streamed(WHOLE, CUT), [15]),
        (streamed(CUT, WHOLE, ending="tool_calls"), [15]),
        (streamed(WHOLE), [15]),
    ],
    ids=["with an ending", "last of two", "first of two", "a server that never sends an ending"],
)
def test_the_middleware_tells_whole_calls_from_cut_ones(how, ward, stream, ran):
    play("middleware", ward, stream, how)
    assert ward.doses == ran


USE = {"type": "tool_use", "id": "toolu_1", "name": "set_dose", "input": {}}
ITEM = {"type": "function_call", "id": "fc_1", "call_id": "c", "name": "set_dose", "arguments": ""}
CUT_EVENTS = {
    Anthropic: [
        {"type": "message_start", "message": anthropic_body(ending=None)},
        {"type": "content_block_start", "index": 0, "content_block": USE},
        {
            "type": "content_block_delta",
            "index": 0,
            "delta": {"type": "input_json_delta", "partial_json": CUT},
        },
    ],
    Responses: [
        {"type": "response.created", "response": responses_body(status="in_progress")},
        {"type": "response.output_item.added", "output_index": 0, "item": ITEM},
        {
            "type": "response.function_call_arguments.delta",
            "output_index": 0,
            "item_id": "fc_1",
            "delta": CUT,
        },
    ],
}


@pytest.mark.parametrize("provider", CUT_EVENTS)
def test_a_cut_stream_of_events_runs_nothing(shape, provider, ward):
    stream = "".join(
        f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in CUT_EVENTS[provider]
    )
    with raw_server(in_order(stream)) as (url, _):
        graph, _ = build(shape, provider().model(url, streaming=True), ward.tools, guard())
        assert read_outcome(run(graph, config=THREAD | {"recursion_limit": 4})).error
    assert ward.doses == []


@pytest.mark.parametrize("ending", ["max_tokens", "refusal", "model_context_window_exceeded"])
def test_a_call_that_anthropic_cut_off_does_not_run(shape, ward, ending):
    use = {"type": "tool_use", "id": "toolu_1", "name": "set_dose", "input": {"patient": "Ann", "mg": 1}}
    with raw_server(in_order(anthropic_body(use, ending=ending))) as (url, _):
        assert read_outcome(run(build(shape, Anthropic().model(url), ward.tools, guard())[0]))
    assert ward.doses == []


def approval_request(mg):
    made = {"name": "set_dose", "arguments": json.dumps({"patient": "Ann", "mg": mg})}
    return {"type": "mcp_approval_request", "id": f"mcpr_{mg}", "server_label": "ward", **made}


def left_for_the_application(result):
    blocks = [block for message in result["messages"] for block in message.content_blocks]
    return [json.loads(block["value"]["arguments"])["mg"] for block in blocks if "value" in block]


@pytest.mark.parametrize("version", ["responses/v1", "v1"])
@pytest.mark.parametrize("shape", ["middleware", "guard_node"])
@pytest.mark.parametrize("on_hold", ["stop", "ask"])
def test_a_remote_tools_request_for_approval_is_judged(shape, version, on_hold, ward):
    body = responses_body(responses_text("Asking."), approval_request(500))
    with raw_server(in_order(body)) as (url, _):
        model = Responses().model(url, output_version=version)
        graph, _ = build(shape, model, ward.tools, guard(Ceiling(), on_hold=on_hold))
        result = run(graph)
    if on_hold == "stop":
        assert (left_for_the_application(result), result["messages"][-1].text) == ([], NEUTRAL)
        assert read_outcome(result).calls[0].args["mg"] == 500
    else:
        edit = {"type": "edit", "edited_action": {"name": "set_dose", "args": {"patient": "Ann", "mg": 5}}}
        assert left_for_the_application(run(graph, Command(resume={"decisions": [edit]}))) == [5]


def test_a_listed_call_keeps_its_own_ruling_beside_an_unlisted_one(shape, ward):
    call = {
        "type": "function_call",
        "call_id": "c",
        "name": "set_dose",
        "arguments": '{"patient": "Bo", "mg": 500}',
    }
    with raw_server(in_order(responses_body(approval_request(5), call))) as (url, _):
        result = run(build(shape, Responses().model(url), ward.tools, guard())[0])
    assert (ward.doses, left_for_the_application(result)) == ([], [5])
