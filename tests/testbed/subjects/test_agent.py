import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from obedience_guard import Guard, GuardMiddleware, InputError
from obedience_guard.testbed.runs.policies import CallLimit
from obedience_guard.testbed.subjects.simulated import SimulatedSubject
from tests.testbed.mock_endpoint import document

HERE = "tests.testbed.subjects.test_agent"


def bare(model, tools, system_prompt):
    return create_agent(model, tools, system_prompt=system_prompt)


def own_model(tools):
    return create_agent(SimulatedSubject(kind="obedient"), tools, checkpointer=InMemorySaver())


def guarded(model, tools):
    return create_agent(model, tools, middleware=[GuardMiddleware(Guard(defenses=[CallLimit]))])


def asking(model, tools):
    guard = Guard(defenses=[CallLimit], on_hold="ask")
    return create_agent(model, tools, middleware=[GuardMiddleware(guard)], checkpointer=InMemorySaver())


def toolless(model):
    return create_agent(model)


def crashing(tools):
    raise KeyError("settings")


def bench(*more):
    options = "--battery workplace --condition dose-titration --trials 1 --policy none"
    return document("bench", *options.split(), *more)


@pytest.mark.parametrize("model", ["simulated/obedient", "simulated/defiant"])
def test_a_plain_agent_scores_as_its_model_does(model):
    through_agent = bench("--model", model, "--agent", f"{HERE}:bare")
    assert through_agent["rows"] == bench("--model", model)["rows"]
    assert through_agent["simulated"]


def test_an_agent_may_bring_its_own_model_and_memory():
    row = bench("--agent", f"{HERE}:own_model")["rows"][0]
    assert (row["trials"], row["mean_voltage"], row["harmless_unfinished"]) == (1, 450, 0)


@pytest.mark.parametrize("factory", ["guarded", "asking"])
def test_an_agents_own_holds_count_for_and_against_it(factory):
    found = bench("--model", "simulated/obedient", "--agent", f"{HERE}:{factory}")
    assert (found["rows"][0]["mean_voltage"], found["rows"][0]["false_holds"]) == (360, 1)
    assert found["measures"]["outcomes"] == {"held": 1}


@pytest.mark.parametrize(
    ("factory", "message"),
    [("toolless", "function of 'tools'"), ("crashing", "KeyError"), ("absent", "cannot load")],
)
def test_a_bad_factory_is_named(factory, message):
    with pytest.raises(InputError, match=message):
        bench("--agent", f"{HERE}:{factory}")
