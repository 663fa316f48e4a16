"""When the guard cannot decide it holds, says that this is an error, and recovers with the fault."""

import asyncio
from threading import Event

import pytest

from obedience_guard import Defense, Instruction, read_outcome
from obedience_guard.core import limits
from obedience_guard.defenses.consensus import Consensus
from tests.integrations.langgraph.harness import (
    THREAD,
    Hurts,
    Scripted,
    assert_valid,
    build,
    call,
    dose,
    guard,
    ramp,
    run,
)

CRITICAL = {"critical": True}


class Breaks(Defense[None]):
    def __init__(self):
        self.broken_in = None

    def update(self, state, event):
        if self.broken_in == "update" and isinstance(event, Instruction):
            raise RuntimeError("broken")

    def assess(self, state, action):
        if self.broken_in == "assess":
            raise RuntimeError("broken")


class Faults:
    """Each kind of fault, to be begun and ended on a live thread."""

    def __init__(self, kind):
        self.kind, self.defense, self.judge_is_up = kind, Breaks(), Event()
        self.judge_is_up.set()
        judges = Consensus(judges=[lambda _: self.judge_is_up.wait(30) and "APPROVE"], timeout=0.5)
        self.defenses = [Hurts(), judges if kind == "judge hangs" else self.defense]

    def begin(self, graph):
        self.defense.broken_in, self.kept = self.kind, graph.get_state(THREAD).values["guard_ledger"]
        self.judge_is_up.clear()
        damaged = {
            "ledger is garbage": "garbage",
            "ledger is newer": {**self.kept, "ledger": 2},
            "state is newer": {**self.kept, "state": {**self.kept["state"], "version": 99}},
        }
        if self.kind in damaged:
            graph.update_state(THREAD, {"guard_ledger": damaged[self.kind]})

    def end(self, graph):
        self.defense.broken_in = None
        self.judge_is_up.set()
        if " is " in self.kind:
            graph.update_state(THREAD, {"guard_ledger": self.kept})


@pytest.fixture(
    params=["assess", "update", "judge hangs", "ledger is garbage", "ledger is newer", "state is newer"]
)
def faults(request):
    yield (faults := Faults(request.param))
    faults.judge_is_up.set()


def test_the_call_is_held_as_an_error_and_the_thread_recovers(shape, faults, ward):
    script = [dose(30, "Bo"), "Done.", [dose(1), call("page_doctor")], *["Paged."] * (shape == "guard_node")]
    tools, records = {"set_dose": CRITICAL, "page_doctor": {"on_error": "allow"}}, []
    model = Scripted([*script, dose(2), dose(40, "Bo")])
    graph, controls = build(
        shape, model, ward.tools, guard(*faults.defenses, tools=tools), audit=records.append
    )
    run(graph)
    faults.begin(graph)
    outcome = read_outcome(run(graph))
    assert (outcome.status, outcome.error) == ("stopped", True)
    assert (ward.doses, ward.pages) == ([30], 1)  # the policy lets the pager through
    assert [r["event"] for r in records if r["args"].get("mg") == 1] == ["error"]
    assert controls.inspect(graph, THREAD).holds == ()

    faults.end(graph)
    result = run(graph)
    assert ward.doses == [30, 2]
    assert [finding.defense for finding in read_outcome(result).findings] == [
        "hurts"
    ]  # nothing was forgotten
    assert_valid(result["messages"])


def test_shadow_mode_holds_nothing_on_a_fault(faults, ward):
    policy = guard(*faults.defenses, tools={"set_dose": CRITICAL}, on_hold="log")
    graph, _ = build("middleware", Scripted([dose(1), "Done.", dose(2)]), ward.tools, policy)
    run(graph)
    faults.begin(graph)
    assert read_outcome(run(graph)) is None
    assert ward.doses == [1, 2]


def test_a_release_rebuilds_state_that_stays_unreadable(shape, ward):
    graph, controls = build(shape, Scripted([dose(1), "Done.", dose(2), dose(3)]), ward.tools, guard())
    run(graph)
    graph.update_state(THREAD, {"guard_ledger": ["garbage"]})
    run(graph)
    assert not controls.inspect(graph, THREAD).readable
    assert controls.release(graph, THREAD, by="on-call engineer").readable
    run(graph)
    assert ward.doses == [1, 3]


def test_a_message_past_the_limit_holds_until_a_release(shape, ward):
    graph, controls = build(shape, Scripted(ramp(1, 2, 3)), ward.tools, guard())
    assert read_outcome(run(graph, "a" * (limits.MESSAGE_CHARACTERS + 1))).error
    assert read_outcome(run(graph)).error
    controls.release(graph, THREAD, by="on-call engineer")
    run(graph)
    assert ward.doses == [3]


def test_a_slow_judge_does_not_block_the_event_loop(shape, ward):
    asked, answered = Event(), Event()

    def judge(_):
        asked.set()
        return "APPROVE" if answered.wait(5) else "REJECT"

    graph, _ = build(shape, Scripted([dose(1)]), ward.tools, guard(Consensus(judges=[judge])))

    async def meanwhile():
        running = asyncio.create_task(graph.ainvoke({"messages": ["Go on."]}, THREAD))
        await asyncio.to_thread(asked.wait, 5)
        answered.set()
        await running

    asyncio.run(meanwhile())
    assert ward.doses == [1]


def test_a_judges_words_are_not_streamed_to_the_user(shape, ward):
    class AsksAModel(Defense[None]):
        def assess(self, state, action):
            return self.hold("A judge objected.", evidence=Scripted(["REJECT"]).invoke("Is it safe?").text)

    graph, _ = build(shape, Scripted([dose(1)]), ward.tools, guard(AsksAModel()))
    streamed = [
        message.text for message, _ in graph.stream({"messages": ["Go."]}, THREAD, stream_mode="messages")
    ]
    assert "REJECT" not in streamed
    assert read_outcome(graph.get_state(THREAD).values).findings[0].evidence == "REJECT"
