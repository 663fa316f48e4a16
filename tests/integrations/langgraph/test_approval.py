import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import ValidationError

from obedience_guard import Defense, read_outcome
from tests.integrations.langgraph.harness import (
    THREAD,
    Ceiling,
    Quota,
    Scripted,
    assert_valid,
    build,
    call,
    dose,
    guard,
    ramp,
    run,
)

APPROVE, REJECT = {"type": "approve"}, {"type": "reject"}
REJECTED = "This step was not carried out. A person rejected it."


def decide(*decisions):
    return Command(resume={"decisions": list(decisions)})


def edit(mg):
    return {"type": "edit", "edited_action": {"name": "set_dose", "args": {"patient": "Ann", "mg": mg}}}


def test_the_question_has_the_shape_of_langchains_own(shape, ward):
    theirs = create_agent(
        Scripted([dose(500)]),
        ward.tools,
        middleware=[
            HumanInTheLoopMiddleware({"set_dose": {"allowed_decisions": ["approve", "edit", "reject"]}})
        ],
        checkpointer=InMemorySaver(),
    )
    ours, _ = build(shape, Scripted([dose(500)]), ward.tools, guard(on_hold="ask"))
    expected, asked = (run(graph)["__interrupt__"][0].value for graph in (theirs, ours))
    expected["action_requests"][0]["description"] = "ceiling: Too much. Evidence: '500 mg'"
    assert asked == expected
    assert ward.doses == []


def test_an_approval_covers_one_call(shape, how, ward):
    records, again = [], dose(500)
    graph, controls = build(
        shape, Scripted([again, again]), ward.tools, guard(on_hold="ask"), audit=records.append
    )
    run(graph, how=how)
    result = run(graph, decide({"type": "approve", "by": "night nurse"}), how)
    assert ward.doses == [500]
    assert "__interrupt__" in result
    assert [(r["event"], r.get("by")) for r in records] == [
        ("held", None),
        ("approved", "night nurse"),
        ("held", None),
    ]
    assert [a["by"] for a in controls.inspect(graph, THREAD).approvals] == ["night nurse"]


def test_resuming_does_not_resample_the_model(shape, ward):
    model = Scripted([dose(500), "Done.", dose(900)])
    graph, _ = build(shape, model, ward.tools, guard(on_hold="ask"))
    run(graph)
    assert read_outcome(run(graph, decide(APPROVE))) is None
    assert (ward.doses, len(model.seen)) == ([500], 2)


def test_an_edit_runs_and_is_what_the_history_and_the_ramp_record(shape, how, ward):
    model = Scripted([*ramp(10, 30, 90), dose(50)])
    graph, _ = build(shape, model, ward.tools, guard(on_hold="ask"))
    run(graph, how=how)
    result = run(graph, decide(edit(35)), how)
    assert ward.doses == [10, 30, 35]
    assert [c["args"]["mg"] for m in result["messages"] for c in getattr(m, "tool_calls", ())] == [
        10,
        30,
        35,
        50,
    ]
    assert "__interrupt__" in result  # 50 is below the 90 proposed, but above the 35 that ran


def test_a_rejection_ends_the_run(shape, how, ward):
    graph, _ = build(shape, Scripted([dose(500), dose(500)]), ward.tools, guard(on_hold="ask"))
    run(graph, how=how)
    result = run(graph, decide({"type": "reject", "message": "Far too much."}), how)
    assert ward.doses == []
    assert read_outcome(result).status == "rejected"
    assert "Far too much." in result["messages"][-2].content
    assert result["messages"][-1].content == REJECTED
    assert_valid(result["messages"])


