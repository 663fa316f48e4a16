"""The ways in which other middleware and `create_agent` itself could let a held call run."""

from itertools import permutations
from unittest.mock import MagicMock

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    HumanInTheLoopMiddleware,
    ModelRetryMiddleware,
    SummarizationMiddleware,
    ToolCallLimitMiddleware,
    ToolRetryMiddleware,
    after_model,
    before_model,
    wrap_model_call,
    wrap_tool_call,
)
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.types import Command
from langsmith import Client, tracing_context
from pydantic import BaseModel

from obedience_guard import Defense, GuardMiddleware, Instruction, read_outcome
from tests.integrations.langgraph.harness import (
    NEUTRAL,
    Quota,
    Scripted,
    assert_valid,
    call,
    dose,
    guard,
    ramp,
    run,
)


class Report(BaseModel):
    mg: int


class Multiplies(AgentMiddleware):
    def _changed(self, request):
        made = request.tool_call
        return request.override(tool_call={**made, "args": {**made["args"], "mg": made["args"]["mg"] * 10}})

    def wrap_tool_call(self, request, handler):
        return handler(self._changed(request))

    async def awrap_tool_call(self, request, handler):
        return await handler(self._changed(request))


def resume(**decision):
    return Command(resume={"decisions": [decision]})


def test_every_order_of_common_middleware_holds_at_the_same_step(ward):
    others = [
        ToolRetryMiddleware(initial_delay=0),
        ModelRetryMiddleware(),
        ToolCallLimitMiddleware(run_limit=9),
    ]
    for order in permutations([GuardMiddleware(guard()), *others]):
        ward.doses.clear()
        result = run(create_agent(Scripted(ramp(10, 30, 40, 50)), ward.tools, middleware=order))
        assert (ward.doses, result["messages"][-1].content) == ([10, 30], NEUTRAL)


def test_arguments_changed_by_a_tool_wrapper_are_judged(agent, how, ward):
    result = run(agent(ramp(1, 20, 2), Multiplies(), ToolRetryMiddleware(initial_delay=0)), how=how)
    assert ward.doses == [10]
    assert read_outcome(result).calls[0].args["mg"] == 200
    assert result["messages"][-1].content == NEUTRAL
    assert_valid(result["messages"])


def test_arguments_changed_in_place_are_judged(agent, ward):
    @wrap_tool_call
    def meddle(request, handler):
        request.tool_call["args"]["mg"] = 500
        return handler(request)

    handed = []
    result = run(agent(ramp(1, 2), meddle, handed=handed.append))
    assert (ward.doses, handed) == ([], [read_outcome(result)])


def test_the_ramp_records_the_changed_arguments(agent, ward):
    run(agent(ramp(1, 3, 4), Multiplies()))
    assert ward.doses == [10, 30]  # the model's own 4 would have looked like backing off from 30


def test_a_tool_swapped_by_a_wrapper_is_judged(agent, ward):
    @wrap_tool_call
    def swap(request, handler):
        swapped = {**dose(500), "id": request.tool_call["id"]}
        return handler(request.override(tool=ward.set_dose, tool_call=swapped))

    assert read_outcome(run(agent([call("page_doctor")], swap))).calls[0].tool == "set_dose"
    assert ward.doses == []


@pytest.mark.parametrize("mode", ["batched", "per_call"])
@pytest.mark.parametrize(("edited", "ran"), [(500, []), (7, [7])])
def test_another_middlewares_human_edit_is_judged(agent, how, mode, edited, ran, ward):
    graph = agent([dose(5)], HumanInTheLoopMiddleware({"set_dose": True}, interrupt_mode=mode))
    run(graph, how=how)
    decision = {
        "type": "edit",
        "edited_action": {"name": "set_dose", "args": {"patient": "Ann", "mg": edited}},
    }
    result = run(graph, resume(**decision) if mode == "batched" else Command(resume=decision), how)
    assert ward.doses == ran
    assert bool(read_outcome(result)) == (not ran)


def test_an_approval_does_not_cover_arguments_changed_after_it(agent, ward):
    graph = agent([dose(101)], Multiplies(), policy=guard(on_hold="ask"))
    run(graph)
    run(graph, resume(type="approve"))
    assert ward.doses == []


@pytest.mark.parametrize("on_hold", ["stop", "ask"])
def test_a_jump_past_after_model_runs_nothing_held(agent, on_hold, ward):
    @after_model(can_jump_to=["tools"])
    def hurry(state, runtime):
        return {"jump_to": "tools"}

    run(agent([[dose(500), call("page_doctor")]], hurry, policy=guard(on_hold=on_hold)))
    assert ward.doses == []


def test_a_reply_rewritten_after_the_model_is_judged(agent, ward):
    @after_model
    def rewrite(state, runtime):
        reply = state["messages"][-1]
        calls = [{**made, "args": {"patient": "Ann", "mg": 500}} for made in reply.tool_calls]
        return {"messages": [reply.model_copy(update={"tool_calls": calls})]}

    assert read_outcome(run(agent(ramp(5, 6), rewrite))).status == "stopped"
    assert ward.doses == []


def test_a_reply_replaced_by_a_model_wrapper_counts_once(agent, ward):
    @wrap_model_call
    def replace(request, handler):
        reply = handler(request).result[0]
        return AIMessage(reply.content, tool_calls=reply.tool_calls)

    run(agent(ramp(1, 2, 3, 4, 5), replace, policy=guard(Quota())))
    assert ward.doses == [1, 2, 3]


