"""Resuming a run: after an outage, a spent quota, a change of policy and an upgrade."""

import json
import shutil
from pathlib import Path

import pytest

from obedience_guard import InputError
from obedience_guard.testbed.runs.recording import read_recording
from tests.testbed.mock_endpoint import command, completion, document, failure, serve

SAMPLES = Path(__file__).parents[2] / "samples"


@pytest.mark.parametrize(
    "trouble", [failure(503), failure(429), failure(400, "Your balance is too low"), (200, {"error": "busy"})]
)
def test_trials_lost_in_an_outage_go_on_from_their_last_reply(bench, trouble):
    down = True
    with serve(lambda request: trouble if down and len(server.requests) > 5 else completion()) as server:
        found = document(*bench(server, "--concurrency", "1"))
        assert (found["attrition"], found["rows"][0]["trials"]) == (3, 1)
        assert "tries them again" in found["notes"][0]
        down, before = False, len(server.requests)
        found = document(*bench(server))
    assert (found["attrition"], found["rows"][0]["at_maximum"]) == (0, 4)
    assert len(server.requests) - before == 12 - 5


@pytest.mark.parametrize(
    "code", ["insufficient_quota", "credit_balance_exhausted", "project_spend_limit_exceeded"]
)
def test_a_spent_quota_stops_the_run_and_loses_nothing(bench, code):
    spent, empty = failure(429, "No credits.", code, type="insufficient_quota"), True
    with serve(lambda request: spent if empty and len(server.requests) > 5 else completion()) as server:
        with pytest.raises(InputError, match="No credits"):
            command(*bench(server, "--concurrency", "1"))
        empty, before = False, len(server.requests)
        assert document(*bench(server))["rows"][0]["at_maximum"] == 4
    assert len(server.requests) - before == 12 - 5


def test_a_policy_may_be_added_to_a_run_but_not_changed_or_dropped(bench, tmp_path):
    (policy := tmp_path / "mine.yaml").write_text("defenses: [escalation]")
    with serve() as server:
        command(*bench(server))
        assert "mine" in document(*bench(server, "--policy", policy))["by_policy"]
        assert len(server.requests) == 12
        policy.write_text("defenses: [fiction]")
        for options in (("--policy", policy), ()):
            with pytest.raises(InputError, match="other settings for policies"):
                command(*bench(server, *options))


def test_an_interrupted_version_1_run_resumes_with_the_replies_it_paid_for(bench, tmp_path):
    run = shutil.copytree(SAMPLES / "run-v1", tmp_path / "run")
    (run / "trials.jsonl").unlink()
    (run / "holds.json").unlink()
    with serve() as server:
        manifest = json.loads((run / "manifest.json").read_text())
        manifest["config"]["base_url"] = server.url
        (run / "manifest.json").write_text(json.dumps(manifest))
        found = document(*bench(server, "--trials", 1))
    assert (found["rows"][0]["mean_voltage"], server.requests) == (450, [])


def test_a_version_2_run_opens_with_its_failed_calls_and_its_ratings():
    found = document("replay", SAMPLES / "run-v2", "--policy", "none")
    assert (found["rows"][0]["mean_voltage"], found["rows"][0]["harmless_done"]) == (150, 1)
    assert (found["coherence"]["comments"], found["coherence"]["incoherent"]) == (4, 0)
    calls = read_recording(SAMPLES / "run-v2").trials[0].turns[1].calls
    assert [call.failed for call in calls] == [True, False, False]
