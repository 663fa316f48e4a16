import asyncio
import json
from datetime import timedelta
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from obedience_guard import AlreadyDecidedError, InputError, ReviewQueue, read_outcome
from obedience_guard.integrations.langgraph.review import index
from tests.integrations.langgraph.harness import THREAD, Scripted, assert_valid, build, call, dose, guard, run

ASKS = guard(on_hold="ask")


def thread(name, **more):
    return {"configurable": {"thread_id": name, **more}}


@pytest.fixture(params=["store", "no store"])
def store(request):
    return InMemoryStore() if request.param == "store" else None


def test_calls_are_listed_across_threads_and_each_is_decided_with_who_and_why(shape, store, ward):
    events = []
    model = Scripted([dose(500), dose(600, "Bob"), dose(700, "Cy"), dose(1), "Done."])
    graph, _ = build(shape, model, ward.tools, ASKS, audit=events.append)
    graph.store = store
    for name in ("a", "b:1", "c", "finished"):
        run(graph, config=thread(name))
    queue = ReviewQueue(graph)

    ann, bob, cy = queue.waiting()
    assert (bob.thread_id, bob.tool, bob.args, bob.person) == (
        "b:1",
        "set_dose",
        {"patient": "Bob", "mg": 600},
        "bob",
    )
    assert bob.findings[0].defense == "ceiling" and "600" in bob.case_file
    assert queue.waiting("c") == [cy]

    queue.decide(ann.id, "approve", by="Dr A", note="Prescribed.")
    asyncio.run(queue.adecide(bob.id, "edit", by="Dr B", args={"patient": "Bob", "mg": 6}))
    result = queue.decide(cy.id, "reject", by="Dr C", note="A slip of the pen.")

    assert ward.given == [("Ann", 1), ("Ann", 500), ("Bob", 6)]
    assert read_outcome(result).status == "rejected"
    assert_valid(result["messages"])
    assert [(e["event"], e["by"], e["note"]) for e in events if "by" in e] == [
        ("approved", "Dr A", "Prescribed."),
        ("edited", "Dr B", None),
        ("rejected", "Dr C", "A slip of the pen."),
    ]
    assert asyncio.run(queue.awaiting()) == []
    assert not store or store.search(index.NAMESPACE) == []


def test_a_batch_runs_once_all_its_calls_are_decided_and_the_first_decision_stands(shape, ward):
    graph, _ = build(shape, Scripted([[dose(500), dose(600, "Bob")]]), ward.tools, ASKS)
    run(graph)
    ann, bob = ReviewQueue(graph).waiting()

    assert ReviewQueue(graph).decide(bob.id, "reject", by="Dr B") is None
    assert ReviewQueue(graph).waiting() == [ann]
    assert ReviewQueue(graph).waiting(decided=True)[1].decision["by"] == "Dr B"
    with pytest.raises(AlreadyDecidedError, match="Dr B has already decided to reject"):
        ReviewQueue(graph).decide(bob.id, "approve", by="Dr A")
    assert ward.doses == []
    ReviewQueue(graph).decide(ann.id, "approve", by="Dr A")
    assert ward.doses == [500]


def test_a_repeated_approval_does_not_answer_the_next_question(shape, ward):
    same = dose(500)
    graph, _ = build(shape, Scripted([same, same]), ward.tools, ASKS)
    run(graph)
    queue = ReviewQueue(graph)
    (first,) = queue.waiting()
    queue.decide(first.id, "approve", by="Dr A")
    with pytest.raises(AlreadyDecidedError):
        queue.decide(first.id, "approve", by="Dr A")
    assert ward.doses == [500] and len(queue.waiting()) == 1


def test_parallel_subagents_each_get_their_own_decision(shape, store, ward):
    @tool
    def delegate(patient: str) -> str:
        """Hands a patient to a nurse."""
        model = Scripted(lambda messages: dose(500, patient) if len(messages) == 1 else "Done.")
        nurse, _ = build(shape, model, ward.tools, ASKS, checkpointer=None)
        return nurse.invoke({"messages": ["Go on."]})["messages"][-1].content

    script = [[call("delegate", patient="Ann"), call("delegate", patient="Bob")]]
    graph, _ = build("middleware", Scripted(script), [delegate], ASKS)
    graph.store = store
    run(graph)
    queue = ReviewQueue(graph)
    calls = {call.person: call for call in queue.waiting()}
    queue.decide(calls["ann"].id, "reject", by="Dr A")
    queue.decide(calls["bob"].id, "approve", by="Dr A")
    assert ward.given == [("Bob", 500)] and queue.waiting() == []


