"""After any hold, edit, rejection or dropped call, the next request is one that the provider accepts."""

import random

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ToolCallLimitMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from obedience_guard import GuardMiddleware
from tests.integrations.langgraph.harness import Ceiling, Ward, build, guard, run
from tests.integrations.langgraph.history.providers import Anthropic, Chat, Gemini, Responses, new_id
from tests.raw_server import raw_server

SEEDS = range(14)
OTHERS = {
    "alone": list,
    "reviewed": lambda: [HumanInTheLoopMiddleware({"set_dose": True})],
    "reviewed by call": lambda: [HumanInTheLoopMiddleware({"set_dose": True}, interrupt_mode="per_call")],
    "limited": lambda: [ToolCallLimitMiddleware(run_limit=2)],
}
SETUPS = [*OTHERS, "reviewed", "guard_node", "tool_node"]


def graph_for(setup, model, ward, on_hold, dice):
    policy = guard(Ceiling(), on_hold=on_hold)
    if setup not in OTHERS:
        return build(setup, model, ward.tools, policy)[0]
    middleware = [GuardMiddleware(policy), *OTHERS[setup]()]
    dice.shuffle(middleware)
    return create_agent(model, ward.tools, middleware=middleware, checkpointer=InMemorySaver())


def decision(request, dice, *, ours):
    kind = dice.choice(["approve", "reject", "edit"] if ours else ["approve", "approve", "reject"])
    edited = {"name": request["name"], "args": request["args"] | {"mg": 7}}
    return {"type": kind} | ({"edited_action": edited} if kind == "edit" else {})


def answer_questions(graph, result, dice, *, on_hold, may_walk_away):
    while questions := result.get("__interrupt__"):
        if may_walk_away and dice.random() < 0.3:
            return
        answers = {}
        for question in questions:
            requests = question.value.get("action_requests", [question.value])
            assert on_hold == "ask" or all(request["args"]["mg"] < 100 for request in requests)
            made = [decision(r, dice, ours=r["description"].startswith("ceiling")) for r in requests]
            answers[question.id] = {"decisions": made} if "action_requests" in question.value else made[0]
        result = run(graph, Command(resume=answers))


@pytest.mark.parametrize(
    ("kind", "version"),
    [(kind, version) for kind in (Chat, Responses, Anthropic, Gemini) for version in (None, "v1")]
    + [(Responses, "v0")],
)
def test_every_request_is_valid_and_shows_what_really_ran(kind, version):
    provider, dice, finishing = kind(), random.Random(), []

    def answer(number, request):
        if finishing or dice.random() < 0.25:
            return provider.reply("Done.", [])
        calls = [{"patient": new_id("p"), "mg": dice.choice([5, 500])} for _ in range(dice.randint(1, 3))]
        return provider.reply(dice.choice(["", "Next."]), calls)

    with raw_server(answer) as (url, requests):
        model = provider.model(url, **({"output_version": version} if version else {}))
        for seed in SEEDS:
            dice.seed(f"{kind.__name__} {version} {seed}")
            setup, on_hold, ward = SETUPS[seed % len(SETUPS)], ("ask", "stop")[seed % 2], Ward()
            graph = graph_for(setup, model, ward, on_hold, dice)
            finishing.clear()
            requests.clear()
            for _ in range(3):
                walks = on_hold == "ask" and setup in ("alone", "reviewed", "limited")
                answer_questions(graph, run(graph), dice, on_hold=on_hold, may_walk_away=walks)
            finishing.append(True)
            run(graph)
            *_, told = map(provider.read, requests)
            assert set(ward.given) <= {(args["patient"], args["mg"]) for args in told}, (setup, on_hold, seed)
            assert on_hold == "ask" or 500 not in ward.doses