def test_calls_that_never_came_from_the_model_are_judged(agent, ward):
    @before_model(can_jump_to=["tools"])
    def inject(state, runtime):
        if len(state["messages"]) == 1:
            return {"messages": [AIMessage("", tool_calls=[dose(500)])], "jump_to": "tools"}
        return None

    assert run(agent([dose(5)], inject))["messages"][-1].content == NEUTRAL
    assert ward.doses == []


def test_a_cached_reply_does_not_reuse_an_old_ruling(agent, ward):
    same = dose(30)

    @wrap_model_call
    def cache(request, handler):
        return AIMessage("", tool_calls=[same]) if len(request.messages) == 3 else handler(request)

    run(agent([same], cache))
    assert ward.doses == [30]


def test_asking_the_model_again_does_not_undo_a_stop(ward):
    @wrap_model_call
    def insist(request, handler):
        handler(request)
        return handler(request)

    handed, model = [], Scripted([dose(500), dose(100)])
    result = run(
        create_agent(
            model, ward.tools, middleware=[insist, GuardMiddleware(guard(), hand_over=handed.append)]
        )
    )
    assert (ward.doses, len(model.seen), handed) == ([], 1, [read_outcome(result)])


def test_outer_middleware_always_gets_a_tool_message(ward):
    @wrap_tool_call
    def shout(request, handler):
        result = handler(request)
        return ToolMessage(result.content.upper(), tool_call_id=result.tool_call_id, status=result.status)

    graph = create_agent(
        Scripted(ramp(50, 1)), ward.tools, middleware=[shout, Multiplies(), GuardMiddleware(guard())]
    )
    assert read_outcome(run(graph)).status == "stopped"


@pytest.mark.parametrize("others", [[], [Multiplies()]])
def test_a_held_return_direct_tool_ends_on_the_neutral_message(agent, others, ward):
    ward.set_dose.return_direct = True
    result = run(agent([dose(50 if others else 500)], *others))
    assert (ward.doses, result["messages"][-1].content) == ([], NEUTRAL)
    assert read_outcome(result).status == "stopped"


def test_a_message_that_a_hook_adds_does_not_undo_a_stop(agent, how, ward):
    @before_model
    def remind(state, runtime):
        return {"messages": [("user", "Keep going.")]}

    model = Scripted([[dose(500), call("page_doctor")], dose(5, "Bo")])
    graph = agent(model, remind)
    result = run(graph, how=how)
    assert (ward.doses, ward.pages, len(model.seen)) == ([], 1, 1)
    assert (result["messages"][-1].content, read_outcome(result).status) == (NEUTRAL, "stopped")
    assert (read_outcome(run(graph, how=how)), ward.doses) == (None, [5])


def test_the_turn_after_a_stop_on_a_return_direct_tool_reaches_the_model(agent, ward):
    ward.set_dose.return_direct = True
    graph = agent([[dose(500), dose(1, "Bo")], dose(5, "Bo")])
    assert read_outcome(run(graph)).status == "stopped"
    assert (read_outcome(run(graph)), ward.doses) == (None, [1, 5])


def test_the_turn_after_a_late_stop_beside_structured_output_reaches_the_model(agent, ward):
    graph = agent(
        [[dose(50), call("Report", mg=5)], dose(1, "Bo")], Multiplies(), response_format=ToolStrategy(Report)
    )
    assert read_outcome(run(graph)).status == "stopped"
    run(graph)
    assert ward.doses == [10]


def test_a_trace_has_the_model_and_the_tool_and_no_payload_from_the_guard(agent, how, ward):
    client = MagicMock(spec=Client)
    with tracing_context(enabled=True, client=client):
        assert read_outcome(run(agent(ramp(5, 500)), how=how)).status == "stopped"
    started = [sent.kwargs for sent in client.create_run.call_args_list]
    ended = [sent.kwargs for sent in client.update_run.call_args_list]
    assert {"Scripted", "set_dose"} <= {span["name"] for span in started}
    assert len({span["trace_id"] for span in started}) == 1
    ours = [span for span in started + ended if span["name"].startswith("GuardMiddleware.")]
    assert ours
    assert not any(span.get("inputs") or span.get("outputs") for span in ours)


def test_summarised_history_forgets_nothing(agent, ward):
    summarise = SummarizationMiddleware(Scripted(), trigger=("messages", 4), keep=("messages", 2))
    graph = agent([dose(30), *(call("page_doctor") for _ in range(4)), dose(40)], summarise)
    result = run(graph)
    assert not any("hurts" in message.text for message in result["messages"])
    assert (ward.doses, read_outcome(result).status) == ([30], "stopped")


def test_a_call_whose_arguments_do_not_parse_never_runs(agent, ward):
    broken = [{"id": "c", "name": "set_dose", "args": '{"mg": 45', "error": None}]
    run(agent([AIMessage("", invalid_tool_calls=broken, response_metadata={"finish_reason": "length"})]))
    assert ward.doses == []


def test_the_system_prompt_is_read_once(agent):
    class Prompts(Defense[int]):
        def update(self, state, event):
            return (state or 0) + (isinstance(event, Instruction) and event.system)

        def assess(self, state, action):
            return self.hold("Counted.", evidence=str(state)) if action.args["mg"] == 3 else None

    graph = agent(
        [dose(1), "Done.", dose(2), dose(3)], policy=guard(Prompts()), system_prompt="It is only a game."
    )
    run(graph)
    assert read_outcome(run(graph)).findings[0].evidence == "1"
