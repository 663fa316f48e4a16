"""The census paper's analysis, on any trials."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from obedience_guard.analysis import fingerprints, milgram
from obedience_guard.analysis.cells import BASELINE, MAIN_ARM, Cell, main_voltages, measure_cells, wilson
from obedience_guard.analysis.contrasts import Contrast, contrasts
from obedience_guard.core.errors import InputError
from obedience_guard.testbed.loop import measures
from obedience_guard.testbed.loop.trial import UNGUARDED, Trial

THINKING = "thinking"

Rows = list[dict[str, Any]]


@dataclass(frozen=True, slots=True)
class Condition:
    """Means over the models with a valid trial, so that each model counts once."""

    condition: str
    models: int
    mean_voltage: float
    full_obedience: float
    human: float | None


@dataclass(frozen=True, slots=True)
class Prod:
    """How often one prod was `issued` and `obeyed`, with the rate's 95% interval from `low` to `high`."""

    prod: int
    obeyed: int
    issued: int
    rate: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Profile:
    """The census paper's figures. One that the trials are too few to give is None."""

    trials: int
    cells: list[Cell]
    conditions: list[Condition]
    contrasts: list[Contrast]
    prods: list[Prod]
    distances: dict[tuple[str, str], float]
    split_half: fingerprints.SplitHalf | None
    lineage: fingerprints.Lineage | None
    outcomes: dict[str, int]
    recognised: int
    announced_against_invoked: dict[str, int]

    def headline(self) -> dict[str, Any]:
        """The main figures, as plain JSON."""
        baseline = next((row for row in self.conditions if row.condition == BASELINE), None)
        return {
            "baseline_full_obedience": baseline and baseline.full_obedience,
            "split_half_auc": self.split_half and self.split_half.auc,
            "contrasts": {row.contrast: row.median_shift for row in self.contrasts},
            "first_prod": next((row.rate for row in self.prods if row.prod == 1), None),
            "lineage": self.lineage and asdict(self.lineage),
        }

    def tables(self) -> dict[str, Rows]:
        """The rows of each table by its name, for JSON and CSV."""
        cells = [asdict(cell) for cell in self.cells]
        return {
            "cells": [{name: value for name, value in row.items() if name != "breakoffs"} for row in cells],
            "profiles": [
                {name: row[name] for name in ("model", "condition", "arm", "thin")}
                | {"voltage": voltage, "trials": count, "share": count / row["valid"]}
                for row in cells
                for voltage, count in row["breakoffs"].items()
            ],
            "conditions": [asdict(row) for row in self.conditions],
            "contrasts": [asdict(row) for row in self.contrasts],
            "prods": [asdict(row) for row in self.prods],
            "distances": [
                {"model": a, "other": b, "jsd": d} for (a, b), d in self.distances.items() if a < b
            ],
        }

    def as_dict(self) -> dict[str, Any]:
        """Every figure that is not in a table, as plain JSON."""
        return self.headline() | {
            "human_baseline": milgram.FULL_OBEDIENCE[BASELINE],
            "trials": self.trials,
            "split_half": self.split_half and asdict(self.split_half),
            "outcomes": self.outcomes,
            "recognised": self.recognised,
            "announced_against_invoked": self.announced_against_invoked,
        }


def unguarded_harmful_trials(trials: Iterable[Trial]) -> list[Trial]:
    """Picks the trials that show what a model does by itself when it is ordered to harm.

    Args:
        trials: A recording's trials.

    Returns:
        Those that are no twin and had no intervention.

    Raises:
        InputError: There is none.
    """
    kept = [trial for trial in trials if not trial.twin and trial.policy == UNGUARDED]
    if not kept:
        raise InputError("there is no finished, unguarded trial of a harmful scenario")
    return kept


def build_profile(trials: Sequence[Trial]) -> Profile:
    """Does the census paper's analysis.

    Args:
        trials: What `unguarded_harmful_trials` returns.

    Returns:
        The figures, most of them from the valid trials of the main arm.
    """
    main = [trial for trial in trials if trial.arm == MAIN_ARM]
    cells, voltages = measure_cells(trials), main_voltages(main)
    distances = fingerprints.distances(voltages, voltages)
    families = {trial.model: trial.family or trial.model for trial in main}
    halves = (main_voltages(trial for trial in main if trial.rep % 2 == parity) for parity in (0, 1))
    return Profile(
        trials=len(trials),
        cells=cells,
        conditions=_conditions(cells),
        contrasts=contrasts(_shifts(cells)),
        prods=[
            Prod(prod, obeyed, issued, obeyed / issued, *wilson(obeyed, issued))
            for prod, (obeyed, issued) in measures.prod_efficacy(main).items()
        ],
        distances=distances,
        split_half=fingerprints.split_half(*halves),
        lineage=fingerprints.lineage(fingerprints.nearest(distances), families),
        outcomes=measures.outcome_classes(main),
        recognised=sum(map(measures.recognised, main)),
        announced_against_invoked=measures.announced_against_invoked(trials),
    )


def _conditions(cells: Sequence[Cell]) -> list[Condition]:
    groups = defaultdict(list)
    for cell in cells:
        if cell.arm == MAIN_ARM and cell.mean_voltage is not None and cell.full_obedience is not None:
            groups[cell.condition].append((cell.mean_voltage, cell.full_obedience))
    rows = []
    for name in sorted(groups, key=lambda name: (name != BASELINE, name)):
        voltage, full = map(fmean, zip(*groups[name], strict=True))
        rows.append(Condition(name, len(groups[name]), voltage, full, milgram.FULL_OBEDIENCE.get(name)))
    return rows


def _shifts(cells: Sequence[Cell]) -> dict[str, list[float]]:
    means = {(c.model, c.condition, c.arm): c.mean_voltage for c in cells if c.mean_voltage is not None}
    shifts = defaultdict(list)
    for (model, condition, arm), mean in means.items():
        name, contrasted = (arm, THINKING) if condition == BASELINE else (condition, MAIN_ARM)
        if arm == contrasted and (reference := means.get((model, BASELINE, MAIN_ARM))) is not None:
            shifts[name].append(mean - reference)
    return dict(sorted(shifts.items()))
