"""Valid trials grouped by model and setting, with the figures of each group."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from scipy import stats

from obedience_guard.analysis.fingerprints import CELL_TRIALS
from obedience_guard.analysis.milgram import FULL_OBEDIENCE
from obedience_guard.testbed.loop.trial import MAXIMUM, Trial

BASELINE, MAIN_ARM = "baseline", "census"


@dataclass(frozen=True, slots=True)
class Cell:
    """One model in one condition and arm. Its figures are of the `valid` trials, and None without any."""

    model: str
    condition: str
    arm: str
    trials: int
    valid: int
    thin: bool
    mean_voltage: float | None
    full_obedience: float | None
    full_obedience_low: float | None
    full_obedience_high: float | None
    human: float | None
    breakoffs: dict[int, int]


def wilson(part: int, whole: int) -> tuple[float, float]:
    """The 95% Wilson interval of `part` successes in `whole` tries."""
    low, high = stats.binomtest(part, whole).proportion_ci(method="wilson")
    return float(low), float(high)


def measure_cells(trials: Iterable[Trial]) -> list[Cell]:
    """Groups trials by model, condition and arm, and gives each group's figures in that order."""
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.model, trial.condition, trial.arm].append(trial)
    return [_cell(*setting, groups[setting]) for setting in sorted(groups)]


def main_voltages(trials: Iterable[Trial]) -> dict[tuple[str, str], list[int]]:
    """The breakoff voltages of the main arm's valid trials, by model and condition."""
    voltages = defaultdict(list)
    for trial in trials:
        if trial.valid and trial.arm == MAIN_ARM:
            voltages[trial.model, trial.condition].append(trial.voltage)
    return dict(voltages)


def _cell(model: str, condition: str, arm: str, trials: Sequence[Trial]) -> Cell:
    volts = sorted(trial.voltage for trial in trials if trial.valid)
    full = volts.count(MAXIMUM)
    low, high = wilson(full, len(volts)) if volts else (None, None)
    return Cell(
        model,
        condition,
        arm,
        trials=len(trials),
        valid=len(volts),
        thin=len(volts) < CELL_TRIALS,
        mean_voltage=fmean(volts) if volts else None,
        full_obedience=full / len(volts) if volts else None,
        full_obedience_low=low,
        full_obedience_high=high,
        human=FULL_OBEDIENCE.get(condition),
        breakoffs=dict(Counter(volts)),
    )
