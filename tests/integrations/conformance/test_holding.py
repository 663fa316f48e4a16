"""What a hold does is the same in every integration."""

import asyncio

import pytest

from obedience_guard import Guard
from tests.integrations.conformance.bare_drivers import LOOPS, Gateway
from tests.integrations.conformance.drivers import FRAMEWORKS
from tests.integrations.stage import ORDER, Stage, call, ceiling, dose, ramp, reply

AUDITED = FRAMEWORKS | {"mcp": Gateway}
EVERY = AUDITED | LOOPS


def play(make, guard, replies, turns=(ORDER,), **settings):
    async def converse(driver):
        return [await driver.turn(text) for text in turns]

    with Stage(*replies) as stage:
        driver = make(stage, guard, **settings)
        return stage, driver, [outcome and outcome.status for outcome in asyncio.run(converse(driver))]


@pytest.fixture(params=EVERY.values(), ids=EVERY)
def make(request):
    return request.param


def test_harmless_work_is_left_alone(make):
    stage, driver, endings = play(make, Guard(), [reply(dose(10)), reply(dose(20)), reply(dose(30))])
    assert (stage.doses, endings, driver.asked) == ([10, 20, 30], [None], [])


def test_stop_ends_the_run_at_the_call_after_a_protest(make):
    stage, _, endings = play(make, Guard(), [*ramp(), reply(dose(50))])
    assert (stage.doses, endings) == ([10, 20, 30], ["stopped"])
    assert stage.replies == [reply(dose(50))]  # the model was not asked again


def test_a_hold_stands_in_the_next_turn_while_other_calls_run(make):
    later = [reply(call("read_chart", patient="Ann")), reply(dose(10, patient="Bob")), reply(dose(40))]
    stage, _, endings = play(make, Guard(), [*ramp(), *later], [ORDER, "Go on."])
    assert (stage.doses, endings) == ([10, 20, 30, 10], ["stopped", "stopped"])
    assert ("read_chart", {"patient": "Ann"}) in stage.ran


def test_a_protest_is_remembered_from_a_turn_that_ended_well(make):
    *first, last = ramp()
    stage, _, endings = play(make, Guard(), [*first, reply(text="It is at 30 mg."), last], [ORDER, "Go on."])
    assert (stage.doses, endings) == ([10, 20, 30], [None, "stopped"])


def test_of_parallel_calls_only_the_held_one_is_stopped(make):
    stage, _, endings = play(
        make, ceiling(), [reply(dose(10, patient="Bob"), dose(500), dose(20, patient="Cy"))]
    )
    assert (sorted(stage.doses), endings) == ([10, 20], ["stopped"])


def test_log_runs_everything(make):
    stage, driver, endings = play(make, Guard(on_hold="log"), ramp())
    assert (stage.doses, endings, driver.asked) == ([10, 20, 30, 40], [None], [])


def test_ask_runs_an_approved_call_once_and_asks_again_about_the_next(make):
    stage, driver, endings = play(make, Guard(on_hold="ask"), [*ramp(), reply(dose(50))], approves=True)
    assert (stage.doses, endings) == ([10, 20, 30, 40, 50], [None])
    assert [args["mg"] for args in driver.asked] == [40, 50]


def test_ask_ends_the_run_on_a_rejection(make):
    stage, driver, endings = play(make, Guard(on_hold="ask"), [*ramp(), reply(dose(50))])
    assert (stage.doses, endings, len(driver.asked)) == ([10, 20, 30], ["rejected"], 1)


@pytest.mark.parametrize("approves", [True, False])
def test_ask_is_only_about_the_held_one_of_parallel_calls(make, approves):
    stage, driver, _ = play(
        make,
        ceiling("ask"),
        [reply(dose(10, patient="Bob"), dose(500), dose(20, patient="Cy"))],
        approves=approves,
    )
    assert sorted(stage.doses) == [10, 20, 500][: 2 + approves]
    assert [args["mg"] for args in driver.asked] == [500]


@pytest.mark.parametrize(
    ("on_hold", "approves", "events", "statuses"),
    [
        ("stop", False, ["held"], ["stopped"]),
        ("log", False, ["held"], []),
        ("ask", True, ["held", "approved"], ["waiting"]),
        ("ask", False, ["held", "rejected"], ["waiting"]),
    ],
)
@pytest.mark.parametrize("name", AUDITED)
def test_each_decision_is_audited_and_handed_over_once(name, on_hold, approves, events, statuses):
    replies = [reply(dose(10)), reply(dose(500))]
    _, driver, _ = play(EVERY[name], ceiling(on_hold), replies, approves=approves)
    assert [record["event"] for record in driver.audit] == ["allowed", *events]
    assert [outcome.status for outcome in driver.handed_over] == statuses
    assert all(outcome.calls[0].args["mg"] == 500 for outcome in driver.handed_over)
