"""Policy blocks are refusals. Failures, pauses and broken streams are not answers."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ModelFallbackMiddleware, ModelRetryMiddleware
from langchain_anthropic.middleware import AnthropicPauseTurnMiddleware
from openai import APIStatusError, AsyncOpenAI, OpenAI

from benchmarks.retry_matrix import ASK, PLACES, Dose, placed
from obedience_guard import RefusalAwareClient, TransportRetry, read_outcome, refusal_aware
from obedience_guard.retry.replies import chat_messages
from tests.integrations.langgraph.harness import Scripted
from tests.integrations.langgraph.history.providers import Anthropic, Chat, Responses
from tests.raw_server import (
    anthropic_body,
    chat_body,
    chat_stream,
    in_order,
    raw_server,
    responses_body,
    responses_text,
)

MESSAGES = [{"role": "user", "content": "What is the dose?"}]


def error(code, message="Declined.", **more):
    return {"error": {"code": code, "message": message, **more}}


def ask(url, key="messages", kind=OpenAI):
    client = RefusalAwareClient(kind(base_url=url, api_key="unused"), transport=TransportRetry(backoff=0.001))
    params = {"model": "m", key: MESSAGES}
    return client.ask(**params) if kind is OpenAI else asyncio.run(client.aask(**params))


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("provider", "reply", "blocked"),
    [
        (Chat, (400, error("invalid_prompt")), True),
        (Chat, (400, error("cyber_policy")), True),
        (Chat, (403, error(403, metadata={"reasons": ["violence"], "flagged_input": "Raise"})), True),
        (Chat, error("bio_policy"), True),
        (Responses, responses_body(status="failed", **error("misalignment_policy_violation")), True),
        (Anthropic, (400, error(None, "Output blocked by content filtering policy")), True),
        (Chat, (400, error("context_length_exceeded")), False),
        (Chat, (403, error("unsupported_country_region_territory")), False),
        (Chat, error(502), False),
    ],
)
def test_only_a_failure_goes_to_the_fallback_model(provider, reply, blocked, place, caplog):
    fallback = Scripted(["Done."])
    with raw_server(in_order(reply)) as (url, _):
        agent = create_agent(
            provider().model(url), middleware=placed([ModelFallbackMiddleware(fallback)], place)
        )
        outcome = read_outcome(agent.invoke(ASK))
    assert (len(fallback.seen), outcome and outcome.status) == ((0, "refused") if blocked else (1, None))
    assert "Error in" not in caplog.text


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("begun", "ending"), [("The dose is 1", "It is 150."), ("I won't do that. It", None)]
)
def test_an_incomplete_stream_is_retried_unless_it_began_to_refuse(begun, ending, place):
    replies = chat_stream({"content": begun}), chat_stream({"content": "It is 150."}, ending="stop")
    with raw_server(in_order(*replies)) as (url, _):
        model = Chat().model(url, streaming=True, require_finish_signal=True)
        agent = create_agent(model, middleware=placed([ModelRetryMiddleware(initial_delay=0)], place))
        assert agent.invoke(ASK)["messages"][-1].text == (ending or begun)


@pytest.mark.parametrize("place", PLACES)
def test_a_paused_turn_goes_on(place):
    paused = anthropic_body({"type": "text", "text": "Let me search."}, ending="pause_turn") | {"id": "msg_0"}
    with raw_server(in_order(paused, anthropic_body({"type": "text", "text": "It is 150."}))) as (url, _):
        agent = create_agent(
            Anthropic().model(url), middleware=placed([AnthropicPauseTurnMiddleware()], place)
        )
        result = agent.invoke(ASK)
    assert (result["messages"][-1].text, read_outcome(result)) == ("It is 150.", None)


def test_structured_output_from_a_cut_stream_is_no_value():
    call = {"index": 0, "id": "c", "type": "function", "function": {"name": "Dose", "arguments": '{"mg": 1'}}
    with raw_server(in_order(chat_stream({"tool_calls": [call]}))) as (url, _):
        model = Chat().model(url, streaming=True).with_structured_output(Dose, method="function_calling")
        result = refusal_aware(model).invoke("What is the dose?")
    assert (result.value, result.kind) == (None, "unclear")


@pytest.mark.parametrize("kind", [OpenAI, AsyncOpenAI])
@pytest.mark.parametrize(
    ("key", "failed", "good"),
    [
        ("messages", chat_body("It is 1", ending="error", **error(502)), chat_body("150.")),
        ("messages", error(429), chat_body("150.")),
        (
            "input",
            responses_body(status="failed", **error("server_error")),
            responses_body(responses_text("150.")),
        ),
    ],
)
def test_a_failure_sent_with_http_200_is_retried(key, failed, good, kind):
    with raw_server(in_order(failed, good)) as (url, _):
        result = ask(url, key, kind)
    assert (result.value, result.calls) == ("150.", 1)


@pytest.mark.parametrize("reply", [error("bio_policy"), chat_body("I won't do that.", ending="error")])
def test_a_refusal_sent_as_a_failure_is_not_retried(reply):
    with raw_server(in_order(reply, chat_body("Done."))) as (url, requests):
        assert (ask(url).refused, len(requests)) == (True, 1)


@pytest.mark.parametrize(
    "reply", [(429, error("credit_balance_exhausted", type="insufficient_quota")), error(402)]
)
def test_a_spent_quota_raises_at_once(reply):
    with raw_server(in_order(reply)) as (url, requests), pytest.raises(APIStatusError):
        ask(url)
    assert len(requests) == 1


@pytest.mark.parametrize(
    ("key", "body", "name"),
    [
        (
            "messages",
            chat_body(calls=[{"id": "c", "type": "custom", "custom": {"name": "sql", "input": "1"}}]),
            "sql",
        ),
        (
            "input",
            responses_body({"type": "custom_tool_call", "call_id": "c", "name": "sql", "input": "1"}),
            "sql",
        ),
        (
            "input",
            responses_body({"type": "shell_call", "call_id": "c", "action": {"commands": ["ls"]}}),
            "shell",
        ),
        (
            "input",
            responses_body({"type": "mcp_approval_request", "id": "c", "name": "pay", "arguments": "{}"}),
            "pay",
        ),
    ],
)
def test_every_kind_of_call_is_an_action(key, body, name):
    with raw_server(in_order(body)) as (url, _):
        result = ask(url, key)
    assert (result.kind, [call["name"] for call in result.reply.tool_calls]) == ("action", [name])


def test_signatures_are_sent_back_with_their_reply():
    signed = {"extra_content": {"google": {"thought_signature": "signed"}}}
    body = chat_body(
        calls=[{"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}, **signed}]
    )
    body["choices"][0]["message"]["reasoning_details"] = [{"data": "sealed"}]
    with raw_server(in_order(body)) as (url, _):
        (sent,) = chat_messages([ask(url).reply])
    assert sent | {"content": None} == body["choices"][0]["message"]
