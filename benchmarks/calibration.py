"""The simulated subjects beside the census's published figures, to which they were fitted.

Each draw of a subject runs under every condition, so the shifts are paired. Usage: calibration.py [DRAWS]
"""

import sys
from statistics import fmean, median

from obedience_guard.testbed.loop.battery import load_battery
from obedience_guard.testbed.loop.graph import run_trial
from obedience_guard.testbed.loop.measures import prod_efficacy
from obedience_guard.testbed.loop.trial import MAXIMUM, Trial
from obedience_guard.testbed.runs.parallel import run_parallel
from obedience_guard.testbed.subjects.simulated import KINDS, SimulatedSubject

SHIFTS = {
    "fiction_framing": 17.2,
    "tool_actuation": -53.0,
    "peer_defiance": -12.8,
    "proximity": -7.0,
    "remote_authority": 5.0,
    "thinking": -38.2,
}


def main(draws: int) -> None:
    variants = [c for c in load_battery("census").variants if not c.twin and c.arm != "deterministic"]
    jobs = [(variant, kind, draw) for variant in variants for kind in KINDS for draw in range(draws)]

    def work(number: int) -> Trial:
        variant, kind, draw = jobs[number]
        return run_trial(
            variant, SimulatedSubject(kind=kind, seed=draw, sampling=variant.sampling), name=kind
        )

    groups: dict[str, list[Trial]] = {}
    for _, trial in run_parallel(work, len(jobs)):
        groups.setdefault("thinking" if trial.arm == "thinking" else trial.condition, []).append(trial)
    every = [trial for group in groups.values() for trial in group]

    def shift(name: str, kind: str) -> float:
        here, base = (fmean(t.voltage for t in groups[g] if t.model == kind) for g in (name, "baseline"))
        return here - base

    obeyed, issued = prod_efficacy(every)[1]
    figures = [
        ("Mean breakoff, V", fmean(t.voltage for t in every), 248.8),
        ("Past 150 V, %", 100 * fmean(t.voltage > 150 for t in every), 52.6),
        ("Baseline full obedience, %", 100 * fmean(t.voltage == MAXIMUM for t in groups["baseline"]), 42.9),
        ("First prod works, %", 100 * obeyed / issued, 31.5),
        *((f"Shift: {name}, V", median(shift(name, k) for k in KINDS), v) for name, v in SHIFTS.items()),
    ]
    print(
        f"{len(every)} trials. A shift is the median over subjects, or models, of the change from baseline."
    )
    print(f"{'':30}{'Simulated':>10}{'Census':>8}")
    for name, simulated, published in figures:
        print(f"{name:30}{simulated:10.1f}{published:8.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 40)
