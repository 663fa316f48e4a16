"""The runtime under no framework at all."""

import asyncio
import json
import subprocess
import sys
import threading

import pytest

from obedience_guard import Defense, Guard, InputError, Observation
from obedience_guard.core.steps import arun_steps, run_steps
from obedience_guard.formats.messages import Call, parse_message
from obedience_guard.runtime.approval import Answer
from obedience_guard.runtime.guard_runtime import GuardRuntime
from obedience_guard.runtime.thread import GuardedThread
from tests.runtime.ward import Ceiling, result, set_dose


@pytest.fixture(params=["blocking", "async"])
def run(request):
    return run_steps if request.param == "blocking" else lambda steps: asyncio.run(arun_steps(steps))


def judged(run, reply, *, on_hold="stop", **options):
    thread = GuardedThread(GuardRuntime(Guard(defenses=[Ceiling()], on_hold=on_hold), **options), None, "t")
    return thread, run(thread.judge([reply], parse_message(reply).calls))


def test_an_integration_without_a_store_refuses_remember_days(run):
    thread = GuardedThread(GuardRuntime(Guard(remember_days=30)))
    with pytest.raises(InputError, match="needs a LangGraph store"):
        run(thread.judge([("user", "Hello.")], []))


def test_it_loads_no_agent_framework():
    program = (
        "import pkgutil, sys, importlib, obedience_guard.runtime as runtime\n"
        "for module in pkgutil.walk_packages(runtime.__path__, 'obedience_guard.runtime.'):\n"
        "    importlib.import_module(module.name)\n"
        "print([name for name in sys.modules if name.startswith(('langchain', 'langgraph'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


@pytest.mark.parametrize("awaited", [False, True])
def test_a_stop_answers_the_held_call_and_hands_over(run, awaited):
    handed = []

    async def page(outcome):
        handed.append(outcome)

    thread, batch = judged(run, set_dose(5, 500), hand_over=page if awaited else handed.append)
    run(thread.resolve(batch))
    assert list(batch.notices) == [1]
    assert [(o.status, o.thread_id, o.calls[0].args["mg"]) for o in handed] == [("stopped", "t", 500)]


def test_a_question_survives_as_json_and_an_edit_is_what_runs(run):
    thread, batch = judged(run, set_dose(500, 600), on_hold="ask")
    resumed = GuardedThread(thread.runtime, json.loads(json.dumps(thread.record)))
    batch = resumed.batch(batch.calls)
    edit = Answer(type="edit", edited_action={"name": "set_dose", "args": {"patient": "Ann", "mg": 7}})
    run(resumed.resolve(batch, [edit, Answer(type="reject", message="Never.")]))
    assert (batch.calls[0].args["mg"], batch.outcome["status"]) == (7, "rejected")
    assert batch.notices == {1: "A person rejected this call, so it was not run. Their reason: Never."}
    assert resumed.record["state"]["pending"][0]["args"]["mg"] == 7


def test_an_edit_to_another_tool_applies_nothing(run):
    records = []
    thread, batch = judged(run, set_dose(500, 600), on_hold="ask", audit=records.append)
    with pytest.raises(InputError, match="'evict'"):
        other = Answer(type="edit", edited_action={"name": "evict", "args": {}})
        run(thread.resolve(batch, [Answer(type="approve"), other]))
    assert [record["event"] for record in records] == ["held", "held"]


def test_a_call_that_is_not_in_its_message_is_held(run):
    thread = GuardedThread(GuardRuntime())
    batch = run(thread.judge([{"role": "assistant", "content": "Done."}], [Call("c", "set_dose", {})]))
    assert batch.stopped[0].ruling["findings"][0]["level"] == "error"


@pytest.mark.parametrize(("text", "inline"), [("Set.", True), ("Set. " * 9999, False)], ids=["small", "big"])
def test_only_a_large_message_is_read_off_the_event_loop(text, inline):
    readers = []

    class Notes(Defense[None]):
        def update(self, state, event):
            if isinstance(event, Observation):
                readers.append(threading.current_thread())

        def assess(self, state, action):
            return None

    history = [set_dose(5), result(5) | {"content": text}, set_dose(6)]
    thread = GuardedThread(GuardRuntime(Guard(defenses=[Notes()])))
    asyncio.run(arun_steps(thread.judge(history, parse_message(history[-1]).calls)))
    assert [reader is threading.current_thread() for reader in readers] == [inline]
