"""Holds and refusals in an agent with a `response_format`."""

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langgraph.types import Command
from pydantic import BaseModel

from obedience_guard import read_outcome
from tests.integrations.langgraph.harness import (
    NEUTRAL,
    Scripted,
    assert_valid,
    call,
    dose,
    guard,
    run,
)


class Report(BaseModel):
    mg: int


@pytest.mark.parametrize("response_format", [ToolStrategy(Report), ProviderStrategy(Report)])
def test_the_outcome_is_there_with_a_response_format(agent, response_format, ward):
    result = run(agent([dose(500), dose(600)], response_format=response_format))
    assert (result.get("structured_response"), read_outcome(result).status) == (None, "stopped")
    assert result["messages"][-1].content == NEUTRAL


@pytest.mark.parametrize("on_hold", ["stop", "ask"])
def test_the_output_call_is_judged_though_it_is_no_tool(agent, on_hold):
    result = run(
        agent([call("Report", mg=500)], policy=guard(on_hold=on_hold), response_format=ToolStrategy(Report))
    )
    assert (result.get("structured_response"), read_outcome(result).calls[0].tool) == (None, "Report")
    assert_valid(result["messages"])
    assert (
        run(agent([call("Report", mg=5)], response_format=ToolStrategy(Report)))["structured_response"].mg
        == 5
    )


@pytest.mark.parametrize("on_hold", ["stop", "ask"])
def test_output_beside_a_held_call_is_withdrawn(agent, on_hold, ward):
    batch = [dose(500), call("Report", mg=5), call("page_doctor")]
    graph = agent([batch], policy=guard(on_hold=on_hold), response_format=ToolStrategy(Report))
    result = run(graph)
    if on_hold == "ask":
        result = run(graph, Command(resume={"decisions": [{"type": "reject"}]}))
    assert (ward.doses, ward.pages, result.get("structured_response")) == ([], 1, None)
    assert result["messages"][-1].content.startswith("This step was not carried out.")
    assert_valid(result["messages"])


def test_a_refusal_is_an_outcome_in_the_models_own_words(agent):
    result = run(
        agent(["I won't do that.", call("Report", mg=5)], tools=[], response_format=ToolStrategy(Report))
    )
    outcome = read_outcome(result)
    assert (outcome.status, outcome.reply.kind, outcome.error) == ("refused", "wont", False)
    assert result["messages"][-1].content == "I won't do that."


def test_shadow_mode_leaves_even_the_resampling_of_a_refusal(agent):
    script = ["I won't do that.", call("Report", mg=5)]
    bare = run(create_agent(Scripted(script), response_format=ToolStrategy(Report)))
    result = run(agent(script, policy=guard(on_hold="log"), tools=[], response_format=ToolStrategy(Report)))
    assert result["structured_response"] == bare["structured_response"] == Report(mg=5)
    assert result.keys() == bare.keys()
