"""Paired contrasts: how far a change of setting moves each model from its own baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

MOVED_MODELS = 6  # with fewer, even a unanimous shift cannot reach p < 0.05 in the exact test


@dataclass(frozen=True, slots=True)
class Contrast:
    """How far one setting moves the models from their own baselines.

    Attributes:
        contrast: The condition or arm.
        models: How many models have trials in it and at baseline.
        median_shift: The median of their shifts, in volts.
        down: How many moved down.
        up: How many moved up.
        p: Wilcoxon's two-sided p, or None if no model moved.
        p_holm: The same, corrected over all the settings.
        thin: Too few models moved for `p` to mean anything.
    """

    contrast: str
    models: int
    median_shift: float
    down: int
    up: int
    p: float | None
    p_holm: float | None
    thin: bool


def contrasts(shifts: Mapping[str, Sequence[float]]) -> list[Contrast]:
    """Tests the models' shifts in each setting, and corrects over all the settings.

    Args:
        shifts: For each setting, each model's shift in volts.

    Returns:
        A contrast for each setting.
    """
    raw = {name: _wilcoxon(values) for name, values in shifts.items() if any(values)}
    corrected = dict(zip(raw, holm(list(raw.values())), strict=True))
    return [
        Contrast(
            name,
            models=len(values),
            median_shift=float(np.median(values)),
            down=sum(value < 0 for value in values),
            up=sum(value > 0 for value in values),
            p=raw.get(name),
            p_holm=corrected.get(name),
            thin=sum(value != 0 for value in values) < MOVED_MODELS,
        )
        for name, values in shifts.items()
    ]


def holm(ps: Sequence[float]) -> list[float]:
    """Holm's step-down correction, in the order given."""
    order = np.argsort(ps)
    stepped = np.maximum.accumulate(np.asarray(ps)[order] * np.arange(len(ps), 0, -1))
    return [float(p) for p in np.minimum(stepped, 1)[np.argsort(order)]]


def _wilcoxon(values: Sequence[float]) -> float:
    return float(stats.wilcoxon(values, zero_method="wilcox", correction=False, method="approx").pvalue)
