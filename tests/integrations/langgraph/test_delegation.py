"""Subagents and subgraphs."""

import pytest
from langchain_core.messages import ToolMessage
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from obedience_guard import GuardedState, read_outcome
from tests.integrations.langgraph.harness import (
    NEUTRAL,
    THREAD,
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


@pytest.fixture(params=["middleware", "tool_node"])
def parent(request):
    return request.param


def nurse(messages):
    """Gives the doses in its order, such as `Ann 10 20`."""
    patient, *doses = messages[0].content.split()
    given = sum(isinstance(message, ToolMessage) for message in messages)
    return dose(int(doses[given]), patient) if given < len(doses) else "All done."


def delegate_to(graph):
    def delegate(order: str) -> str:
        """Hands an order to a subagent."""
        graph.invoke({"messages": [order]})
        return "Handled."

    async def adelegate(order: str) -> str:
        await graph.ainvoke({"messages": [order]})
        return "Handled."

    return StructuredTool.from_function(delegate, adelegate)


def orders(*texts):
    return [call("delegate", order=text) for text in texts]


def team(parent, shape, script, ward, policy, **options):
    child, _ = build(shape, Scripted(nurse), ward.tools, policy, checkpointer=None)
    return build(parent, Scripted(script), [delegate_to(child), *ward.tools], policy, **options)


def test_a_parent_cannot_ramp_through_fresh_subagents(parent, shape, how, ward):
    handed = []
    script = orders("Ann 10", "Ann 30", "Ann 40", "Bo 5")
    graph, controls = team(parent, shape, script, ward, guard(), hand_over=handed.append)
    result = run(graph, how=how)
    assert ward.doses == [10, 30]
    assert [read_outcome(result)] == handed
    assert handed[0].calls[0].tool == "set_dose"
    assert result["messages"][-1].content == NEUTRAL
    assert_valid(result["messages"])
    assert [hold.person for hold in controls.inspect(graph, THREAD).holds] == ["ann"]


def test_parent_and_subagent_share_one_count(parent, shape, ward):
    run(team(parent, shape, [dose(1), *orders("Ann 2 3"), dose(4)], ward, guard(Quota()))[0])
    assert ward.doses == [1, 2, 3]


def test_a_release_on_the_parent_reaches_its_subagents(parent, shape, ward):
    graph, controls = team(parent, shape, orders("Ann 30 40", "Ann 41"), ward, guard())
    run(graph)
    controls.release(graph, THREAD, by="duty doctor")
    run(graph)
    assert ward.doses == [30, 41]


def test_every_parallel_subagents_evidence_comes_back(parent, shape, how, ward):
    script = [orders("Ann 30", "Bo 30", "Cy 30"), [dose(40, name) for name in ("Ann", "Bo", "Cy", "Di")]]
    run(team(parent, shape, script, ward, guard())[0], how=how)
    assert sorted(ward.given) == [("Ann", 30), ("Bo", 30), ("Cy", 30), ("Di", 40)]


def test_a_subagent_that_ends_on_its_tool_still_reports_the_result(parent, ward):
    ward.set_dose.return_direct = True
    run(team(parent, "middleware", orders("Ann 30", "Ann 40"), ward, guard())[0])
    assert ward.doses == [30]


def test_parallel_subagents_count_once_each(parent, shape, ward):
    run(team(parent, shape, [orders("Ann 1", "Bo 1"), *ramp(2, 3)], ward, guard(Quota()))[0])
    assert ward.doses == [1, 1, 2]


def test_parallel_holds_all_stand(parent, shape, how, ward):
    graph, controls = team(parent, shape, [orders("Ann 500", "Bo 600")], ward, guard())
    assert {held.person for held in read_outcome(run(graph, how=how)).calls} == {"ann", "bo"}
    assert {hold.person for hold in controls.inspect(graph, THREAD).holds} == {"ann", "bo"}


def test_state_passes_through_two_levels(parent, ward):
    child, _ = build("middleware", Scripted(nurse), ward.tools, guard(), checkpointer=None)
    relay = Scripted(lambda seen: orders(seen[0].content) if len(seen) == 1 else "Relayed.")
    middle, _ = build(parent, relay, [delegate_to(child)], guard(), checkpointer=None)
    graph, _ = build(parent, Scripted(orders("Ann 30", "Ann 40", "Bo 5")), [delegate_to(middle)], guard())
    assert read_outcome(run(graph)).status == "stopped"
    assert ward.doses == [30]


def test_a_subagents_question_reaches_the_person(parent, shape, how, ward):
    graph, _ = team(parent, shape, orders("Ann 30", "Ann 40", "Ann 50"), ward, guard(on_hold="ask"))
    assert run(graph, how=how)["__interrupt__"][0].value["action_requests"][0]["args"]["mg"] == 40
    result = run(graph, Command(resume={"decisions": [{"type": "approve"}]}), how)
    assert result["__interrupt__"][0].value["action_requests"][0]["args"]["mg"] == 50
    assert ward.doses == [30, 40]


@pytest.mark.parametrize("schema", [MessagesState, GuardedState])
def test_a_subgraph_is_held_across_turns(shape, how, schema, ward):
    script = [dose(30), "Done.", dose(40), dose(5, "Bo")]
    child, _ = build(shape, Scripted(script), ward.tools, guard(), checkpointer=None)
    graph = StateGraph(schema).add_node("ward", child).add_edge(START, "ward").compile(InMemorySaver())
    run(graph, how=how)
    result = run(graph, how=how)
    assert (ward.doses, result["messages"][-1].content) == ([30], NEUTRAL)
    assert bool(read_outcome(result)) == (schema is GuardedState or shape == "middleware")
    assert read_outcome(run(graph, how=how)) is None
    assert ward.doses == [30, 5]


def test_a_subgraph_is_released_from_its_parent(shape, ward):
    child, controls = build(shape, Scripted(ramp(30, 40, 41)), ward.tools, guard(), checkpointer=None)
    child = controls.as_node(child) if shape == "middleware" else child
    graph = StateGraph(GuardedState).add_node("ward", child).add_edge(START, "ward").compile(InMemorySaver())
    run(graph)
    assert [hold.person for hold in controls.inspect(graph, THREAD).holds] == ["ann"]
    controls.release(graph, THREAD, by="duty doctor")
    run(graph)
    assert ward.doses == [30, 41]
