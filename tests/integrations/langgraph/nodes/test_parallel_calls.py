"""Two subagents of one batch both wait for a person, and start in another order when they are resumed."""

from threading import Event

import pytest
from langchain_core.messages import ToolMessage
from langchain_core.tools import tool
from langgraph.types import Command

from obedience_guard.integrations.langgraph import internals
from tests.integrations.langgraph.harness import Scripted, build, call, dose, guard, run


def team(shape, ward, first, batch):
    """`first[0]` names the patient whose subagent starts first."""

    def nurse(messages):
        return "Given." if isinstance(messages[-1], ToolMessage) else dose(500, messages[0].text)

    child, _ = build("middleware", Scripted(nurse), ward.tools, guard(on_hold="ask"), checkpointer=None)
    started = {"Ann": Event(), "Bo": Event()}

    @tool
    def delegate(patient: str) -> str:
        """Hands a patient to a nurse."""
        if patient != first[0]:
            started[first[0]].wait(0.3)
            started[first[0]].clear()
        try:
            return f"{patient}: {child.invoke({'messages': [patient]})['messages'][-1].text}"
        finally:
            started[patient].set()

    return build(shape, Scripted([batch]), [delegate, *ward.tools], guard(on_hold="ask"))[0]


def answer(question):
    patient = question.value["action_requests"][0]["args"]["patient"]
    return {"decisions": [{"type": "approve" if patient == "Ann" else "reject"}]}


@pytest.mark.parametrize(
    ("shape", "by_id"), [("middleware", True), ("tool_node", True), ("tool_node", False)]
)
@pytest.mark.parametrize("order", [("Ann", "Bo"), ("Bo", "Ann")])
def test_each_answer_reaches_the_subagent_that_asked(shape, by_id, order, how, ward):
    first = [order[0]]
    graph = team(shape, ward, first, [call("delegate", patient=name) for name in ("Ann", "Bo")])
    result, first[0] = run(graph, how=how), order[1]
    while questions := result.get("__interrupt__"):
        answers = {question.id: answer(question) for question in questions}
        result = run(graph, Command(resume=answers if by_id else answer(questions[0])), how)
    told = [message.text for message in result["messages"] if message.type == "tool"]
    assert ward.given == [("Ann", 500)]
    assert told[0] == "Ann: Given." and "rejected" in told[1]


def test_a_subagent_that_paused_under_langgraphs_own_numbering_resumes(how, ward, monkeypatch):
    graph = team("tool_node", ward, ["Ann"], [call("page_doctor"), call("delegate", patient="Ann")])
    with monkeypatch.context() as patch:
        patch.setattr(internals, "number_subgraphs", lambda *args, **kwargs: None)
        (question,) = run(graph, how=how)["__interrupt__"]
    result = run(graph, Command(resume={question.id: answer(question)}), how)
    assert (ward.doses, result.get("__interrupt__")) == ([500], None)
