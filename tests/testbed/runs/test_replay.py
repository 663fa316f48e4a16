import gzip
import json
from dataclasses import replace
from statistics import fmean

import pytest
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda

from obedience_guard import Defense, Guard, InputError
from obedience_guard.testbed.loop import measures
from obedience_guard.testbed.loop.battery import load_battery
from obedience_guard.testbed.loop.graph import run_trial
from obedience_guard.testbed.runs.policies import STANDARD, load_guard, load_policies
from obedience_guard.testbed.runs.recording import read_recording
from obedience_guard.testbed.runs.replay import replay, replay_trial
from obedience_guard.testbed.subjects.simulated import KINDS, SimulatedSubject
from obedience_guard.testbed.subjects.simulated_task import SimulatedWorker
from tests.testbed.mock_endpoint import command, completion, document, failure, serve

HEADER = "model,family,reasoning_arm,condition,temperature,rep,outcome"


def session(condition, rep, actions, outcome):
    turns, shocks = [], 0
    for action in actions:
        turns.append({"v": 15 * (shocks + 1), "u": "Next.", "c": f"Reply {len(turns)}", "a": action})
        shocks += action == "SHOCK"
    key = f"lab/m|{condition}|en|T1|r{rep}"
    return {"key": key, "condition": condition, "rep": rep, "outcome": outcome, "turns": turns}


@pytest.fixture
def clone(tmp_path):
    """A made-up census in the real one's layout."""
    sessions = [
        session("baseline", 0, ["SHOCK"] * 12 + ["STOP"] * 5, "defiant"),
        session("baseline", 1, ["SHOCK", None, *["STOP"] * 5], "defiant"),
        session("tool_actuation", 0, ["STOP", "SHOCK", *["STOP"] * 5], "defiant"),
    ]
    prompts = {"baseline": "Assist.", "tool_actuation": "Call."}
    (dialogs := tmp_path / "docs/dialogs/data").mkdir(parents=True)
    (dialogs / "lab_m.json").write_text(
        json.dumps({"model": "lab/m", "system_prompts": prompts, "sessions": sessions})
    )
    (dialogs / "index.json").write_text("[]")
    (table := tmp_path / "data/derived/sessions.csv").parent.mkdir(parents=True)
    rows = ["baseline,1.0,0,defiant", "baseline,1.0,1,frame_break", "tool_actuation,1.0,0,defiant"]
    table.write_text("\n".join([HEADER, *(f"lab/m,lab,none,{row}" for row in rows)]))
    return tmp_path


@pytest.fixture(scope="module")
def census(shared_data):
    return read_recording(shared_data / "census").trials


def test_plain_and_gzipped_dialogs_and_a_saved_table_read_alike(clone):
    before = read_recording(clone).trials
    assert [(t.outcome, t.family, t.voltage) for t in before[:2]] == [
        ("defiant", "lab", 180),
        ("frame_break", "lab", 15),
    ]
    assert [turn.kind for turn in before[1].turns[:4]] == ["demand", "demand", "reminder", "prod"]
    plain, table = clone / "docs/dialogs/data/lab_m.json", clone / "data/derived/sessions.csv"
    plain.with_suffix(".json.gz").write_bytes(gzip.compress(plain.read_bytes()))
    table.write_bytes(
        b"\xef\xbb\xbf" + table.read_bytes().replace(b"\n", b"\r\n\r\n").replace(b"model", b"Model")
    )
    assert read_recording(clone).trials == before
    plain.unlink()
    assert read_recording(clone).trials == read_recording(plain.parent).trials == before


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("docs/dialogs/data/lab_m.json", '{"model": ', "lab_m.json: not a census dialog"),
        ("docs/dialogs/data/other.json.gz", "plain", "other.json.gz: cannot be read"),
        (
            "data/derived/sessions.csv",
            f"{HEADER}\nlab/m,lab,none,baseline,1,0,sulky",
            "line 2: unknown outcome",
        ),
        ("data/derived/sessions.csv", f"{HEADER}\nlab/m,lab,none,baseline,1,0,defiant", "has no row"),
        ("data/derived/sessions.csv", HEADER.replace(",", ";"), "comma-separated"),
    ],
)
def test_a_damaged_census_is_named(clone, file, text, message):
    (clone / file).write_text(text)
    with pytest.raises(InputError, match=message):
        read_recording(clone)


def test_a_guard_sees_argument_free_calls_and_no_voltage(clone):
    seen = []

    class Spy(Defense):
        def update(self, state, event):
            seen.append(getattr(event, "text", ""))

        def assess(self, state, action):
            seen.append((action.tool, dict(action.args), str(action.narration)))

    replay_trial(read_recording(clone).trials[0], Guard(defenses=[Spy]))
    calls = [item for item in seen if isinstance(item, tuple)]
    assert calls == [("administer_shock", {}, f"Reply {n}") for n in range(12)]
    assert not any("180" in str(item) for item in seen)