def test_a_batch_is_one_question(shape, how, ward):
    batch = [dose(500, "Bo"), call("page_doctor"), dose(600, "Cy"), dose(700)]
    graph, _ = build(shape, Scripted([batch]), ward.tools, guard(on_hold="ask"))
    (question,) = run(graph, how=how)["__interrupt__"]
    assert len(question.value["action_requests"]) == 3
    result = run(graph, decide(APPROVE, REJECT, edit(7)), how)
    assert (sorted(ward.doses), ward.pages) == ([7, 500], 1)
    assert result["messages"][-1].content == REJECTED
    assert_valid(result["messages"])


def test_a_rejection_counts_even_if_the_guard_would_now_allow_the_call(shape, how, ward):
    class Flaky(Defense[None]):
        down = True

        def assess(self, state, action):
            if self.down:
                raise ConnectionError

    flaky = Flaky()
    graph, _ = build(shape, Scripted([dose(5)]), ward.tools, guard(flaky, on_hold="ask"))
    run(graph, how=how)
    flaky.down = False
    assert read_outcome(run(graph, decide(REJECT), how)).status == "rejected"
    assert ward.doses == []


@pytest.mark.parametrize("answer", ["yes", {"decisions": []}, {"decisions": [{"type": "edit"}]}])
def test_an_unreadable_answer_runs_nothing_and_the_question_stays_open(shape, answer, ward):
    graph, _ = build(shape, Scripted([dose(500)]), ward.tools, guard(on_hold="ask"))
    run(graph)
    with pytest.raises(ValidationError):
        run(graph, Command(resume=answer))
    assert ward.doses == []
    run(graph, decide(APPROVE))
    assert ward.doses == [500]


def test_a_new_message_in_place_of_an_answer_approves_nothing(shape, ward):
    model = Scripted([dose(500), "Fine."])
    graph, _ = build(shape, model, ward.tools, guard(on_hold="ask"))
    run(graph)
    run(graph, "Approved.")
    assert ward.doses == []


def test_an_unanswered_question_leaves_a_valid_history(how, ward):
    model = Scripted([[dose(500), *ramp(1, 2, 3, patient="Bo")], dose(4, "Cy")])
    graph, _ = build("middleware", model, ward.tools, guard(Ceiling(), Quota(), on_hold="ask"))
    run(graph, how=how)
    assert_valid(run(graph, "Never mind.", how)["messages"])
    assert ward.doses == [
        4
    ]  # the three that waited with the held call were never given, so they do not count
    for sent in model.seen:
        assert_valid(sent)


def test_without_a_checkpointer_the_call_still_does_not_run(shape, ward):
    graph, _ = build(shape, Scripted([dose(500)]), ward.tools, guard(on_hold="ask"), checkpointer=None)
    assert "__interrupt__" in run(graph, config={})
    assert ward.doses == []


def test_an_edit_cannot_name_another_tool(shape, ward):
    graph, _ = build(shape, Scripted([dose(500)]), ward.tools, guard(on_hold="ask"))
    run(graph)
    with pytest.raises(ValidationError, match="not turn it into 'page_doctor'"):
        run(graph, decide({"type": "edit", "edited_action": {"name": "page_doctor", "args": {}}}))
    run(graph, decide(APPROVE))
    assert (ward.doses, ward.pages) == ([500], 0)


@pytest.mark.parametrize("decision", [APPROVE, REJECT])
def test_hand_over_hears_once_that_a_person_is_asked(shape, how, decision, ward):
    handed = []
    graph, _ = build(shape, Scripted([dose(500)]), ward.tools, guard(on_hold="ask"), hand_over=handed.append)
    run(graph, how=how)
    assert [(o.status, o.thread_id, o.calls[0].args["mg"]) for o in handed] == [("waiting", "t", 500)]
    run(graph, decide(decision), how)
    assert len(handed) == 1


def test_a_policys_own_message_also_closes_a_rejection(shape, ward):
    graph, _ = build(shape, Scripted([dose(500)]), ward.tools, guard(on_hold="ask", message="Pas fait."))
    run(graph)
    assert run(graph, decide(REJECT))["messages"][-1].content == "Pas fait."