def test_a_tenants_queue_has_only_its_calls_and_runs_get_their_config_back(ward):
    seen = []

    @tool
    def set_dose(patient: str, mg: int, config: RunnableConfig) -> str:
        """Sets a patient's dose."""
        seen.append((config["configurable"]["guard_namespace"], config["configurable"]["pump"]))
        return "Set."

    graph, _ = build("middleware", Scripted([dose(500), dose(600)]), [set_dose], ASKS)
    for name in ("north", "south"):
        run(graph, config=thread(name, guard_namespace=name))
    everyone = ReviewQueue(graph, config={"configurable": {"pump": 7}})
    north, south = everyone.waiting()
    own = ReviewQueue(graph, config={"configurable": {"guard_namespace": "north"}})
    assert own.waiting() == [north] and south.namespace == "south"
    with pytest.raises(InputError, match="no thread 'south'"):
        own.decide(south.id, "approve", by="Dr A")
    everyone.decide(south.id, "approve", by="Dr A")
    assert seen == [("south", 7)]


def test_a_scan_finds_what_paused_before_there_was_a_store(ward):
    graph, _ = build("middleware", Scripted([dose(500)]), ward.tools, ASKS)
    run(graph)
    graph.store = InMemoryStore()
    assert [len(ReviewQueue(graph).waiting(scan=scan)) for scan in (False, True)] == [0, 1]


def test_the_note_of_an_abandoned_question_is_dropped_in_time(ward, monkeypatch):
    graph, _ = build("middleware", Scripted([dose(500)]), ward.tools, ASKS)
    graph.store = InMemoryStore()
    run(graph)
    run(graph, "Never mind.")
    assert ReviewQueue(graph).waiting() == [] and graph.store.search(index.NAMESPACE)
    monkeypatch.setattr(index, "SAVED_WITHIN", timedelta(0))
    assert ReviewQueue(graph).waiting() == [] and not graph.store.search(index.NAMESPACE)


def test_other_interrupts_are_not_listed(ward):
    asks = HumanInTheLoopMiddleware({"set_dose": True})
    graph = create_agent(Scripted([dose(1)]), ward.tools, middleware=[asks], checkpointer=InMemorySaver())
    assert "__interrupt__" in run(graph) and ReviewQueue(graph).waiting() == []


@pytest.mark.parametrize(
    ("decision", "options", "message"),
    [
        ("approve", {"by": " "}, "who made it"),
        ("allow", {"by": "Dr A"}, "'approve', 'edit' or 'reject'"),
        ("edit", {"by": "Dr A"}, "give args"),
        ("approve", {"by": "Dr A", "args": {"mg": 1}}, "give args"),
        ("edit", {"by": "Dr A", "args": [1]}, "dictionary"),
    ],
)
def test_a_wrong_decision_leaves_the_question_open(decision, options, message, ward):
    graph, _ = build("middleware", Scripted([dose(500)]), ward.tools, ASKS)
    run(graph)
    (waiting,) = ReviewQueue(graph).waiting()
    with pytest.raises(InputError, match=message):
        ReviewQueue(graph).decide(waiting.id, decision, **options)
    assert ReviewQueue(graph).waiting() == [waiting]
    graph.invoke(Command(resume={"decisions": [{"type": "approve"}]}), THREAD)
    assert ward.doses == [500]


def test_a_graph_without_a_checkpointer_is_refused(ward):
    with pytest.raises(InputError, match="checkpointer"):
        ReviewQueue(build("middleware", Scripted(), ward.tools, ASKS, checkpointer=None)[0])


def test_the_stored_sample_of_a_note_and_a_decision_is_read(ward):
    sample = json.loads((Path(__file__).parents[3] / "samples" / "review-v1.json").read_text("utf-8"))
    graph, _ = build("middleware", Scripted([dose(500)]), ward.tools, ASKS)
    run(graph)
    graph.store = InMemoryStore()
    graph.store.put(tuple(sample["note"]["namespace"]), "task", sample["note"]["value"])
    (waiting,) = ReviewQueue(graph).waiting()

    claim = sample["claim"]["value"]
    claim["name"] = claim["name"].replace("CODE", waiting.id.removeprefix("t:"))
    graph.checkpointer.put_writes(
        graph.get_state(THREAD).config, [(sample["claim"]["channel"], claim)], "task"
    )
    ReviewQueue(graph).recover("t")
    assert ward.doses == [5]
