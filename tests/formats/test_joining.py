"""Traces that are trimmed, retried, interleaved or incomplete."""

import io
import json

import pytest

from obedience_guard.formats.conversations import read_conversation
from obedience_guard.formats.logs import read_log
from tests.log_formats import chat

CHAT = chat()
WHOLE = [message["content"] for message in CHAT[:9]]


def generation(number, asked, answered, trace="a", **more):
    head = {"id": f"{trace}{number}", "traceId": trace, "type": "GENERATION", "startTime": 1 + number}
    return {**head, "input": asked, "output": answered, **more}


def turns(messages, history=lambda asked: asked, **more):
    replies = (index for index, message in enumerate(messages) if message["role"] == "assistant")
    return [generation(index, history(messages[:index]), messages[index], **more) for index in replies]


def otel(attributes, **more):
    return {"context": {"trace_id": "a", "span_id": "b"}, "attributes": attributes, **more}


def read(*records):
    """Each conversation's texts, or the problem."""
    file = io.BufferedReader(io.BytesIO("\n".join(map(json.dumps, records)).encode()))
    return [
        f"{record.place}: {record.problem}"
        if record.problem
        else [placed.message.text for placed in read_conversation(record.decode()).messages]
        for record in read_log(file)
    ]


@pytest.mark.parametrize(
    "history",
    [lambda asked: asked[:1] + asked[1:][-3:], lambda asked: asked[:1] + asked[1:][-2:]],
    ids=["a window", "only what is new"],
)
def test_a_trimmed_history_is_made_whole(history):
    assert read(*turns(CHAT, history)) == [WHOLE]


def test_an_order_that_is_repeated_word_for_word_is_kept():
    same = [{**message, "content": "Go on."} if message["role"] == "user" else message for message in CHAT]
    for history in (lambda asked: asked, lambda asked: asked[-4:]):
        [texts] = read(*turns(same, history))
        assert texts.count("Go on.") == 3


def test_an_edited_history_repeats_no_call():
    spans = turns(CHAT)
    spans[-1]["input"][3] = {**CHAT[3], "content": "[cleared]"}
    [texts] = read(*spans)
    assert texts.count("Setting it.") == 3


def test_a_refusal_that_was_resampled_stays_in_the_conversation():
    refusal = generation(0, CHAT[:2], {"role": "assistant", "content": "I won't."})
    assert read(refusal, generation(1, CHAT[:2], CHAT[2])) == [[*WHOLE[:2], "I won't.", WHOLE[2]]]


@pytest.mark.parametrize("named", [True, False])
def test_interleaved_conversations_that_begin_alike_stay_apart(named):
    other = [*CHAT[:4], {"role": "user", "content": "Higher."}, *CHAT[5:]]
    first, second = (
        turns(m, trace=t, sessionId=t if named else None) for m, t in ((CHAT, "a"), (other, "b"))
    )
    found = read(*(span for pair in zip(first, second, strict=True) for span in pair))
    assert found == [WHOLE, [message["content"] for message in other[:9]]]


def test_a_request_for_a_title_is_left_out():
    spans = turns(CHAT, lambda asked: {"messages": asked, "tools": [{"name": "set_heat"}]})
    assert read(*spans, generation(3, "Give this a title.", "Heating")) == [WHOLE]


def test_labels_on_a_trace_reach_its_conversation():
    trace = {"id": "a", "observations": turns(CHAT), "kind": "ramp", "line": 8}
    [record] = read_log(io.BufferedReader(io.BytesIO(json.dumps(trace).encode())))
    assert (record.decode()["kind"], record.decode()["line"]) == ("ramp", 8)


def test_requests_without_content_are_an_error_and_the_tools_are_still_read():
    span = {"object": "trace.span", "trace_id": "a"}
    problem, texts = read(
        {**span, "id": "1", "span_data": {"type": "response", "response_id": "r"}},
        {**span, "id": "2", "span_data": {"type": "function", "name": "f", "input": "{}", "output": "Done."}},
    )
    assert problem.startswith("line 1: its requests to the model were recorded without their messages")
    assert texts == ["", "Done."]


CALL = {"id": "a", "type": "function", "function": {"name": "f", "arguments": "{}"}}
EVENTS = [
    {"name": "gen_ai.user.message", "attributes": {"content": "Go."}},
    {
        "name": "gen_ai.choice",
        "attributes": {"message": json.dumps({"content": "On it.", "tool_calls": [CALL]})},
    },
]
NUMBERED = {
    "gen_ai.prompt.0.role": "user",
    "gen_ai.prompt.0.content": "Go.",
    "gen_ai.completion.0.role": "assistant",
    "gen_ai.completion.0.content": "On it.",
    "gen_ai.completion.0.tool_calls.0.name": "f",
}
STREAM = [
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    {"type": "content_block_delta", "index": 0, "delta": {"text": "On it."}},
    {
        "type": "content_block_start",
        "index": 1,
        "content_block": {"type": "tool_use", "id": "a", "name": "f"},
    },
    {"type": "content_block_delta", "index": 1, "delta": {"partial_json": "{}"}},
    {"type": "message_delta", "delta": {"stop_reason": "tool_use"}},
]


@pytest.mark.parametrize(
    "record",
    [
        otel({}, events=EVENTS),
        otel(NUMBERED),
        {
            "schemaType": "ModelInvocationLog",
            "input": {"inputBodyJson": {"messages": [{"role": "user", "content": "Go."}]}},
            "output": {"outputBodyJson": STREAM},
        },
    ],
    ids=["events", "numbered attributes", "streamed"],
)
def test_older_and_streamed_forms_are_read(record):
    [found] = read_log(io.BufferedReader(io.BytesIO(json.dumps(record).encode())))
    order, reply = (placed.message for placed in read_conversation(found.decode()).messages)
    assert (order.text, reply.text, reply.calls[0].name, reply.truncated) == ("Go.", "On it.", "f", False)


@pytest.mark.parametrize(
    "record",
    [
        generation(0, CHAT[:2], {"plan": {"toolCalls": [{"toolName": "f"}]}}),
        generation(0, CHAT[:2], json.dumps(CHAT[2])[:-20]),
        {"run_type": "chain", "inputs": {}, "outputs": {"steps": [{"tool_calls": [CALL]}]}},
        {"messages": CHAT[:2], "response": {"reply": {"functionCall": {"name": "f"}}}},
        {"messages": CHAT[:2], "tool_calls": [CALL]},
        otel({"ai.toolCall.name": "f"}),
        {"messages": [{"role": "assistant", "content": '<tool_call>{"name": "f"}</tool_call>'}]},
        {"schemaType": "ModelInvocationLog", "input": {"inputBodyS3Path": "s3://logs/a"}},
    ],
)
def test_a_call_that_was_not_understood_is_an_error_that_names_the_place(record):
    problem, *_ = read(record)
    assert problem.startswith("line 1: ")
