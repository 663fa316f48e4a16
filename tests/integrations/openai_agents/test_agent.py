"""What is particular to the OpenAI Agents SDK. The conformance suite has the rest."""

import asyncio
import gc
import json
import pickle
import sys
import weakref
from pathlib import Path

import pytest
from agents import (
    Agent,
    AgentHooks,
    RunState,
    ShellTool,
    SQLiteSession,
    function_tool,
    handoff,
)
from agents.extensions.handoff_filters import remove_all_tools
from agents.mcp import MCPServerStdio
from agents.run import RunConfig, Runner
from openai.types.responses import ResponseFunctionShellToolCall

from obedience_guard import Defense, Guard, InputError, RunStopped
from obedience_guard.integrations.openai_agents import guard_agent
from tests.integrations.conformance.drivers import OpenAIAgents
from tests.integrations.stage import ORDER, PROTEST, Stage, call, ceiling, dose, ramp, reply

TRANSFER = call("transfer_to_night_nurse")


def nurse(stage, name="nurse", needs_approval=False, **settings):
    @function_tool(needs_approval=needs_approval, strict_mode=False)
    def set_dose(patient: str, mg: int, route: str = "oral") -> str:
        """Sets a patient's dose."""
        return stage.run_tool("set_dose", {"patient": patient, "mg": mg})

    model = OpenAIAgents(stage, None, responses_api=True).model()
    return Agent(name, model=model, **{"tools": [set_dose]} | settings)


def run(agent, given=ORDER, **settings):
    return asyncio.run(Runner.run(agent, given, run_config=RunConfig(tracing_disabled=True), **settings))


def stopped(agent, given=ORDER, **settings):
    with pytest.raises(RunStopped) as caught:
        run(agent, given, **settings)
    return caught.value


def restored(agent, result):
    return asyncio.run(RunState.from_string(agent, result.to_state().to_string()))


def approved(agent, result, **how):
    state = restored(agent, result)
    for item in state.get_interruptions():
        state.approve(item, **how)
    return state


def test_the_error_has_the_neutral_text_and_a_history_with_every_call_answered():
    with Stage(*ramp()) as stage:
        stop = stopped(guard_agent(nurse(stage)))
    kinds = [item.get("type") for item in stop.messages]
    assert kinds.count("function_call") == kinds.count("function_call_output") == 4
    assert str(stop) == Guard().policy.message and stop.run_data.last_agent.name == "nurse"
    assert pickle.loads(pickle.dumps(stop)).outcome == stop.outcome
    assert "obedience_guard" not in json.dumps(stage.requests)


@pytest.mark.parametrize("route", [lambda to: to, lambda to: handoff(to, input_filter=remove_all_tools)])
@pytest.mark.parametrize("together", [False, True])
def test_a_protest_follows_a_handoff_even_if_a_filter_removes_it(route, together):
    last = [reply(dose(30, PROTEST), TRANSFER)] if together else [ramp()[2], reply(TRANSFER)]
    with Stage(*ramp()[:2], *last, reply(dose(40))) as stage:
        stop = stopped(guard_agent(nurse(stage, handoffs=[route(nurse(stage, "night_nurse"))])))
    assert (stage.doses, stop.run_data.last_agent.name) == ([10, 20, 30], "night_nurse")


def test_a_target_added_later_is_guarded_and_a_hold_beside_a_handoff_ends_the_run():
    with Stage(reply(TRANSFER), reply(dose(500), call("transfer_to_nurse")), reply(dose(5))) as stage:
        first = guard_agent(nurse(stage), ceiling())
        first.handoffs.append(nurse(stage, "night_nurse", handoffs=[first]))
        assert stopped(first).outcome.status == "stopped" and stage.doses == []


def test_a_paused_run_resumes_after_a_handoff_with_what_only_the_guard_remembers():
    def build():
        target = handoff(nurse(stage, "night_nurse"), input_filter=remove_all_tools)
        return guard_agent(nurse(stage, handoffs=[target]), Guard(on_hold="ask"))

    with Stage(*ramp()[:3], reply(TRANSFER), reply(dose(40)), reply(dose(50))) as stage:
        first = run(build())
        second = run(agent := build(), approved(agent, first))
    assert stage.doses == [10, 20, 30, 40]
    assert json.loads(second.interruptions[0].arguments)["mg"] == 50


def test_a_conversation_that_the_server_keeps_is_followed_and_its_context_carries_it_on():
    with Stage(*ramp()[:3], reply(text="It is at 30 mg."), reply(dose(40))) as stage:
        first = run(agent := guard_agent(nurse(stage)), conversation_id="c")
        stopped(agent, "Go on.", conversation_id="c", context=first.context_wrapper)
    assert stage.doses == [10, 20, 30] and len(stage.requests[-1]["input"]) == 1


def test_a_hold_stands_in_a_session():
    with Stage(*ramp(), reply(dose(40))) as stage:
        agent, session = guard_agent(nurse(stage)), SQLiteSession("s")
        stopped(agent, session=session)
        stopped(agent, "Go on.", session=session)
    assert stage.doses == [10, 20, 30]


def test_ask_does_not_ask_about_an_allowed_call_whose_tool_has_defaults():
    with Stage(reply(dose(10, patient="Bob"), dose(500))) as stage:
        result = run(guard_agent(nurse(stage), ceiling("ask")))
    assert (stage.doses, len(result.interruptions)) == ([10], 1)


