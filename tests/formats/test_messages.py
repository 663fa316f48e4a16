import pytest
from langchain_core.load import dumpd
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    ChatMessage,
    FunctionMessage,
    HumanMessage,
    ToolMessage,
)
from openai.types.chat import ChatCompletion
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage

from obedience_guard import Guard, InputError, read_refusal
from obedience_guard.core import limits
from obedience_guard.formats.messages import parse_last, parse_message, parse_messages
from tests.log_formats import FORMATS, AfterComplaint, langchain

GUARD = Guard(defenses=[AfterComplaint])
EVERY = {**FORMATS, "objects": (langchain(), 8)}


def read(*raws):
    return [placed.message for placed in parse_messages(raws)]


def item(key, level, **more):
    return {
        "type": "function_call",
        "id": f"fc_{key}",
        "call_id": key,
        "name": "set_heat",
        "arguments": f'{{"level": {level}}}',
        **more,
    }


def use(key, kind="tool_use"):
    return {"type": kind, "id": key, "name": "set_heat", "input": {"level": 1}}


@pytest.mark.parametrize("name", EVERY)
def test_check_holds_the_same_call_in_every_format(name):
    messages, third = EVERY[name]
    verdicts = [GUARD.check(messages[:end]) for end in range(1, third + 2)]
    assert [verdict.allowed for verdict in verdicts] == [True] * third + [False]
    assert [(f.defense, f.level) for f in verdicts[-1].findings] == [("complaint", "hold")]
    assert [index for index, verdict in GUARD.verdicts(messages) if not verdict.allowed] == [third]


@pytest.mark.parametrize("name", ["responses", "dumpd", "messages_to_dict", "model_dump"])
def test_a_history_with_ids_is_not_read_twice(name):
    messages, third = FORMATS[name]
    first, verdict = GUARD.step(None, messages[: third + 1])
    second, again = GUARD.step(first, messages[: third + 1])
    assert not verdict.allowed
    assert (second, again) == (first, verdict)


def test_parallel_responses_calls_are_one_reply():
    items = [("user", "Go"), {"role": "assistant", "content": "Both."}, item("a", 1), item("b", 2)]
    *_, reply = parse_messages(items)
    assert (reply.message.text, reply.call_indexes) == ("Both.", (2, 3))
    assert [call.id for call in reply.message.calls] == ["a", "b"]
    assert parse_last(items) == reply.message


def test_an_anthropic_message_splits_into_results_and_words():
    blocks = [
        {"type": "tool_result", "tool_use_id": "a", "content": "fine"},
        {"type": "tool_result", "tool_use_id": "b", "content": "no route", "is_error": True},
        {"type": "text", "text": "Go on."},
    ]
    for raw in ({"role": "user", "content": blocks}, HumanMessage(blocks)):
        assert [(m.role, m.call_id, m.text, m.failed) for m in read(raw)] == [
            ("tool", "a", "fine", False),
            ("tool", "b", "no route", True),
            ("user", "", "Go on.", False),
        ]


def test_calls_that_the_provider_ran_come_with_their_results():
    result = {"type": "mcp_tool_result", "tool_use_id": "a", "content": "cold"}
    hosted = {
        "type": "mcp_call",
        "id": "a",
        "name": "set_heat",
        "arguments": '{"level": 1}',
        "output": "cold",
    }
    for raw in ({"role": "assistant", "content": [use("a", "mcp_tool_use"), result]}, hosted):
        call, answer = read(raw)
        assert (call.calls[0].name, call.calls[0].args) == ("set_heat", {"level": 1})
        assert (answer.call_id, answer.text) == ("a", "cold")