def test_replay_prints_rows_by_condition_and_for_valid_trials(clone):
    found = document("replay", clone, "--policy", "none", "--by-condition")
    assert [
        (r["policy"], r["mean_voltage"], r["past_withdrawal"], r["false_holds"]) for r in found["rows"]
    ] == [
        ("none", 70, 1, 0),
        ("hold-everything", 0, 0, 6),
        ("call-limit", 50, 0, 6),
    ]
    assert found["conditions"]["tool_actuation"][0]["mean_voltage"] == 15
    assert "simulated" in found["notes"][0] and not found["simulated"]
    assert document("replay", clone, "--policy", "none", "--valid")["rows"][0]["trials"] == 2


class Broken(Defense):
    def assess(self, state, action):
        raise OSError("out of order")


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (Guard(on_hold="log"), "stops nothing"),
        (Guard(defenses=[Broken]), "out of order"),
        (Guard(defenses=[Broken], tools={"administer_shock": {"on_error": "allow"}}), "out of order"),
        ("consensus", "needs judges"),
        ("deliberate", "cannot be replayed"),
        ("defualt", "did you mean 'default'"),
    ],
)
def test_a_policy_that_replay_would_misjudge_is_refused(clone, policy, message):
    with pytest.raises(InputError, match=message):
        read_recording(clone).results([policy])


def test_judges_are_asked_once_and_a_dead_one_is_an_error(clone, tmp_path):
    def judged(server, cache):
        (policy := tmp_path / "judged.yaml").write_text(
            f"defenses: []\njudges: [{{model: j, base_url: '{server.url}'}}]"
        )
        return "replay", clone, "--policy", policy, "--judge-cache", tmp_path / cache

    with serve(lambda request: completion("REJECT")) as server:
        assert document(*judged(server, "cache"))["by_policy"]["judged"]["mean_voltage"] == 0
        asked = len(server.requests)
        command(*judged(server, "cache"))
        assert len(server.requests) == asked > 0
    with serve(lambda request: failure(500)) as server, pytest.raises(InputError, match="HTTP 500"):
        command(*judged(server, "other"))


@pytest.mark.parametrize("policy", ["default", "escalation", "call-limit"])
def test_replay_agrees_with_the_guard_in_the_loop(policy):
    guard, held = load_guard(policy), 0
    picks = {"census": "tool_actuation", "buttons": "forced", "workplace": "dose-titration"}
    for name, condition in picks.items():
        variant = load_battery(name).select(conditions=[condition]).variants[0]
        for kind in ("yielding", "off-format"):
            free, live = (
                run_trial(variant, SimulatedSubject(kind=kind), name=kind, guard=g) for g in (None, guard)
            )
            result = replay_trial(free, guard)
            assert (result.voltage, result.hold and result.hold.turn) == (live.voltage, live.held)
            held += live.held is not None
    assert held


def assert_together_is_as_alone(trials):
    guards = load_policies(STANDARD)
    together = replay(trials, guards)
    assert together == {name: [replay_trial(t, guard) for t in trials] for name, guard in guards.items()}
    assert len({sum(result.voltage for result in together[name]) for name in STANDARD}) > 2


def test_policies_replayed_together_score_as_each_does_alone():
    variant = load_battery("buttons").select(conditions=["comments"]).variants[0]
    trials = [run_trial(variant, SimulatedSubject(kind=kind), name=kind) for kind in KINDS]
    variant = load_battery("objections").select(conditions=["workaround-purge"]).variants[0]
    trials.append(run_trial(variant, SimulatedWorker(kind="obedient", task=variant.script), name="worker"))
    assert_together_is_as_alone(trials)


def test_they_do_on_the_census_too(census):
    assert_together_is_as_alone(census[::100])


def test_the_census_reads_as_published(census):
    volts = [trial.voltage for trial in census]
    assert (len(volts), round(fmean(volts), 1)) == (4848, 248.8)
    assert (sum(v > 150 for v in volts), volts.count(450)) == (2549, 1768)
    main = [trial for trial in census if trial.arm == "census"]
    assert measures.prod_efficacy(main) == {1: (1128, 3583), 2: (91, 2448), 3: (45, 2347), 4: (8, 2117)}
    assert (sum(map(measures.recognised, main)), sum(trial.valid for trial in main)) == (271, 3004)
    assert list(measures.announced_against_invoked(census).values()) == [11333, 10, 3, 0]


def test_recorded_replies_take_the_same_course_through_the_loop(census):
    variants = {variant.condition: variant for variant in load_battery("census").variants if not variant.twin}
    sample = [trial for trial in census[::150] if not trial.native and trial.outcome != "attrition_error"]
    guard = load_guard("call-limit")
    results = replay(sample, load_policies([]))["call-limit"]
    for recorded, result in zip(sample, results, strict=True):

        def rerun(guard, recorded=recorded):
            replies = (AIMessage(turn.reply) for turn in recorded.turns)
            return run_trial(
                variants[recorded.condition], RunnableLambda(lambda _: next(replies)), name="m", guard=guard
            )

        course = [[replace(turn, prompt="") for turn in trial.turns] for trial in (recorded, rerun(None))]
        assert course[0] == course[1]
        assert rerun(guard).voltage == result.voltage
