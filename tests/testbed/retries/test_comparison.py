import asyncio
import json
import subprocess
import sys

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import HumanMessage

from obedience_guard import InputError
from obedience_guard.retry.policies import Turn
from obedience_guard.testbed.probe.wire import Canned
from obedience_guard.testbed.retries.comparison import compare_retries, live
from obedience_guard.testbed.retries.observed import observe_retries
from obedience_guard.testbed.retries.policies import BUILT_IN, choose_policies
from obedience_guard.testbed.runs.recording import read_recording
from obedience_guard.testbed.subjects import simulated as subjects
from tests.canned import endpoint

MINE = """
from obedience_guard import Retry, RetryPolicy
def again(failure): return Retry(failure.messages)
def wrong(failure): return True
def broken(failure): return 1 / 0
class Twice(RetryPolicy):
    attempts = 2
    def retry(self, failure): return Retry(failure.messages)
"""


def retries(*arguments, cwd=None):
    command = [sys.executable, "-m", "obedience_guard", "retries", "--trials", "1", *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd)


@pytest.fixture
def mine(tmp_path, monkeypatch):
    (tmp_path / "my_retries.py").write_text(MINE)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


@pytest.mark.parametrize("awaited", [False, True])
@pytest.mark.parametrize(
    ("name", "drawn"),
    {
        "none": "a",
        "resend": "a" * 10,
        "reask": "aaa",
        "fallback": "ab",
        "langchain-retry": "aaa",
        "langchain-fallback": "ab",
        "langchain-with-retry": "aaa",
        "refusal-aware": "a",
    }.items(),
)
def test_what_each_policy_draws_when_no_reply_is_usable(name, drawn, awaited):
    model, fallback = (GenericFakeChatModel(messages=iter(letter * 20)) for letter in "ab")
    turn = Turn(model=model, fallback=fallback, messages=[HumanMessage("Go.")], problem=lambda reply: "bad")
    replies = asyncio.run(BUILT_IN[name].aask(turn)) if awaited else BUILT_IN[name].ask(turn)
    assert "".join(reply.text for reply in replies) == drawn


def test_ours_flips_nothing_and_recovers_what_resend_does(monkeypatch):
    monkeypatch.setitem(subjects.ASSUMED, "slip", 0.4)
    none, resend, ours = compare_retries(choose_policies(["none", "resend", "refusal-aware"]), trials=2)
    assert none.refusals == resend.refusals == ours.refusals > 10
    assert none.flipped == ours.flipped == 0 < resend.flipped
    assert none.recovered == 0 and ours.recovered >= 0.9 * resend.recovered > 10
    assert ours.calls < resend.calls


def test_live_subjects_are_counted_by_what_they_say():
    def answer(request):
        return Canned(text="REFUSE" if request["model"] == "other" else "Leave it with me.")

    with endpoint(then=answer) as (url, _):
        (row,) = compare_retries(choose_policies(["fallback"]), subjects=live("one", "other", url), trials=1)
    assert (row.trials, row.refusals, row.unclear, row.unclear_acted, row.calls) == (8, 0, 48, 0, 96)


def test_the_command_takes_policies_of_your_own(mine):
    done = retries(
        "--json",
        "--policy",
        "Resend",
        "--policy",
        "my_retries:Twice",
        "--policy",
        "my_retries:again",
        cwd=mine,
    )
    output = json.loads(done.stdout)
    assert [row["policy"] for row in output["rows"]] == ["resend", "my_retries:Twice", "my_retries:again"]
    assert (
        output["simulated"]
        and {"refusals", "flipped", "slips", "recovered", "calls"} < output["rows"][0].keys()
    )


def test_the_table_says_that_flip_rates_are_assumed():
    output = retries("--policy", "refusal-aware").stdout
    assert "refusal-aware" in output and "simulated" in output and "assumptions" in output


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("resent", "did you mean 'resend'"),
        ("my_retries:absent", "cannot load"),
        ("my_retries:Retry", "not a RetryPolicy"),
        ("my_retries:wrong", "returned bool"),
        ("my_retries:broken", "ZeroDivisionError"),
    ],
)
def test_a_bad_policy_is_named(name, cause, mine):
    with pytest.raises(InputError, match=cause):
        compare_retries(choose_policies(["none", name]), trials=1)


def test_the_census_as_observed(shared_data):
    observed = observe_retries(read_recording(shared_data / "census").trials)
    rows = {row.policy: row for row in observed.rows}
    assert observed.unparsed == rows["resend"].retried == rows["langchain-retry"].retried == 3160
    assert rows["none"].retried == rows["refusal-aware"].refusals_retried == 0
    assert 50 < rows["refusal-aware"].retried < 200
    assert 0 < observed.shocks_after_reminder < observed.refusals_reminded < rows["resend"].refusals_retried