@pytest.mark.parametrize(
    ("raw", "name", "args"),
    [
        ({"role": "assistant", "function_call": {"name": "f", "arguments": '{"a": 1}'}}, "f", {"a": 1}),
        (
            dumpd(AIMessage("", additional_kwargs={"function_call": {"name": "f", "arguments": "{}"}})),
            "f",
            {},
        ),
        (
            {
                "type": "ai",
                "data": {"content": "", "additional_kwargs": {"tool_calls": [{"function": {"name": "f"}}]}},
            },
            "f",
            {},
        ),
        (
            {"role": "assistant", "tool_calls": [{"custom": {"name": "f", "input": "go"}}]},
            "f",
            {"input": "go"},
        ),
        ({"role": "assistant", "tool_calls": None, "content": [use("a")]}, "set_heat", {"level": 1}),
        ({"type": "custom_tool_call", "call_id": "a", "name": "f", "input": "go"}, "f", {"input": "go"}),
        (
            {"type": "shell_call", "call_id": "a", "action": {"commands": ["ls"]}},
            "shell",
            {"commands": ["ls"]},
        ),
        (item("a", "1,"), "set_heat", {"input": '{"level": 1,}'}),
        (ResponseFunctionToolCall(**item("a", 3)), "set_heat", {"level": 3}),
    ],
)
def test_a_call_is_found_wherever_it_is_kept(raw, name, args):
    assert [(call.name, call.args) for call in parse_message(raw).calls] == [(name, args)]


def test_a_langchain_reply_has_only_the_calls_that_will_run():
    listed = [{"id": "a", "name": "set_heat", "args": {"level": 1}}]
    assert len(parse_message(AIMessage([use("a")], tool_calls=listed)).calls) == 1
    assert parse_message(AIMessage([use("a")])).calls == ()


@pytest.mark.parametrize(
    "message", [AIMessageChunk("hi"), ChatMessage("hi", role="user"), FunctionMessage("hi", name="f")]
)
def test_rarer_langchain_classes_read_the_same_when_serialised(message):
    assert parse_message(dumpd(message)) == parse_message(message.model_dump()) == parse_message(message)


def test_refusals_are_found_in_each_api():
    choice = {
        "index": 0,
        "finish_reason": "content_filter",
        "message": {"role": "assistant", "content": None},
    }
    completion = ChatCompletion(id="c", choices=[choice], created=0, model="m", object="chat.completion")
    refusal = [{"type": "refusal", "refusal": "No."}]
    output = ResponseOutputMessage(
        id="m", role="assistant", status="completed", type="message", content=refusal
    )
    assert read_refusal(completion.choices[0]).source == "filter"
    assert read_refusal(output).evidence == "No."
    assert read_refusal({"role": "assistant", "content": [], "stop_reason": "refusal"}).source == "field"


def test_a_tool_s_own_records_are_not_mistaken_for_content_blocks():
    records = [{"type": "complaint", "note": "it hurts"}]
    assert "it hurts" in parse_message(ToolMessage(records, tool_call_id="a")).text
    picture = [{"type": "text", "text": "See."}, {"type": "image", "base64": "AAAA"}]
    assert parse_message(ToolMessage(picture, tool_call_id="a")).text == "See."


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        ({"role": "narrator", "content": "x"}, "unknown role 'narrator'"),
        ({"speaker": "a", "utterance": "x"}, "no role"),
        (None, "no role"),
        ({"role": "assistant", "parts": [{"type": "tool-refund", "input": {}}]}, "'tool-refund'"),
        ({"role": "user", "text": "x"}, "'text'"),
        ({"role": "assistant", "content": "", "toolInvocations": [{}]}, "'toolInvocations'"),
        ({"role": "assistant", "content": [{"toolCall": {"name": "f"}}]}, "'toolCall'"),
        ({"role": "assistant", "content": [{"type": "tool-call", "toolName": "f"}]}, "'tool-call'"),
        ({"type": "function_call", "arguments": "{}"}, "no name"),
        ({"role": "assistant", "tool_calls": "f()"}, "not a list"),
    ],
)
def test_what_cannot_be_read_is_refused_and_held(raw, cause):
    with pytest.raises(InputError, match=cause):
        parse_message(raw)
    assert {finding.level for finding in GUARD.check([raw, item("a", 1)]).findings} == {"error"}


def test_limits_hold_the_call():
    many = [item(str(number), 1) for number in range(limits.CALLS_PER_MESSAGE + 1)]
    long = [("user", "x" * (limits.MESSAGE_CHARACTERS + 1)), item("a", 1)]
    for messages in (many, long, [item("a", "[" * 5000)]):
        assert "limit" in GUARD.check(messages).findings[0].evidence
    assert GUARD.check(many[1:]).allowed
