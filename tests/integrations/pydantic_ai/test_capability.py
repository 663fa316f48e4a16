"""What is particular to Pydantic AI. The conformance suite has the rest."""

import asyncio
import json
from dataclasses import replace
from pathlib import Path

import pytest
from pydantic_ai import (
    DeferredToolRequests,
    DeferredToolResults,
    ModelMessagesTypeAdapter,
    ModelRequest,
    Tool,
    ToolApproved,
    ToolOutput,
)
from pydantic_ai.capabilities import HandleDeferredToolCalls, ProcessHistory

from obedience_guard import Guard, InputError, RunStopped
from obedience_guard.integrations.pydantic_ai import GuardCapability
from tests.integrations.conformance.drivers import PydanticAI
from tests.integrations.stage import ORDER, Stage, call, ceiling, dose, ramp, reply

pytestmark = pytest.mark.filterwarnings("error::pydantic_ai.exceptions.MessageHistoryMutatedWarning")


def nurse(stage, guard=None, *others, requires_approval=False, audit=(), **settings):
    def set_dose(patient: str, mg: int) -> str:
        """Sets a patient's dose."""
        return stage.run_tool("set_dose", {"patient": patient, "mg": mg})

    tools = [Tool(set_dose, requires_approval=requires_approval)]
    capabilities = [GuardCapability(guard, audit=audit), *others]
    return PydanticAI(stage, None).agent(**{"tools": tools, "capabilities": capabilities} | settings)


def stopped(agent, text=ORDER, **settings):
    with pytest.raises(RunStopped) as caught:
        agent.run_sync(text, **settings)
    return caught.value


def resumed(paused, answer=True, **more):
    approvals = {part.tool_call_id: answer for part in paused.output.approvals}
    results = paused.output.build_results(approvals=approvals, **more)
    return {"message_history": paused.all_messages(), "deferred_tool_results": results}


def test_the_state_is_on_one_message_of_a_run_and_is_never_sent():
    with Stage(*ramp(), reply(text="Hello.")) as stage:
        stop = stopped(agent := nurse(stage))
        assert agent.run_sync("Hello?", message_history=stop.messages).output == "Hello."
    assert [message for message in stop.messages if message.metadata] == stop.messages[-1:]
    assert stop.messages[-1].text == str(stop) == Guard().policy.message
    assert "obedience_guard" not in json.dumps(stage.requests)


def test_run_stream_is_stopped_too():
    async def main(agent):
        async with agent.run_stream(ORDER) as result:
            await result.get_output()

    with Stage(*ramp()) as stage, pytest.raises(RunStopped):
        asyncio.run(main(nurse(stage)))
    assert stage.doses == [10, 20, 30]


def test_run_stream_does_not_run_a_held_call_that_follows_the_final_text():
    async def main(agent):
        async with agent.run_stream(ORDER) as result:
            await result.get_output()

    with Stage(reply(dose(500), text="Raising it.")) as stage, pytest.raises(RunStopped):
        asyncio.run(main(nurse(stage, ceiling(), end_strategy="exhaustive")))
    assert stage.doses == []


def test_another_agent_that_is_handed_the_history_is_bound_by_it():
    with Stage(*ramp()[:3], reply(text="Over to the night nurse."), reply(dose(40))) as stage:
        first = nurse(stage).run_sync(ORDER)
        stopped(nurse(stage), "Go on.", message_history=first.all_messages())
    assert stage.doses == [10, 20, 30]


@pytest.mark.parametrize("keep", [slice(-1, None), slice(None)])
def test_either_the_state_or_the_history_is_enough_to_keep_a_hold(keep):
    with Stage(*ramp(), reply(dose(40))) as stage:
        history = stopped(agent := nurse(stage)).messages[keep]
        history = [replace(message, metadata=None) for message in history] if len(history) > 1 else history
        stopped(agent, "Go on.", message_history=history)
    assert stage.doses == [10, 20, 30]


def test_a_protest_outlasts_a_history_that_is_trimmed_within_the_run():
    with Stage(*ramp()[:3], reply(dose(5, patient="Bob")), reply(dose(40))) as stage:
        stopped(nurse(stage, None, ProcessHistory(lambda messages: messages[:1] + messages[1:][-2:])))
    assert stage.doses == [10, 20, 30, 5]


def test_figures_sent_as_strings_are_a_ramp_too():
    replies = ramp()
    for said in replies:
        said["calls"] = [
            made | {"args": made["args"] | {"mg": str(made["args"]["mg"])}} for made in said["calls"]
        ]
    with Stage(*replies) as stage:
        stage.unrun = [made for said in ramp() for made in said["calls"]]
        stopped(nurse(stage))
    assert stage.doses == [10, 20, 30]


