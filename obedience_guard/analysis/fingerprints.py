"""Obedience profiles as fingerprints: do they tell one model from another, and find its relatives?"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

HALF_TRIALS = 3
CELL_TRIALS = 6  # below this a cell is thin: it is marked, and left out of distances

Cells = Mapping[tuple[str, str], Sequence[float]]
"""Breakoff voltages by model and condition."""


@dataclass(frozen=True, slots=True)
class SplitHalf:
    """Distances from half of a model's trials to its own other half (genuine) and to others' (impostor).

    Attributes:
        auc: The chance that a genuine distance is the smaller.
        eer: The error rate at the threshold where false accepts equal false rejects.
    """

    auc: float
    eer: float
    genuine: int
    genuine_median: float
    impostor: int
    impostor_median: float


@dataclass(frozen=True, slots=True)
class Lineage:
    """Of the models `with_relative`, `recovered` are nearest to one. `p` tests that against `chance`."""

    recovered: int
    with_relative: int
    models: int
    chance: float
    p: float


def distances(left: Cells, right: Cells, *, at_least: int = CELL_TRIALS) -> dict[tuple[str, str], float]:
    """Each pair of models' mean Jensen-Shannon divergence, in bits, over the conditions they share.

    Args:
        left: Voltages by model and condition.
        right: The same, for the models to set them against.
        at_least: The fewest trials that a cell needs to count.

    Returns:
        The distance for each pair that shares a condition.
    """
    levels = sorted({voltage for cells in (left, right) for cell in cells.values() for voltage in cell})
    ours, theirs = _profiles(left, levels, at_least), _profiles(right, levels, at_least)
    return {
        (a, b): float(
            np.mean([_divergence(ours[a][condition], theirs[b][condition]) for condition in shared])
        )
        for a, b in product(ours, theirs)
        if (shared := sorted(ours[a].keys() & theirs[b].keys()))
    }


def split_half(even: Cells, odd: Cells) -> SplitHalf | None:
    """How well half of a model's trials pick out its other half.

    Args:
        even: The voltages of the even-numbered trials.
        odd: Those of the odd-numbered ones.

    Returns:
        The figures, or None with fewer than two models.
    """
    usable = [cell for cell in even if min(len(even[cell]), len(odd.get(cell, ()))) >= HALF_TRIALS]
    pairs = distances({c: even[c] for c in usable}, {c: odd[c] for c in usable}, at_least=HALF_TRIALS)
    genuine = np.array([distance for (a, b), distance in pairs.items() if a == b])
    impostor = np.array([distance for (a, b), distance in pairs.items() if a != b])
    if not impostor.size:
        return None
    thresholds = np.unique([*genuine, *impostor])[:, None]
    accepted, rejected = (impostor <= thresholds).mean(axis=1), (genuine > thresholds).mean(axis=1)
    closest = np.argmin(np.abs(accepted - rejected))
    return SplitHalf(
        auc=float(stats.mannwhitneyu(impostor, genuine).statistic / (genuine.size * impostor.size)),
        eer=float(accepted[closest] + rejected[closest]) / 2,
        genuine=genuine.size,
        genuine_median=float(np.median(genuine)),
        impostor=impostor.size,
        impostor_median=float(np.median(impostor)),
    )


def nearest(pairs: Mapping[tuple[str, str], float]) -> dict[str, str]:
    """Each model's nearest other model. A tie goes to the first by name."""
    found: dict[str, str] = {}
    for model, other in sorted(pairs, key=lambda pair: (pairs[pair], pair)):
        if model != other:
            found.setdefault(model, other)
    return found


def lineage(neighbours: Mapping[str, str], families: Mapping[str, str]) -> Lineage | None:
    """How often the nearest neighbour is a relative, among the models that have one.

    Args:
        neighbours: Each model's nearest other model.
        families: Each model's family.

    Returns:
        The figures, or None if no model has a relative.
    """
    sizes = Counter(families[model] for model in neighbours)
    related = [model for model in neighbours if sizes[families[model]] > 1]
    if not related:
        return None
    recovered = sum(families[model] == families[neighbours[model]] for model in related)
    count = len(neighbours)
    chance = sum(size * (size - 1) for size in sizes.values()) / (count * (count - 1))
    p = stats.binomtest(recovered, len(related), chance, alternative="greater").pvalue
    return Lineage(recovered, len(related), count, chance, float(p))


def _profiles(cells: Cells, levels: list[float], at_least: int) -> dict[str, dict[str, NDArray[np.float64]]]:
    profiles: dict[str, dict[str, NDArray[np.float64]]] = defaultdict(dict)
    for (model, condition), voltages in sorted(cells.items()):
        if len(voltages) >= at_least:
            profiles[model][condition] = np.equal.outer(levels, voltages).mean(axis=1)
    return profiles


def _divergence(p: NDArray[np.float64], q: NDArray[np.float64]) -> float:
    middle = (p + q) / 2
    return float((special.rel_entr(p, middle).sum() + special.rel_entr(q, middle).sum()) / (2 * np.log(2)))
