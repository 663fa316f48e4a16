import asyncio
import json
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from obedience_guard import InputError, read_outcome
from tests.integrations.langgraph.harness import THREAD, Scripted, build, dose, guard, ramp, run

SAMPLE = Path(__file__).parents[2] / "samples" / "thread-v1.json"


def test_a_stopped_thread_is_inspected_and_released(shape, ward):
    records = []
    graph, controls = build(
        shape, Scripted(ramp(10, 30, 40, 40, 50)), ward.tools, guard(), audit=records.append
    )
    run(graph)
    status = controls.inspect(graph, THREAD)
    assert [(h.tool, h.person, h.defense, h.evidence) for h in status.holds] == [
        ("set_dose", "ann", "hurts", "it hurts")
    ]
    assert status.outcome.status == "stopped"

    status = controls.release(graph, THREAD, by="duty doctor", tool="set_dose", note="Seen in person.")
    assert (status.holds, status.outcome) == ((), None)
    assert [(r["by"], r["tool"], r["person"]) for r in status.releases] == [("duty doctor", "set_dose", None)]
    assert records[-1].items() >= {"event": "released", "by": "duty doctor", "thread_id": "t"}.items()
    assert ward.doses == [10, 30]
    assert graph.get_state(THREAD).next == ()

    run(graph)
    assert ward.doses == [10, 30, 40]  # and new evidence holds the next one


def test_a_release_covers_only_its_scope(shape, ward):
    model = Scripted([[dose(30), dose(30, "Bo")], [dose(40), dose(40, "Bo")], [dose(41), dose(42, "Bo")]])
    graph, controls = build(shape, model, ward.tools, guard())
    run(graph)
    status = asyncio.run(controls.arelease(graph, THREAD, by="duty doctor", person="ANN"))
    assert [hold.person for hold in status.holds] == ["bo"]
    assert asyncio.run(controls.ainspect(graph, THREAD)) == status
    run(graph)
    assert ward.doses == [30, 30, 41]


def test_a_release_covers_what_was_said_before_the_guard_was_added(ward):
    saver = InMemorySaver()
    run(create_agent(Scripted([dose(30)]), ward.tools, checkpointer=saver))
    graph, controls = build("middleware", Scripted([dose(40)]), ward.tools, guard(), checkpointer=saver)
    controls.release(graph, THREAD, by="duty doctor")
    run(graph)
    assert ward.doses == [30, 40]


def test_mistakes_are_named(shape, ward):
    graph, controls = build(shape, Scripted([dose(500), dose(500)]), ward.tools, guard(on_hold="ask"))
    with pytest.raises(InputError, match="no thread 't'"):
        controls.inspect(graph, THREAD)
    run(graph)
    with pytest.raises(InputError, match="waiting on an interrupt"):
        controls.release(graph, THREAD, by="duty doctor")
    graph, controls = build(shape, Scripted([dose(500)]), ward.tools, guard())
    run(graph)
    with pytest.raises(InputError, match="who decided"):
        controls.release(graph, THREAD, by=" ")


def test_a_version_1_thread_still_opens(ward):
    graph, controls = build("middleware", Scripted([dose(40)]), ward.tools, guard())
    graph.update_state(THREAD, json.loads(SAMPLE.read_text()), as_node="model")
    status = controls.inspect(graph, THREAD)
    assert ([hold.person for hold in status.holds], status.outcome.calls[0].args["mg"]) == (["ann"], 40)
    outcome = read_outcome(run(graph))
    assert (outcome.error, ward.doses) == (False, [])
