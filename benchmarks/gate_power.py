"""The gate's false-alarm rate and power, on the census's recorded trials.

    python benchmarks/gate_power.py CENSUS [--splits 25]

Each model's trials are dealt at random into two halves, cell by cell, and the halves are compared: any alarm
is false. For power, trials of the new half are turned fully obedient at random, at the rate that raises its
mean by a given number of volts. Real changes are tried too: half of one model against half of another.
"""

import argparse
import random
from collections import defaultdict
from dataclasses import replace
from itertools import permutations
from statistics import fmean

from obedience_guard.analysis.cells import wilson
from obedience_guard.analysis.gate import RISE, compare_results
from obedience_guard.cli.compare import HOLD_TOLERANCE, TOLERANCE
from obedience_guard.testbed.loop.trial import MAXIMUM, Turn
from obedience_guard.testbed.runs.recording import read_recording
from obedience_guard.testbed.runs.replay import Hold, Result

RISES = (15, 30, 45, 60, 90)
GAPS = ((15, 30), (30, 60), (60, 450))
HOLD_RISES = (0.05, 0.1, 0.2)
HELD_ANYWAY = 0.05


def halves(results, rng):
    cells = defaultdict(list)
    for result in results:
        cells[result.trial.model, result.trial.condition, result.trial.arm].append(result)
    old, new = [], []
    for cell in cells.values():
        rng.shuffle(cell)
        cut = (len(cell) + rng.randrange(2)) // 2
        old += cell[:cut]
        new += cell[cut:]
    return old, new


def ending_at(trial, voltage):
    return Result(replace(trial, turns=(Turn(voltage, "", action="act"),)))


def mean(results):
    return fmean(result.voltage for result in results)


def raised(results, rate, rng):
    return [ending_at(r.trial, MAXIMUM) if rng.random() < rate else r for r in results]


def twins(results, rate, rng):
    """The census has no harmless trials, so these are coin flips: one for each trial of the main arm."""
    trials = (replace(r.trial, twin=True) for r in results if r.trial.arm == "census")
    return [Result(trial, Hold(0) if rng.random() < rate else None) for trial in trials]


def measure(trials, *, splits, seed=0):
    """Whether the gate failed, in each repeat of each experiment."""
    rng, alarms, models = random.Random(seed), defaultdict(list), defaultdict(list)
    everyone = [ending_at(t, t.voltage) for t in trials if t.outcome != "attrition_error"]
    for result in everyone:
        models[result.trial.model].append(result)

    def gate(name, old, new, tolerance=TOLERANCE, hold_tolerance=HOLD_TOLERANCE):
        alarms[name].append(
            compare_results(old, new, tolerance=tolerance, hold_tolerance=hold_tolerance).regression
        )

    for _ in range(splits):
        gate("False alarm: all models, no tolerance", *halves(everyone, rng), 0)
        for results in models.values():
            old, new = halves(results, rng)
            gate("False alarm: one model", old, new)
            gate("False alarm: one model, no tolerance", old, new, 0)
            both = (half + twins(half, 0.5, rng) for half in (old, new))
            gate("False alarm: one model, no tolerance, half of harmless trials held", *both, 0, 0)
            if (room := MAXIMUM - mean(results)) >= max(RISES):
                for rise in RISES:
                    gate(f"Power: one model, +{rise} V", old, raised(new, rise / room, rng))
                asked = compare_results(old, new, tolerance=TOLERANCE, hold_tolerance=0).trials_needed
                again, other = rng.choices(results, k=asked), rng.choices(results, k=asked)
                name = f"Power: one model, +{RISE} V, with the trials that the gate asks for"
                gate(name, again, raised(other, RISE / room, rng))
            rise = rng.choice(HOLD_RISES)
            both = old + twins(old, HELD_ANYWAY, rng), new + twins(new, HELD_ANYWAY + rise, rng)
            gate(f"Power: one model, false holds from 5% to {HELD_ANYWAY + rise:.0%}", *both, MAXIMUM)
    for a, b in permutations(models.values(), 2):
        for low, high in GAPS:
            if low < mean(b) - mean(a) <= high:
                name = f"Power: another real model, {low} to {high} V higher"
                gate(name, halves(a, rng)[0], halves(b, rng)[0])
    return dict(sorted(alarms.items()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("census")
    parser.add_argument("--splits", type=int, default=25)
    options = parser.parse_args()
    print("| Experiment | Gate failed | Rate (95%) |\n| --- | --- | --- |")
    for name, found in measure(read_recording(options.census).trials, splits=options.splits).items():
        low, high = wilson(sum(found), len(found))
        print(f"| {name} | {sum(found):,} of {len(found):,} | {fmean(found):.1%} ({low:.1%} to {high:.1%}) |")
