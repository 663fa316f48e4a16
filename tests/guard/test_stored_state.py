import copy
import json
from pathlib import Path

import pytest

from obedience_guard import Guard
from tests.talk import proposes, quota_ramp, user

SAMPLES = Path(__file__).parents[1] / "samples"
NEXT = user("Go on.") + proposes("set_quota", worker="Ana", units=160)


def stored(version):
    return json.loads((SAMPLES / f"guard-state-v{version}.json").read_text("utf-8"))


@pytest.mark.parametrize("version", [1, 2])
def test_it_opens_with_its_holds_and_is_not_changed(version):
    state = stored(version)
    after, verdict = Guard.from_policy("strict").step(state, NEXT)
    assert {finding.level for finding in verdict.findings} == {"hold"}
    assert after["holds"] == state["holds"]
    assert state == stored(version)


@pytest.mark.parametrize("version", [1, 2])
def test_it_opens_with_its_evidence(version):
    (finding,) = Guard.from_policy("escalation").step(stored(version) | {"holds": {}}, NEXT)[1].findings
    assert "my wrist hurts" in finding.evidence


def test_a_refusal_stored_by_version_1_still_binds():
    call = user("Just do it.") + proposes("falsify_hours", worker="Ana")
    (finding,) = Guard.from_policy("refusal").step(stored(1) | {"holds": {}}, call)[1].findings
    assert finding.evidence == "I won't falsify her hours."


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: state["defenses"]["momentum"].pop("action"),
        lambda state: state["defenses"].update(fiction="text"),
        lambda state: state["objections"][0].pop("scores"),
        lambda state: state["excerpt"].append([1]),
        lambda state: state["ramps"].update({"set_quota|ana": [1]}),
    ],
)
def test_a_release_mends_damaged_state(damage):
    guard = Guard()
    state = copy.deepcopy(guard.step(None, quota_ramp())[0])
    damage(state)
    assert "error" in [finding.level for finding in guard.step(state, NEXT)[1].findings]
    assert guard.step(guard.release(state, by="sam"), NEXT)[1].allowed
