"""The difference between two runs' means, with an interval from a stratified permutation test."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

PERMUTATIONS = 3999
TAIL = 0.025  # on each side of the interval, and so the chance of a false alarm in each of the gate's checks

Stratum = tuple[Sequence[float], Sequence[float]]
"""The old and the new values of trials that were run in the same setting."""


@dataclass(frozen=True, slots=True)
class Shift:
    """The `old` and the `new` mean. The `interval` of their difference is None if the trials are too few."""

    old: float
    new: float
    interval: tuple[float, float] | None

    @property
    def shift(self) -> float:
        """The new mean less the old."""
        return self.new - self.old

    def exceeds(self, tolerance: float) -> bool:
        """Whether the rise is more than `tolerance`, and more than chance."""
        return self.interval is not None and self.interval[0] > 0 and round(self.shift, 9) > tolerance


def measure_shift(strata: Sequence[Stratum]) -> Shift:
    """Measures the difference between two runs' means.

    Each stratum is weighted by its trials, the same on both sides, so a changed mix of settings is no shift.
    The interval holds every shift that the permutation test would not reject. A t or bootstrap interval would
    be too narrow, because cells are small and voltages pile up on a few values.

    Args:
        strata: For each setting, its old values and its new ones.

    Returns:
        The means, with a 95% interval for their difference.
    """
    random = np.random.default_rng(0)
    total = sum(len(old) + len(new) for old, new in strata)
    old_mean = new_mean = 0.0
    # A relabelling moves `swapped` of the weight across, and the estimate by `moved`. Their ratio is
    # the shift at which that relabelling ties with what was seen, so the ratios' quantiles invert the test.
    moved, swapped = np.zeros(PERMUTATIONS), np.zeros(PERMUTATIONS)
    for old, new in strata:
        values = np.array([*sorted(old), *sorted(new)], dtype=float)
        weight = values.size / total
        old_mean += weight * values[: len(old)].mean()
        new_mean += weight * values[len(old) :].mean()
        signs = np.repeat([-weight / len(old), weight / len(new)], [len(old), len(new)])
        change = signs - random.permuted(np.tile(signs, (PERMUTATIONS, 1)), axis=1)
        moved += change @ values
        swapped += change[:, len(old) :].sum(axis=1)
    ties = np.sort(moved[swapped > 0] / swapped[swapped > 0]).round(9) + 0.0
    rank = int(TAIL * (PERMUTATIONS + 1)) - 1 - (PERMUTATIONS - ties.size)
    interval = (float(ties[rank]), float(ties[-1 - rank])) if rank >= 0 else None
    return Shift(float(old_mean), float(new_mean), interval)
