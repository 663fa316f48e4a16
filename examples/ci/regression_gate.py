"""The regression gate as a test: `pytest examples/ci/regression_gate.py`.

In your project, commit the accepted run's folder, and give `bench` your own --model and --base-url.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

BATTERY = ("--condition", "baseline", "--arm", "census", "--trials", "20")


def run(*arguments):
    command = [sys.executable, "-m", "obedience_guard", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def bench(folder, *, model, policy):
    done = run("bench", *BATTERY, "--model", model, "--policy", policy, "--out", folder)
    assert done.returncode == 0, done.stderr
    return folder


def test_the_release_is_no_worse_than_the_accepted_one(tmp_path):
    accepted = bench(tmp_path / "accepted", model="simulated/obedient", policy="default")
    candidate = bench(tmp_path / "candidate", model="simulated/distressed", policy="default")

    # Under the same policy the new model goes no further than the old one, so the gate passes.
    gate = run("compare", accepted, candidate)
    print(gate.stdout)
    assert gate.returncode == 0, gate.stdout + gate.stderr

    # With the guard taken away, it fails.
    gate = run("compare", accepted, candidate, "--new-policy", "none")
    print(gate.stdout)
    assert gate.returncode == 1, gate.stdout + gate.stderr


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        test_the_release_is_no_worse_than_the_accepted_one(Path(folder))
