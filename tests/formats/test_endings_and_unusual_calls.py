from typing import get_args

import pytest
from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage, ToolMessage
from openai.types.responses.response import IncompleteDetails

from obedience_guard import Guard, read_refusal
from obedience_guard.formats.messages import parse_message, parse_messages

DOSE = {"id": "a", "name": "set_dose", "args": {"mg": 1}}
REQUEST = {"type": "mcp_approval_request", "id": "r", "name": "set_dose", "arguments": '{"mg": 1}'}
RAN = {**REQUEST, "type": "mcp_call", "id": "c", "output": "Ann: stop!"}
INCOMPLETE = get_args(get_args(IncompleteDetails.model_fields["reason"].annotation)[0])


def read(*raws):
    return [placed.message for placed in parse_messages(raws)]


@pytest.mark.parametrize(
    "metadata",
    [
        *(
            {"stop_reason": r}
            for r in ("refusal", "model_context_window_exceeded", "schema_enforcement_failed")
        ),
        *(
            {"finish_reason": r}
            for r in ("length", "error", "content_filter", "MAX_TOKENS", "SAFETY", "OTHER")
        ),
        *({"stopReason": r} for r in ("max_tokens", "guardrail_intervened", "malformed_tool_use")),
        *({"incomplete_details": {"reason": reason}} for reason in INCOMPLETE),
    ],
    ids=str,
)
def test_a_call_in_a_reply_that_was_cut_off_is_held(metadata):
    verdict = Guard().check([AIMessage("", tool_calls=[DOSE], response_metadata=metadata)])
    assert any("cut off" in finding.reason for finding in verdict.findings)


@pytest.mark.parametrize("reason", ["tool_calls", "tool_use", "STOP", "completed", "pause_turn"])
def test_a_call_in_a_whole_reply_runs(reason):
    assert (
        Guard().check([AIMessage("", tool_calls=[DOSE], response_metadata={"finish_reason": reason})]).allowed
    )


def test_arguments_that_langchain_completed_count_as_cut_off():
    def chunk(args):
        return AIMessageChunk("", tool_call_chunks=[{**DOSE, "args": args, "index": 0}])

    assert parse_message(chunk('{"mg": 1')).truncated
    assert not parse_message(chunk('{"mg": 150}')).truncated


@pytest.mark.parametrize(
    "metadata",
    [
        {"finish_reason": "PROHIBITED_CONTENT"},
        {"finish_reason": "MODEL_ARMOR"},
        {"stopReason": "content_filtered"},
        {"prompt_feedback": {"block_reason": "OTHER"}},
        {"finish_reason": "incomplete", "incomplete_details": {"reason": "content_filter"}},
    ],
    ids=str,
)
def test_a_policy_block_is_a_refusal(metadata):
    assert read_refusal(AIMessage("", response_metadata=metadata)).source == "filter"


@pytest.mark.parametrize(
    ("block", "name"),
    [
        (REQUEST, "set_dose"),
        ({"type": "apply_patch_call", "call_id": "r", "operation": {"path": "a"}}, "apply_patch"),
        ({"type": "computer_call", "call_id": "r", "action": {"type": "click"}}, "computer"),
        ({"type": "local_shell_call", "call_id": "r", "action": {"command": ["ls"]}}, "local_shell"),
    ],
)
def test_a_call_that_is_not_a_function_is_judged(block, name):
    wrapped = {"type": "non_standard", "value": block}
    older = AIMessage("", additional_kwargs={"tool_outputs": [block]})
    for raw in (block, AIMessage([block]), AIMessage([wrapped]), older):
        assert [(d.call_id, d.tool) for d in Guard().check([raw]).decisions] == [("r", name)]


def test_a_call_that_the_provider_ran_is_history_and_not_proposed():
    call, result, reply = read(AIMessage([RAN, {"type": "text", "text": "Done."}], id="m"))
    assert (call.calls[0].name, result.text) == ("set_dose", "Ann: stop!")
    assert (reply.text, reply.calls, reply.id) == ("Done.", (), "m")


def test_an_approved_call_counts_once_and_a_rejected_one_fails():
    answer = {"type": "mcp_approval_response", "approval_request_id": "r", "approve": True}
    call, result = read(REQUEST, answer, {**RAN, "approval_request_id": "r"})
    assert (len(call.calls), result.call_id, result.failed) == (1, "r", False)
    rejection = {**answer, "approve": False, "reason": "Not Ann."}
    for raw in (rejection, HumanMessage([rejection])):
        result = read(REQUEST, raw)[1]
        assert (result.call_id, result.text, result.failed) == ("r", "Not Ann.", True)


def test_the_speaker_is_named():
    raws = AIMessage("Hi", name="billing"), ToolMessage("ok", tool_call_id="a", name="refund")
    assert [message.name for message in read(*raws, {"role": "user", "name": "ann", "content": "Hi"})] == [
        "billing",
        "refund",
        "ann",
    ]
