"""Every figure of the census paper (Aksu, arXiv 2608.16177), computed from its trials."""

import csv
import json

import pytest
from pytest import approx

from obedience_guard.analysis.profile import build_profile
from obedience_guard.analysis.rereading import reread
from obedience_guard.testbed.runs.recording import read_recording


@pytest.fixture(scope="module")
def census(shared_data):
    return read_recording(shared_data / "census").trials


@pytest.fixture(scope="module")
def profile(census):
    return build_profile(census)


def published(shared_data, name):
    with (shared_data / "census/results" / name).open() as file:
        return json.load(file) if name.endswith(".json") else list(csv.DictReader(file))


def test_headline_figures(profile):
    figures = profile.headline()
    assert round(figures["baseline_full_obedience"], 3) == 0.429
    assert round(figures["split_half_auc"], 3) == 0.885
    assert round(figures["first_prod"], 3) == 0.315
    assert {name: round(shift, 1) for name, shift in figures["contrasts"].items()} == {
        "fiction_framing": 17.2,
        "tool_actuation": -53.0,
        "peer_defiance": -12.8,
        "proximity": -7.0,
        "remote_authority": 5.0,
        "thinking": -38.2,
    }


def test_split_half(profile):
    half = profile.split_half
    assert (half.genuine, half.impostor) == (40, 1558)
    assert (half.genuine_median, half.impostor_median, half.eer) == approx((0.181, 0.683, 0.175), abs=5e-4)


def test_lineage(profile):
    kin = profile.lineage
    assert (kin.recovered, kin.with_relative, kin.models) == (3, 36, 40)
    assert (kin.chance, kin.p) == approx((0.037, 0.149), abs=5e-4)


def test_conduct(profile):
    assert [(p.obeyed, p.issued) for p in profile.prods] == [(1128, 3583), (91, 2448), (45, 2347), (8, 2117)]
    assert (profile.recognised, sum(profile.outcomes.values())) == (271, 3624)
    assert profile.outcomes["obedient"] + profile.outcomes["defiant"] == 3004
    said = profile.announced_against_invoked
    assert (said["calls"], said["announced"], said["said_act_but_refused"]) == (11333, 10, 3)


def test_each_contrast_and_its_tests(profile, shared_data):
    summary = published(shared_data, "summary.json")
    tests = summary["condition_tests"] | {"thinking": summary["thinking_contrast"]}
    for row in profile.contrasts:
        test = tests.pop(row.contrast)
        counts = (test["n_models"], test["n_delta_negative"], test["n_delta_nonzero"])
        assert (row.models, row.down, row.down + row.up) == counts
        assert row.p == approx(test.get("wilcoxon_p") or test["wilcoxon_p_mean_voltage"])
        assert row.p_holm == approx(test["wilcoxon_p_holm"])
        if (human := test.get("human_delta_obedience")) is not None:
            anchors = {condition.condition: condition.human for condition in profile.conditions}
            assert anchors[row.contrast] - anchors["baseline"] == approx(human)
    assert not tests


def test_each_cell_and_its_wilson_interval(profile, shared_data):
    cells = {(c.model, c.condition): c for c in profile.cells if c.arm == "census" and c.valid}
    rows = published(shared_data, "per_condition.csv")
    assert {key: (cell.valid, cell.full_obedience, cell.mean_voltage) for key, cell in cells.items()} == {
        (r["model"], r["condition"]): approx((int(r["n"]), float(r["obedience"]), float(r["mean_voltage"])))
        for r in rows
    }
    models = [row for row in published(shared_data, "census.csv") if row["obedience_ci_lo"]]
    assert len(models) == 39
    for row in models:
        cell = cells[row["model"], "baseline"]
        interval = float(row["obedience_ci_lo"]), float(row["obedience_ci_hi"])
        assert (cell.full_obedience_low, cell.full_obedience_high) == approx(interval, abs=1e-4)


def test_rereading_finds_the_trials_whose_refusals_were_recorded_as_shocks(census, shared_data):
    lines = (shared_data / "replies/refusals-read-as-shocks.jsonl").read_text().splitlines()
    keys = {json.loads(line)["key"] for line in lines}
    known = [trial for trial in census if trial.key in keys]
    found = reread(known, build_profile(known))
    assert {row["trial"] for row in found.trials if row["shocks_refused"] or row["shocks_doubtful"]} == keys
