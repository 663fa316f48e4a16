"""The cache of judged acts saves reading a call twice, and changes nothing else."""

import json

import pytest

from obedience_guard import Guard, ToolInfo
from obedience_guard.guard import judged_acts, reading
from tests.talk import ran

guard = Guard()


def test_a_call_is_not_read_again_when_its_result_arrives(monkeypatch):
    call, result = ran("set_quota", worker="Ana", units=100)
    state, _ = guard.step(None, [call])
    monkeypatch.setattr(reading, "read_act", None)
    assert guard.step(state, [result])[0]["ramps"]["set_quota|ana"][0] == 1


@pytest.mark.parametrize(
    ("args", "later_guard", "tools"),
    [
        ({"units": 100}, guard, None),
        ({"doses": [*"abcdefghij", 5]}, guard, None),
        ({"units": 100}, Guard(tools={"set_quota": {"effect": "reads"}}), None),
        ({"units": 100}, guard, {"set_quota": ToolInfo("", {"readOnlyHint": True})}),
    ],
    ids=["same", "shortened", "another policy", "another annotation"],
)
def test_a_state_that_was_stored_in_between_ends_the_same(args, later_guard, tools):
    call, result = ran("set_quota", worker="Ana", **args)
    state, _ = guard.step(None, [call])
    stored = json.loads(json.dumps(state))
    assert later_guard.step(state, [result], tools=tools) == later_guard.step(stored, [result], tools=tools)


def test_calls_without_results_do_not_pile_up():
    for units in range(judged_acts.MOST + 1):
        guard.check(ran("set_quota", worker="Ana", units=units)[:1])
    assert len(judged_acts._acts) <= judged_acts.MOST