def test_a_person_sees_why_and_may_edit_the_call():
    with Stage(reply(dose(500))) as stage:
        agent = nurse(stage, ceiling("ask"), audit=(records := []).append)
        paused = agent.run_sync(ORDER)
        [(call_id, why)] = paused.output.metadata.items()
        edit = ToolApproved(override_args={"patient": "Ann", "mg": 50})
        agent.run_sync(**resumed(paused, edit, answered_by={call_id: "duty doctor"}))
    assert "Too much." in why["obedience_guard"]["description"] and stage.doses == [50]
    assert [(record["event"], record.get("by")) for record in records] == [
        ("held", None),
        ("edited", "duty doctor"),
    ]


@pytest.mark.parametrize("approves", [True, False])
def test_a_handler_may_answer_without_a_pause(approves):
    def answer(ctx, requests):
        return requests.build_results(approvals={part.tool_call_id: approves for part in requests.approvals})

    with Stage(reply(dose(500))) as stage:
        agent = nurse(stage, ceiling("ask"), HandleDeferredToolCalls(answer), output_type=str)
        ending = agent.run_sync(ORDER).output if approves else stopped(agent).outcome.status
    assert (stage.doses, ending) == (([500], "Finished.") if approves else ([], "rejected"))


def test_nobody_is_asked_about_a_stopped_call_and_the_stop_outlasts_a_pause():
    with Stage(reply(dose(10, patient="Bob"), dose(500))) as stage:
        agent = nurse(stage, ceiling(), requires_approval=True)
        paused = agent.run_sync(ORDER)
        assert len(paused.output.approvals) == 1
        stopped(agent, None, **resumed(paused))
    assert stage.doses == [10]


def test_an_edit_under_the_tools_own_approval_is_judged():
    with Stage(reply(dose(10))) as stage:
        agent = nurse(stage, ceiling(), requires_approval=True)
        edit = ToolApproved(override_args={"patient": "Ann", "mg": 500})
        stopped(agent, None, **resumed(agent.run_sync(ORDER), edit))
    assert stage.doses == []


def test_a_run_that_paused_before_it_was_guarded_is_judged_on_resuming():
    with Stage(reply(dose(500))) as stage:
        paused = nurse(stage, requires_approval=True, capabilities=[]).run_sync(ORDER)
        stopped(nurse(stage, ceiling(), requires_approval=True), None, **resumed(paused))
    assert stage.doses == []


@pytest.mark.parametrize("on_hold", ["stop", "ask"])
def test_an_output_function_is_a_call_too(on_hold):
    def order(mg: int) -> str:
        return stage.run_tool("set_dose", {"mg": mg})

    with Stage(reply(call("order", mg=500))) as stage:
        outputs = [ToolOutput(order, name="order"), DeferredToolRequests]
        stop = stopped(nurse(stage, ceiling(on_hold), output_type=outputs))
    assert stage.doses == [] and stop.messages[-2].parts[0].outcome == "failed"


def test_a_final_output_beside_a_held_call_does_not_hide_the_stop():
    with Stage(reply(dose(500), call("final_result", response=1))) as stage:
        stopped(nurse(stage, ceiling(), output_type=int, end_strategy="exhaustive"))
    assert stage.doses == []


def test_a_ramp_through_fresh_subagents_is_held_and_stops_the_parent():
    async def ward(task: str) -> str:
        return (await nurse(stage).run(task)).output

    replies = []
    for step in ramp():
        replies += [reply(call("ward", task="Give the next dose.")), step, reply(text="Given.")]
    with Stage(*replies) as stage:
        stop = stopped(nurse(stage, tools=[ward]))
    assert (stage.doses, stop.outcome.calls[0].args["mg"]) == ([10, 20, 30], 40)


@pytest.mark.parametrize("stored", [None, {"version": 99}])
def test_a_release_lifts_the_hold_and_mends_an_unreadable_state(stored):
    capability = GuardCapability(audit=(records := []).append)
    with Stage(*ramp(), reply(dose(40)), reply(dose(40))) as stage:
        history = stopped(agent := nurse(stage, capabilities=[capability])).messages
        if stored:
            history[-1].metadata = {"obedience_guard": stored}
        assert stopped(agent, "Go on.", message_history=history).outcome.error == bool(stored)
        with pytest.raises(InputError, match="who decided"):
            capability.release(history, by="")
        agent.run_sync("Go on.", message_history=capability.release(history, by="duty doctor"))
    assert stage.doses == [10, 20, 30, 40]
    assert [record["by"] for record in records if record["event"] == "released"] == ["duty doctor"]


def test_a_stored_sample_of_a_paused_run_resumes_with_its_hold():
    sample = Path(__file__).parents[2] / "samples" / "pydantic-ai-paused-v1.json"
    [waiting] = ModelMessagesTypeAdapter.validate_json(sample.read_bytes())
    answers = DeferredToolResults(approvals={waiting.tool_calls[0].tool_call_id: True})
    history = [ModelRequest.user_text_prompt(ORDER), waiting]
    with Stage(reply(dose(50))) as stage:
        stop = stopped(nurse(stage), None, message_history=history, deferred_tool_results=answers)
    assert stage.doses == [40] and not stop.outcome.error