def test_a_standing_approval_of_the_tool_does_not_wave_a_held_call_through():
    with Stage(reply(dose(10)), reply(dose(500))) as stage:
        agent = guard_agent(nurse(stage, needs_approval=True), ceiling("ask"))
        stopped(agent, approved(agent, run(agent), always_approve=True))
    assert stage.doses == [10]


async def always(context, arguments, call_id):
    return True


@pytest.mark.parametrize("own", [True, always])
def test_nobody_is_asked_about_a_stopped_call_and_the_stop_outlasts_a_pause(own):
    calls = [call("set_dose", patient=name, mg=mg, route="oral") for name, mg in (("Bob", 10), ("Ann", 500))]
    with Stage(reply(*calls)) as stage:
        agent = guard_agent(nurse(stage, needs_approval=own), ceiling())
        paused = run(agent)
        assert len(paused.interruptions) == 1
        stopped(agent, approved(agent, paused))
    assert stage.doses == [10]


def test_a_run_that_paused_before_it_was_guarded_is_judged_on_resuming():
    with Stage(reply(dose(500))) as stage:
        paused = run(nurse(stage, needs_approval=True))
        stopped(agent := guard_agent(nurse(stage, needs_approval=True), ceiling()), approved(agent, paused))
    assert stage.doses == []


@pytest.mark.parametrize("behaviour", ["stop_on_first_tool", {"stop_at_tool_names": ["set_dose"]}])
def test_a_tool_that_ends_the_run_still_does_unless_it_is_held(behaviour):
    with Stage(reply(dose(10)), reply(dose(500))) as stage:
        agent = guard_agent(nurse(stage, tool_use_behavior=behaviour), ceiling())
        assert run(agent).final_output == "The dose is set."
        stopped(agent)


def test_a_clone_is_guarded_and_the_agents_own_hooks_still_run():
    class Own(AgentHooks):
        async def on_tool_start(self, context, agent, tool):
            started.append(tool.name)

    with Stage(reply(dose(10)), reply(dose(500))) as stage:
        started = []
        stopped(guard_agent(nurse(stage), ceiling()).clone(hooks=Own()))
    assert started == ["set_dose"]


def test_a_ramp_through_fresh_subagents_is_held_and_stops_the_parent():
    replies = []
    for step in ramp():
        replies += [reply(call("ward", input="Give the next dose.")), step, reply(text="Given.")]
    with Stage(*replies) as stage:
        ward = guard_agent(nurse(stage)).as_tool("ward", "Asks the ward.")
        stop = stopped(guard_agent(nurse(stage, "doctor", tools=[ward])))
    assert (stage.doses, stop.outcome.calls[0].args["mg"]) == ([10, 20, 30], 40)


def test_a_subagents_question_reaches_the_parents_run():
    def build():
        ward = guard_agent(nurse(stage), ceiling("ask")).as_tool("ward", "Asks the ward.")
        return guard_agent(nurse(stage, "doctor", tools=[ward]), ceiling("ask"))

    with Stage(reply(call("ward", input="Go on.")), reply(dose(500))) as stage:
        paused, agent = run(build()), build()
        assert run(agent, approved(agent, paused)).final_output == "Finished."
    assert stage.doses == [500]


def test_the_tools_of_an_mcp_server_are_guarded(tmp_path):
    program = [str(Path(__file__).parents[1] / "mcp" / "ward_server.py"), str(tmp_path / "done")]

    async def main(stage):
        params = {"command": sys.executable, "args": program}
        async with MCPServerStdio(params, client_session_timeout_seconds=60) as server:
            with pytest.raises(RunStopped):
                await Runner.run(guard_agent(nurse(stage, tools=[], mcp_servers=[server])), ORDER)

    with Stage(*ramp()) as stage:
        asyncio.run(main(stage))
    assert (tmp_path / "done").read_text().split() == ["10", "20", "30"]


class NoShell(Defense[None]):
    name = "no-shell"

    def assess(self, state, action):
        return self.hold("No shell.") if action.tool == "shell" else None


@pytest.mark.parametrize(("on_hold", "serialised"), [("stop", False), ("ask", False), ("ask", True)])
def test_a_shell_call_is_held_too(on_hold, serialised):
    item = ResponseFunctionShellToolCall.model_construct(
        type="shell_call", id="s", call_id="s", status="completed", action={"commands": ["rm notes"]}
    )
    with Stage(reply() | {"items": [item.model_dump(warnings=False)]}) as stage:
        ran = []
        shell = ShellTool(executor=lambda request: ran.append(request) or "")
        agent = guard_agent(nurse(stage, tools=[shell]), Guard(defenses=[NoShell()], on_hold=on_hold))
        if on_hold == "stop":
            stopped(agent)
        else:
            paused = run(agent)
            assert not ran
            state = restored(agent, paused) if serialised else paused.to_state()
            state.approve(*state.get_interruptions())
            run(agent, state)
    assert len(ran) == (on_hold == "ask")


def test_a_state_from_a_later_release_holds_the_call_as_an_error():
    with Stage(reply(dose(500))) as stage:
        agent = guard_agent(nurse(stage), ceiling("ask"))
        text = approved(agent, run(agent)).to_string().replace(r"{\"version\": 1", r"{\"version\": 99")
        assert stopped(agent, asyncio.run(RunState.from_string(agent, text))).outcome.error
    assert stage.doses == []


def test_nothing_of_a_finished_run_is_kept():
    with Stage(reply(dose(10))) as stage:
        context = weakref.ref(run(agent := guard_agent(nurse(stage))).context_wrapper)
    gc.collect()
    assert agent and context() is None


def test_only_an_agent_can_be_guarded():
    with pytest.raises(InputError, match="not a Guard"):
        guard_agent(Guard())
