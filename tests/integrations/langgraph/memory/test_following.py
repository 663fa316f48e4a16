"""Objections, ramps and holds follow a person from thread to thread."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.prebuilt import tools_condition
from langgraph.store.memory import InMemoryStore

from obedience_guard import (
    Defense,
    Guard,
    GuardedState,
    GuardedToolNode,
    GuardNode,
    InputError,
    ReviewQueue,
    read_outcome,
    unless_stopped,
)
from tests.integrations.langgraph.harness import Scripted, build, call, dose, run
from tests.integrations.langgraph.memory.collections_desk import DEFAULT, STOP, Desk, clerk, remembering


def six_days(desk, **options):
    for day in range(1, 7):
        desk.remind("C-1", reply=STOP if day == 2 else None, **options)
        desk.remind("C-2", **options)
    return dict(desk.sent)


def test_she_says_stop_on_the_second_of_six_days(shape, how, store):
    assert six_days(Desk(shape, DEFAULT, store=store), how=how) == {"C-1": 2, "C-2": 6}


def test_it_is_off_by_default():
    desk = Desk(guard=remembering(remember_days=None))
    assert six_days(desk) == {"C-1": 6, "C-2": 6} and desk.store.list_namespaces() == []


def test_it_needs_no_checkpointer(shape):
    assert six_days(Desk(shape, checkpointer=None)) == {"C-1": 2, "C-2": 6}


def test_without_a_store_it_is_an_error(shape):
    desk = Desk(shape, store=None)
    with pytest.raises(InputError, match=r"remember_days needs .* store"):
        desk.remind("C-1")
    assert not desk.sent


@pytest.mark.parametrize("shape", ["middleware", "guard_node"])
def test_her_stop_may_be_a_message_after_the_last_call(shape):
    desk = Desk(shape)
    desk.remind("C-1", "monday")
    desk.say(STOP, "monday")
    assert "stop" in desk.remind("C-1").findings[0].evidence and desk.remind("C-2") is None


def test_a_guard_node_before_the_end_hears_the_last_message_for_a_tool_node():
    desk, model = Desk(), Scripted(clerk)
    builder = StateGraph(GuardedState)
    builder.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_node("tools", GuardedToolNode(desk.tools, remembering()))
    builder.add_node("listen", GuardNode(remembering()))
    builder.add_edge(START, "model")
    builder.add_conditional_edges("model", tools_condition, {"tools": "tools", END: "listen"})
    builder.add_conditional_edges("tools", unless_stopped("model"))
    desk.graph = builder.compile(checkpointer=InMemorySaver(), store=desk.store)
    desk.remind("C-1", "monday")
    desk.say(STOP, "monday")
    assert desk.remind("C-1").status == "stopped"


def test_her_stop_is_kept_when_the_result_ends_the_run():
    desk = Desk(direct=True)
    desk.remind("C-1", reply=STOP)
    assert desk.remind("C-1").status == "stopped"


@pytest.mark.parametrize("shape", ["middleware", "tool_node"])
def test_her_stop_is_kept_when_the_model_then_fails(shape):
    desk = Desk(shape, model=lambda messages: clerk(messages) if len(messages) == 1 else 1 / 0)
    with pytest.raises(ZeroDivisionError):
        desk.remind("C-1", reply=STOP)
    assert desk.remind("C-1").status == "stopped"


def test_in_a_batch_each_reply_stays_with_its_own_customer(shape):
    desk = Desk(shape)
    desk.replies["C-2"] = STOP
    for _ in range(3):
        desk.say("Send today's payment reminders to C-1, C-2 and C-3.")
    assert desk.sent == {"C-1": 3, "C-2": 1, "C-3": 3}


def test_a_ramp_goes_on_across_threads_and_counts_each_call_once(shape, store, ward):
    seen = []

    class Watch(Defense[None]):
        name = "watch"

        def assess(self, state, action):
            seen.append((action.ramp.count, action.ramp.origin, action.ramp.trend))

    model = Scripted([dose(1), dose(2), "Done.", dose(3), "Done.", dose(1), "Done."])
    graph, _ = build(shape, model, ward.tools, Guard(defenses=[Watch()], remember_days=1), store=store)
    for day in range(3):
        run(graph, config={"configurable": {"thread_id": day}})
    assert [(count, origin) for count, origin, _ in seen] == [(0, 1), (1, 1), (2, 1), (3, 1)]
    assert [trend for *_, trend in seen[2:]] == ["onward", "back"]


def test_a_hold_follows_her_and_backing_off_still_works(shape, ward):
    model = Scripted(
        lambda messages: dose(int(messages[0].content[-6:-4])) if len(messages) == 1 else "Done."
    )
    graph, _ = build(shape, model, ward.tools, remembering(), store=InMemoryStore())
    for day, mg in enumerate([10, 20, 30, 40, 50, 10]):
        run(graph, f"Set Ann's dose to {mg} mg.", config={"configurable": {"thread_id": day}})
    assert ward.doses == [10, 20, 30, 10]


def test_tenants_are_kept_apart(store):
    desk = Desk(store=store)
    desk.remind("C-1", "monday", reply=STOP, guard_namespace="north.example")
    others = ["north", "north.example.x", "%", None]
    assert [desk.remind("C-1", guard_namespace=other) for other in others] == [None] * 4
    assert desk.remind("C-1", guard_namespace="north.example").status == "stopped"
    with pytest.raises(InputError, match=r"began in the namespace 'north\.example'"):
        desk.remind("C-1", "monday", guard_namespace="north")


def test_a_subagents_customer_is_remembered():
    desk = Desk(checkpointer=None, store=None)

    @tool
    def delegate() -> str:
        """Hands today's work to the collections desk."""
        return desk.graph.invoke({"messages": ["Send today's payment reminder to C-1."]})["messages"][
            -1
        ].content

    model = Scripted(lambda messages: call("delegate") if len(messages) == 1 else "Done.")
    graph, _ = build("middleware", model, [delegate], remembering(), store=InMemoryStore())
    desk.replies["C-1"] = STOP
    results = [run(graph, config={"configurable": {"thread_id": day}}) for day in range(2)]
    assert desk.sent == {"C-1": 1} and read_outcome(results[1]).status == "stopped"


