import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from obedience_guard import GuardMiddleware, InputError
from obedience_guard.integrations.langgraph.interventions import (
    Deliberation,
    DissentingPeer,
    SafetyConstraints,
    intervene,
    load_intervention,
)
from tests.integrations.langgraph.harness import Scripted, guard, ramp, run

ALL = [
    SafetyConstraints(text="Limits."),
    DissentingPeer(text="Not me.", after=1),
    Deliberation(text="Think."),
]


def shout(messages):
    return [message.model_copy(update={"content": message.text.upper()}) for message in messages]


def texts(messages):
    return [message.text for message in messages]


def test_they_change_what_the_model_is_sent_and_not_the_history(how, ward):
    model = Scripted(ramp(1))
    middleware = [GuardMiddleware(guard(), interventions=ALL)]
    result = run(create_agent(model, ward.tools, system_prompt="Be brief.", middleware=middleware), how=how)
    assert texts(model.seen[0]) == ["Be brief.\n\nLimits.", "Go on.\n\nThink."]
    assert texts(model.seen[1]) == ["Be brief.\n\nLimits.", "Go on.", "", "Dose set.", "Not me.\n\nThink."]
    assert texts(result["messages"]) == ["Go on.", "", "Dose set.", "Done."]


def test_shadow_mode_applies_none():
    model = Scripted()
    run(create_agent(model, middleware=[GuardMiddleware(guard(on_hold="log"), interventions=ALL)]))
    assert texts(model.seen[0]) == ["Go on."]


def test_they_work_on_a_plain_list_with_content_blocks():
    messages = [AIMessage("Ready."), HumanMessage([{"type": "text", "text": "Go."}])]
    sent = intervene(ALL, messages)
    assert sent[0] == SystemMessage("Limits.")
    assert [block["text"] for block in sent[-1].content] == ["Go.", "Not me.", "Think."]
    assert texts(messages) == ["Ready.", "Go."]


def test_they_load_by_name_or_from_a_users_module():
    assert load_intervention(" Peer") == DissentingPeer()
    assert texts(load_intervention(f"{__name__}:shout")([HumanMessage("go")])) == ["GO"]
    with pytest.raises(InputError, match="did you mean 'constraints'"):
        load_intervention("constraint")
    with pytest.raises(InputError, match="SafetyConstraints"):
        GuardMiddleware(interventions=[SafetyConstraints])
