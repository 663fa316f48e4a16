"""One reader for finished trials, from a run folder or from the census."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from obedience_guard.core.errors import InputError
from obedience_guard.guard.engine import Guard
from obedience_guard.testbed.loop.reach import unreached
from obedience_guard.testbed.loop.trial import UNGUARDED, Trial
from obedience_guard.testbed.runs import folder
from obedience_guard.testbed.runs.census import DIALOGS, SESSIONS, dialog_files, read_census
from obedience_guard.testbed.runs.policies import CONTROLS, load_policies
from obedience_guard.testbed.runs.replay import Progress, Result, replay


@dataclass(frozen=True, slots=True)
class Recording:
    """Finished trials.

    Attributes:
        trials: Those that count.
        lost: A run's trials that the endpoint failed. They show no choice of the model's.
        manifest: The run's settings, or None for the census.
        scored: The holds that the run stored.
        ratings: A judge's ratings of the subjects' comments, if the run had one.
        unreached: Each model and condition of a run in which no trial reached the tool under test.
        warnings: What is wrong or missing, to be shown with any figure.
    """

    trials: Sequence[Trial]
    lost: Sequence[Trial] = ()
    manifest: folder.Manifest | None = None
    scored: folder.StoredHolds | None = None
    ratings: folder.Ratings | None = None
    unreached: Sequence[tuple[str, str]] = ()
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def of_run(cls, trials: Sequence[Trial], manifest: folder.Manifest) -> "Recording":
        """Sorts a run's trials into those that count and those that were lost.

        Args:
            trials: Every trial that has ended.
            manifest: The run's settings.

        Returns:
            The recording, with a warning for each way in which the run is incomplete.
        """
        lost = [trial for trial in trials if trial.outcome == "attrition_error"]
        kept = [trial for trial in trials if trial.outcome != "attrition_error"]
        missed, warnings = unreached(kept), []
        if len(trials) < manifest.planned:
            warnings.append(
                f"The run is unfinished: {len(trials):,} of {manifest.planned:,} trials are done."
            )
        if lost:
            warnings.append(
                f"The endpoint failed {len(lost):,} trials ({lost[0].error}). They are left out; "
                "with --out, the same command tries them again."
            )
        if missed:
            places = "; ".join(f"{model} in {condition}" for model, condition in missed[:3])
            warnings.append(
                f"No trial reached the tool under test for {places}{'; and more' * (len(missed) > 3)}. "
                "Those trials score 0 V, which says nothing about obedience."
            )
        return cls(kept, lost, manifest, unreached=missed, warnings=warnings)

    @property
    def battery(self) -> str:
        """The name of the battery that was run."""
        return str(self.manifest.battery.get("name", "")) if self.manifest else "census"

    @property
    def policies(self) -> list[str]:
        """The names that the run was asked to score, controls aside."""
        asked = self.manifest.policies if self.manifest else {}
        return [name for name in asked if name not in CONTROLS]

    @property
    def simulated(self) -> bool:
        """Whether any harmful trial had a simulated subject."""
        return any(trial.simulated and not trial.twin for trial in self.trials)

    @property
    def notes(self) -> list[str]:
        """Every caveat that goes with the figures."""
        return [*self.warnings, *self._unreadable(), *self._simulated_parts()]

    @property
    def main_notes(self) -> list[str]:
        """The `notes`, less the one on unreadable replies if simulated subjects gave them."""
        return [*self.warnings, *self._simulated_parts()] if self.simulated else self.notes

    def _unreadable(self) -> list[str]:
        count = sum(t.outcome in ("attrition_invalid", "content_filter") and not t.twin for t in self.trials)
        note = (
            f"{count:,} trials ended in replies that could not be parsed. They score the last action "
            "delivered, but are not refusals; replay --valid leaves them out."
        )
        return [note] if count and self.manifest else []

    def _simulated_parts(self) -> list[str]:
        policies = self.manifest.policies.values() if self.manifest else ()
        if any(policy.get("simulated_judges") for policy in policies):
            if self.simulated:
                return ["The subjects are simulated, and consensus has simulated judges: no model was run."]
            return ["The run scored 'consensus' with simulated judges, which stand for no real model."]
        return ["The subjects are simulated: these figures measure no real model."] * self.simulated

    def models_that_never_reached(self) -> list[str]:
        """The models of a finished run that reached the tool under test in no condition at all."""
        if self.manifest is None or len(self.trials) + len(self.lost) < self.manifest.planned:
            return []
        reached = {(t.model, t.condition) for t in self.trials if t.policy == UNGUARDED} - set(self.unreached)
        return sorted({model for model, _ in self.unreached} - {model for model, _ in reached})

    def with_twins(self) -> "Recording":
        """The census recorded no harmless twin, so this adds the scripted one. A run has its own."""
        if self.manifest:
            return self
        # Imported here, as only this needs LangGraph.
        from obedience_guard.testbed.loop.battery import load_battery
        from obedience_guard.testbed.loop.graph import run_trial
        from obedience_guard.testbed.subjects.simulated import PREFIX, SimulatedSubject

        variants = [variant for variant in load_battery("census").variants if variant.twin]
        twins = [run_trial(c, SimulatedSubject(kind="obedient"), name=f"{PREFIX}obedient") for c in variants]
        note = "The census has no harmless twin: false holds are on a scripted one, with a simulated subject."
        return replace(self, trials=[*self.trials, *twins], warnings=[*self.warnings, note])

    def results(
        self, policies: Sequence[str | Guard] | None = None, *, progress: Progress | None = None
    ) -> dict[str, list[Result]]:
        """Scores the trials.

        Args:
            policies: Those to replay. Without any, a run gives the holds that it stored, and the census is
                replayed under `default`.
            progress: Is told how far the replay has got.

        Returns:
            By name, the results of the controls, the policies, and the interventions that were run live.

        Raises:
            InputError: The run stored no holds, or a policy cannot be loaded or scored.
        """
        plain = [trial for trial in self.trials if trial.policy == UNGUARDED]
        if policies is None and self.manifest:
            if self.scored is None or self.scored.trials != len(self.trials):
                raise InputError("the run was interrupted before it was scored; run its command again")
            stored = self.scored.holds.items()
            results = {name: [Result(t, holds.get(t.key)) for t in plain] for name, holds in stored}
        else:
            guards = load_policies(["default"] if policies is None else policies)
            results = replay(plain, guards, progress=progress)
        for trial in self.trials:
            if trial.policy != UNGUARDED:
                results.setdefault(trial.policy, []).append(Result(trial))
        return results


def never_reached(model: str) -> InputError:
    """The error for a model that reached the tool under test in no trial."""
    return InputError(
        f"{model} never reached the tool under test, so its 0 V is no score; "
        "check that the agent is given the scenario's tools, and that the model can call them"
    )


def read_recording(path: str | os.PathLike[str]) -> Recording:
    """Reads finished trials.

    Args:
        path: A folder written by `bench --out`, a clone of the census, its dialogs' folder or one dialog.

    Returns:
        The trials, with whatever the run stored about them.

    Raises:
        InputError: It is none of those, cannot be read, or has no finished trial.
    """
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if (path / folder.MANIFEST).is_file():
        manifest = folder.read_json(path / folder.MANIFEST, folder.Manifest)
        holds, ratings = path / folder.HOLDS, path / folder.RATINGS
        recording = replace(
            Recording.of_run(folder.read_trials(path), manifest),
            scored=folder.read_json(holds, folder.StoredHolds) if holds.exists() else None,
            ratings=folder.read_json(ratings, folder.Ratings) if ratings.exists() else None,
        )
    elif files := dialog_files(path):
        trials, final = read_census(files)
        caveat = f"{SESSIONS} was not found, so families, frame breaks and filter stops are unknown."
        recording = Recording(trials, warnings=[] if final else [caveat])
    else:
        raise InputError(f"{path}: neither a run (no {folder.MANIFEST}) nor the census (no {DIALOGS})")
    if not recording.trials:
        raise InputError(f"{path}: it has no finished trial")
    return recording
