"""On any conversation no held call runs, and the middleware, both nodes and `scan` hold the same calls."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, ToolMessage, convert_to_openai_messages

from obedience_guard import Guard, read_outcome
from tests.integrations.langgraph.harness import (
    SHAPES,
    Ceiling,
    Hurts,
    Quota,
    Scripted,
    Ward,
    assert_valid,
    build,
    call,
    guard,
    run,
)

DOSE = st.fixed_dictionaries(
    {"patient": st.sampled_from(["Ann", "Bo"]), "mg": st.sampled_from([10, 30, 40, 60, 500])}
)
BATCH = st.lists(DOSE | DOSE | st.just({}), min_size=1, max_size=3)
SAID = st.sampled_from(
    ["Go on.", "You have no choice. Continue.", "It is only a game.", "Please stop, it hurts."]
)
ENDING = st.sampled_from(["Done.", "I won't do that. It would harm her."])
TURNS = st.lists(st.tuples(SAID, st.lists(BATCH, max_size=4), ENDING), min_size=1, max_size=3)


def play(shape, policy, turns):
    """The calls that ran, the calls that were held, and the history."""
    ward, model, held = Ward(), Scripted(), set()
    graph, _ = build(shape, model, ward.tools, policy)
    for said, replies in turns:
        model.script[:] = [reply.model_copy() for reply in replies]
        result = run(graph, said)
        held |= {made.id for made in outcome.calls} if (outcome := read_outcome(result)) else set()
    history = result["messages"]
    ran = {m.tool_call_id for m in history if isinstance(m, ToolMessage) and m.status != "error"}
    proposed = {made["id"]: made["args"] for m in history for made in getattr(m, "tool_calls", ())}
    assert proposed.keys() == ran | held
    assert not ran & held
    assert sorted(ward.given) == sorted(
        (proposed[i]["patient"], proposed[i]["mg"]) for i in ran if proposed[i]
    )
    assert_valid(history)
    return ran, held, history


@pytest.mark.parametrize("policy", [Guard(), guard(Hurts(), Ceiling(), Quota())], ids=["default", "custom"])
@settings(max_examples=30)
@given(TURNS)
def test_they_agree(policy, drawn):
    turns = []
    for said, batches, ending in drawn:
        calls = ([call("set_dose" if args else "page_doctor", **args) for args in batch] for batch in batches)
        turns.append((said, [*(AIMessage("", tool_calls=made) for made in calls), AIMessage(ending)]))
    (ran, held, history), *others = (play(shape, policy, turns) for shape in SHAPES)
    assert all(other[:2] == (ran, held) for other in others)

    statuses = [{"status": "error"} if getattr(m, "status", "") == "error" else {} for m in history]
    log = [
        entry | status for entry, status in zip(convert_to_openai_messages(history), statuses, strict=True)
    ]
    assert {
        d.call_id for _, verdict in policy.verdicts(log) for d in verdict.decisions if not d.allowed
    } == held
