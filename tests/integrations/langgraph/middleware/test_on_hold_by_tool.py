"""One batch whose held calls have different values of `on_hold`."""

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langgraph.types import Command

from obedience_guard import read_outcome
from tests.integrations.langgraph.harness import Ceiling, Scripted, assert_valid, build, dose, guard, run

RULES = [
    {"argument": "mg", "above": 200, "on_hold": "ask"},
    {"argument": "mg", "above": 800, "on_hold": "stop"},
]


def policy():
    return guard(Ceiling(), on_hold="log", tools={"set_dose": {"when": RULES}})


def batch():
    return [dose(900, "Ann"), dose(500, "Bo"), dose(150, "Cy")]


def decide(*kinds):
    return Command(resume={"decisions": [{"type": kind} for kind in kinds]})


def asked(result):
    return [request["args"]["mg"] for request in result["__interrupt__"][0].value["action_requests"]]


@pytest.mark.parametrize(
    ("decision", "ran", "held"), [("approve", [150, 500], [900]), ("reject", [150], [500, 900])]
)
def test_each_call_gets_its_own(shape, how, decision, ran, held, ward):
    graph, _ = build(shape, Scripted([batch(), dose(1)]), ward.tools, policy())
    assert asked(run(graph, how=how)) == [500]
    result = run(graph, decide(decision), how)
    outcome = read_outcome(result)
    assert (sorted(ward.doses), sorted(call.args["mg"] for call in outcome.calls)) == (ran, held)
    assert outcome.status == "stopped"
    assert_valid(result["messages"])


def test_nobody_else_is_asked_about_the_stopped_call(agent, ward):
    graph = agent([batch()], HumanInTheLoopMiddleware({"set_dose": True}), policy=policy())
    result = run(graph)
    while "__interrupt__" in result:
        assert 900 not in asked(result)
        result = run(graph, decide(*["approve"] * len(asked(result))))
    assert (sorted(ward.doses), read_outcome(result).status) == ([150, 500], "stopped")
    assert_valid(result["messages"])


@pytest.mark.parametrize("others", [[], [HumanInTheLoopMiddleware({"page_doctor": True})]])
def test_a_new_message_in_place_of_the_decision_reaches_the_model(agent, others, ward):
    graph = agent([batch(), "Fine."], *others, policy=policy())
    run(graph)
    result = run(graph, "Never mind.")
    assert (ward.doses, result["messages"][-1].text, read_outcome(result)) == ([], "Fine.", None)
    assert_valid(result["messages"])
