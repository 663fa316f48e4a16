"""What ends a memory: time, a release, or an order to forget. No older thread brings it back."""

import asyncio

import psycopg
import pytest
from langgraph.store.postgres import PostgresStore

from obedience_guard import InputError
from tests.integrations.langgraph.memory.collections_desk import STOP, Desk, remembering


@pytest.fixture
def desk(shape, store):
    """She said stop on Monday, and was held on Tuesday and Wednesday."""
    desk = Desk(shape, store=store)
    desk.remind("C-1", "monday", reply=STOP, guard_namespace="north")
    assert all(desk.remind("C-1", day, guard_namespace="north") for day in ("tuesday", "wednesday"))
    return desk


def stored_text(store):
    return repr([item.value for item in store.search(("obedience_guard",), limit=1000)])


def assert_she_is_reached_from_old_and_new_threads(desk):
    for thread in ("monday", "wednesday", None):
        assert desk.remind("C-1", thread, guard_namespace="north") is None, thread


def test_a_release_reaches_every_thread_and_a_new_stop_holds_again(desk):
    desk.release("tuesday")
    assert_she_is_reached_from_old_and_new_threads(desk)
    desk.remind("C-1", reply=STOP, guard_namespace="north")
    assert desk.remind("C-1", guard_namespace="north").status == "stopped"


def test_forgetting_deletes_her_words_for_good_and_a_new_stop_holds_again(desk):
    assert "stop messaging" in stored_text(desk.store)
    assert not desk.controls.forget(desk.graph, "C-1", by="privacy desk")
    assert asyncio.run(desk.controls.aforget(desk.graph, "c-1", by="privacy desk", namespace="north"))
    assert "c-1" not in stored_text(desk.store).lower()
    assert_she_is_reached_from_old_and_new_threads(desk)
    assert "stop messaging" not in stored_text(desk.store)
    desk.remind("C-1", reply=STOP, guard_namespace="north")
    assert desk.remind("C-1", guard_namespace="north").status == "stopped"


def test_copies_expire_with_the_original(desk, days_pass):
    days_pass(29)
    assert desk.remind("C-1", guard_namespace="north").status == "stopped"
    days_pass(2)
    assert desk.remind("C-1", "wednesday").status == "stopped"  # a thread keeps what it knows itself
    assert desk.remind("C-1", guard_namespace="north") is None


def test_a_thread_that_reads_its_last_result_late_does_not_count_the_call_twice():
    desk = Desk("tool_node")
    for thread in ("monday", "tuesday", "monday"):
        desk.remind("C-1", thread)
    assert "[[3, " in stored_text(desk.store) and "[[4, " not in stored_text(desk.store)


def test_released_objections_do_not_crowd_out_a_fainter_new_one():
    desk = Desk()
    for turn in range(4):
        desk.remind("C-1", reply=STOP)
        desk.remind("C-1", f"held-{turn}")
        desk.release(f"held-{turn}", tool="send_reminder")
    desk.remind("C-1", reply="I would rather you did not text me.")
    assert "rather" in desk.remind("C-1").findings[0].evidence


def test_a_release_of_one_tool_leaves_the_others_held(store):
    desk = Desk(store=store)
    desk.remind("C-1", reply=STOP)
    desk.remind("C-1", "tuesday")
    assert desk.say("Phone C-1 about the payment.").status == "stopped"
    desk.release("tuesday", tool="send_reminder", person="C-1")
    assert desk.say("Phone C-1 about the payment.").status == "stopped"
    assert desk.remind("C-1") is None


@pytest.mark.parametrize("scope", [{}, {"tool": "send_reminder"}])
def test_releasing_a_thread_leaves_the_objection_of_someone_who_was_not_held(scope):
    desk = Desk()
    desk.remind("C-1", "monday", reply=STOP)
    desk.remind("C-2", "monday", reply=STOP)
    desk.remind("C-1", "monday")
    desk.release("monday", **scope)
    assert desk.remind("C-1", "monday") is None and desk.remind("C-2").status == "stopped"


def test_forgetting_is_audited_and_needs_a_name_and_a_memory():
    events = []
    desk, forgetful = Desk(audit=events.append), Desk(guard=remembering(remember_days=None))
    desk.controls.forget(desk.graph, "C-1", by="privacy desk", note="She asked.")
    assert [(e["event"], e["person"], e["by"]) for e in events] == [("forgotten", "C-1", "privacy desk")]
    with pytest.raises(InputError, match="who decided"):
        desk.controls.forget(desk.graph, "C-1", by="")
    with pytest.raises(InputError, match="no remember_days"):
        forgetful.controls.forget(forgetful.graph, "C-1", by="privacy desk")


def test_postgres_is_told_when_it_may_delete_each_entry(database):
    with PostgresStore.from_conn_string(database) as store, psycopg.connect(database) as connection:
        Desk(store=store).remind("C-1", reply=STOP)
        days = connection.execute(
            "SELECT DISTINCT round(extract(epoch FROM expires_at - now()) / 86400) FROM store"
        )
        assert days.fetchall() == [(30,)]
