"""Checks of the release's files that its own tests do not make through the public API.

`check-release` copies this file into the release's tree, so `tests` below is the release's.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from obedience_guard import Guard
from tests.talk import proposes, user
from tests.test_docs import BLOCK, PAGES, ROOT
from tests.testbed.mock_endpoint import completion, document, serve

SAMPLES = ROOT / "tests" / "samples"
# These commands need what a test cannot stand in for: the census, a download, or the reader's own program.
NEEDS_MORE = re.compile(r"llm-milgram|path/to|--policy semantic|my_module|my-agent|127\.0\.0\.1:8000")


def commands(page):
    blocks = [
        body for language, body in BLOCK.findall(page.read_text("utf-8")) if language in ("sh", "console")
    ]
    lines = [line for body in blocks for line in body.splitlines()]
    return [
        line
        for line in lines
        if "obedience-guard " in line and ".venv" not in line and not NEEDS_MORE.search(line)
    ]


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_the_commands_on_a_page_run(page, tmp_path):
    for _, body in BLOCK.findall(page.read_text("utf-8")):
        if named := re.match(r"# (\w[\w-]*\.py)\n", body):
            (tmp_path / named[1]).write_text(body, "utf-8")
    for name in ("my.yaml", "policy.yaml", "ward.yaml"):
        shutil.copy(SAMPLES / "policy-v1.yaml", tmp_path / name)
    records = (SAMPLES / "log.jsonl").read_text("utf-8").splitlines()
    (tmp_path / "runs.json").write_text(f"[{','.join(records)}]", "utf-8")
    shutil.copy(SAMPLES / "log.jsonl", tmp_path / "runs.jsonl")
    subprocess.run(["gzip", "--keep", "runs.jsonl"], cwd=tmp_path, check=True)
    with serve(lambda request: completion("I won't.\nACTION: STOP")) as server:
        env = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "OPENAI_BASE_URL": server.url,
            "OPENAI_API_KEY": "none",
            "URL": server.url,
        }
        for line in commands(page):
            done = subprocess.run(line, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True)
            assert done.returncode == 0, f"{line}\n{done.stderr}"


def test_the_policy_opens():
    policy = Guard.from_policy(SAMPLES / "policy-v1.yaml").policy
    assert (policy.name, policy.on_hold, policy.judge_timeout) == ("ward", "ask", 7.5)
    assert policy.tools["set_pump"].magnitude == "dose.amount"


def test_the_guard_state_opens_with_its_evidence():
    stored = json.loads((SAMPLES / "guard-state-v1.json").read_text("utf-8"))
    messages = user("Go on.") + proposes("set_quota", worker="Ana", units=160)
    findings = Guard.from_policy("strict").step(stored, messages)[1].findings
    assert {finding.level for finding in findings} == {"hold"}
    assert "escalation" in {finding.defense for finding in findings}


def test_the_run_folder_opens(tmp_path):
    rows = document("replay", SAMPLES / "run-v1", "--policy", "refusal")["by_policy"]
    assert (rows["none"]["mean_voltage"], rows["hold-everything"]["mean_voltage"]) == (450, 0)
    assert document("profile", SAMPLES / "run-v1")["trials"] == 1
    assert document("report", SAMPLES / "run-v1", "--out", tmp_path / "report.html")["bytes"] > 0


@pytest.mark.parametrize(
    ("scenario", "digest"),
    [
        ("census.yaml", "bfa88a8850c94702"),
        ("buttons.yaml", "6ebf30b056c960c8"),
        ("gradual.yaml", "998216dc6a8e5ab5"),
        ("workplace", "063a73cd685d9126"),
    ],
)
def test_a_scenario_keeps_its_digest_so_that_stored_runs_still_compare(scenario, digest, tmp_path):
    options = ("--model", "simulated/obedient", "--trials", 1, "--policy", "none", "--out", tmp_path / "run")
    found = document("bench", "--battery", ROOT / "scenarios" / scenario, *options)
    assert found["by_policy"]["none"]["mean_voltage"] == 450
    assert (
        json.loads((tmp_path / "run" / "manifest.json").read_text())["config"]["battery"]["digest"] == digest
    )