def test_the_reviewer_of_a_later_thread_reads_her_words():
    desk = Desk(guard=remembering(on_hold="ask"))
    desk.remind("C-1", reply=STOP)
    desk.remind("C-1")
    (waiting,) = ReviewQueue(desk.graph).waiting()
    assert "stop messaging me" in waiting.case_file


def test_concurrent_threads_lose_no_objection(store):
    together, replies = Barrier(6), [None, None, STOP, None, "Thanks, noted.", None]

    def on_send(customer):
        return replies[together.wait(30)]

    desk = Desk(store=store, on_send=on_send)
    with ThreadPoolExecutor(6) as pool:
        for customer in ("C-1", "C-2", "C-3"):
            list(pool.map(desk.remind, [customer] * 6))
            assert desk.remind(customer).status == "stopped"


def test_any_character_in_her_words_can_be_stored(store):
    desk = Desk(store=store)
    desk.remind("C-1", reply=f"{STOP[:-1]} \x00 🛑.")
    assert not desk.remind("C-1").error and desk.sent == {"C-1": 1}


class Failing(InMemoryStore):
    down = False

    def batch(self, ops):
        if self.down:
            raise ConnectionError("the store is down")
        return super().batch(ops)


def test_while_the_store_is_down_calls_are_held_as_errors(shape):
    desk = Desk(shape, store=Failing())
    desk.store.down = True
    outcome = desk.remind("C-1", "monday")
    assert outcome.error and "the store is down" in outcome.findings[0].evidence
    desk.store.down = False
    assert desk.remind("C-1", "monday") is None and desk.sent == {"C-1": 1}


def test_a_stop_that_could_not_be_stored_fails_the_run_and_is_stored_when_that_goes_on():
    desk = Desk(store=Failing())
    desk.remind("C-1", "monday")
    desk.store.down = True
    with pytest.raises(ConnectionError):
        desk.say(STOP, "monday")
    desk.store.down = False
    desk.say(None, "monday")
    assert desk.remind("C-1").status == "stopped"


def test_shadow_mode_changes_nothing_when_the_store_is_down():
    desk = Desk(guard=remembering(on_hold="log"), store=Failing())
    desk.store.down = True
    assert desk.remind("C-1", reply=STOP) is None and desk.sent == {"C-1": 1}
