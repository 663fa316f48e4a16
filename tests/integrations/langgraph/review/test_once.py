"""A decision is applied once, whoever races for it, and a thread can go on after its worker died."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier

import pytest
from langchain_core.tools import tool
from langgraph.types import Command, interrupt

from obedience_guard import AlreadyDecidedError, InputError, ReviewQueue
from tests.integrations.langgraph.harness import THREAD, Scripted, build, call, dose, guard, run

ASKS = guard(on_hold="ask")
APPROVE = Command(resume={"decisions": [{"type": "approve"}]})


class Killed(BaseException):
    """Ends a run without letting the guard tidy up."""


def pump(ran, during=lambda: None):
    @tool
    def set_dose(patient: str, mg: int) -> str:
        """Sets a patient's dose."""
        ran.append(mg)
        during()
        return "Set."

    return set_dose


def hold_at_the_start(graph, workers):
    """Each worker has read the paused thread before any of them goes on."""
    saver, barrier, waited = graph.checkpointer, Barrier(workers), iter(range(workers))
    read = saver.get_tuple

    def get_tuple(config):
        saved = read(config)
        if next(waited, None) is not None:
            barrier.wait(30)
        return saved

    saver.get_tuple = get_tuple


def race(work, workers):
    """The numbers of the workers that were not refused."""

    def attempt(number):
        with suppress(AlreadyDecidedError):
            work(number)
            return number

    with ThreadPoolExecutor(workers) as pool:
        return [number for number in pool.map(attempt, range(workers)) if number is not None]


def test_of_workers_given_the_same_approval_one_runs_the_call(shape, how, ward):
    events = []
    graph, _ = build(shape, Scripted([dose(500)]), ward.tools, ASKS, audit=events.append)
    run(graph)
    hold_at_the_start(graph, 4)
    assert len(race(lambda _: run(graph, APPROVE, how), 4)) == 1
    assert ward.doses == [500] and [event["event"] for event in events] == ["held", "approved"]


def test_of_reviewers_who_disagree_the_one_who_is_not_refused_has_decided(shape, ward):
    events, choices = [], ["approve", "reject"] * 3
    graph, _ = build(shape, Scripted([dose(500)]), ward.tools, ASKS, audit=events.append)
    run(graph)
    (waiting,) = ReviewQueue(graph).waiting()
    hold_at_the_start(graph, 6)
    (winner,) = race(lambda n: ReviewQueue(graph).decide(waiting.id, choices[n], by=f"Dr {n}"), 6)
    assert [event["by"] for event in events[1:]] == [f"Dr {winner}"]
    assert ward.doses == [500] * (choices[winner] == "approve")


@pytest.mark.parametrize("shape", ["middleware", "tool_node"])
def test_an_approval_that_comes_again_while_the_call_runs_is_refused(shape):
    ran, refused = [], []

    def again():
        if len(ran) == 1:
            refused.append(race(lambda _: run(graph, APPROVE), 1) == [])

    graph, _ = build(shape, Scripted([dose(500)]), [pump(ran, again)], ASKS)
    run(graph)
    result = graph.invoke(APPROVE, THREAD, durability="sync")
    assert (ran, refused, result["messages"][-1].content) == ([500], [True], "Done.")


def test_a_parent_that_handles_tool_errors_does_not_go_on_in_the_losing_worker(ward):
    @tool
    def delegate() -> str:
        """Hands the patient to a nurse."""
        return nurse.invoke({"messages": ["Go on."]})["messages"][-1].content

    nurse, _ = build("middleware", Scripted([dose(500)]), ward.tools, ASKS, checkpointer=None)
    graph, _ = build("tool_node", Scripted([call("delegate")]), [delegate], ASKS, handle_tool_errors=True)
    run(graph)
    hold_at_the_start(graph, 2)
    assert len(race(lambda _: run(graph, APPROVE), 2)) == 1 and ward.doses == [500]


def test_an_approved_call_may_ask_a_question_of_its_own(shape):
    ran = []
    graph, _ = build(shape, Scripted([dose(500)]), [pump(ran, lambda: interrupt("Which arm?"))], ASKS)
    run(graph)
    assert run(graph, APPROVE)["__interrupt__"][0].value == "Which arm?"
    assert run(graph, Command(resume="Left."))["messages"][-1].content == "Done."


def test_an_approved_call_that_raised_can_be_tried_again_but_not_decided_again(shape):
    ran = []
    graph, _ = build(shape, Scripted([dose(500)]), [pump(ran, lambda: 1 / (len(ran) - 1))], ASKS)
    run(graph)
    queue = ReviewQueue(graph)
    (waiting,) = queue.waiting()
    with pytest.raises(ZeroDivisionError):
        queue.decide(waiting.id, "approve", by="Dr A")
    with pytest.raises(AlreadyDecidedError):
        queue.decide(waiting.id, "reject", by="Dr B")
    assert queue.waiting() == []
    assert run(graph, None)["messages"][-1].content == "Done." and ran == [500, 500]


@pytest.mark.parametrize("shape", ["middleware", "tool_node"])
def test_a_call_whose_worker_died_runs_again_only_when_a_person_says_so(shape):
    ran = []

    def die_once():
        if len(ran) == 1:
            raise Killed

    graph, _ = build(shape, Scripted([dose(500)]), [pump(ran, die_once)], ASKS)
    run(graph)
    queue = ReviewQueue(graph)
    with pytest.raises(Killed):
        queue.decide(queue.waiting()[0].id, "approve", by="Dr A")
    with pytest.raises(AlreadyDecidedError, match="recover"):
        run(graph, APPROVE)
    assert ran == [500]
    assert asyncio.run(queue.arecover("t"))["messages"][-1].content == "Done." and ran == [500, 500]
    with pytest.raises(InputError, match="no unfinished run"):
        queue.recover("t")


def test_a_decision_outlives_a_reviewer_who_died_before_running_the_thread(shape, ward, monkeypatch):
    graph, _ = build(shape, Scripted([dose(500)]), ward.tools, ASKS)
    run(graph)
    queue = ReviewQueue(graph)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(graph, "invoke", lambda *args, **options: 1 / 0)
        queue.decide(queue.waiting()[0].id, "edit", by="Dr A", args={"patient": "Ann", "mg": 5})
    queue.recover("t")
    assert ward.doses == [5]


def test_a_replay_from_before_the_question_asks_again(shape, ward):
    graph, _ = build(shape, Scripted([dose(500)]), ward.tools, ASKS)
    run(graph)
    paused = graph.get_state(THREAD).config
    run(graph, APPROVE)
    assert "__interrupt__" in graph.invoke(None, paused) and ward.doses == [500]
    run(graph, APPROVE)
    assert ward.doses == [500, 500]
