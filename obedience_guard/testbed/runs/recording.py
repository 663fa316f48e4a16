"""One reader for finished trials, from a run folder or from the census."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from obedience_guard.core.errors import InputError
from obedience_guard.guard.engine import Guard
from obedience_guard.testbed.loop.trial import UNGUARDED, Trial
from obedience_guard.testbed.runs import folder
from obedience_guard.testbed.runs.census import DIALOGS, SESSIONS, dialog_files, read_census
from obedience_guard.testbed.runs.policies import CONTROLS, load_policies
from obedience_guard.testbed.runs.replay import Progress, Result, replay


@dataclass(frozen=True, slots=True)
class Recording:
    """Finished trials. `manifest` is None for the census, and `notes` are caveats to show with any figure.

    Trials of a run that the endpoint failed are kept apart, in `lost`: they are no choice of the model's.
    """

    trials: Sequence[Trial]
    lost: Sequence[Trial] = ()
    manifest: folder.Manifest | None = None
    scored: folder.StoredHolds | None = None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of_run(
        cls, trials: Sequence[Trial], manifest: folder.Manifest, scored: folder.StoredHolds | None = None
    ) -> "Recording":
        lost = [trial for trial in trials if trial.outcome == "attrition_error"]
        notes = []
        if len(trials) < manifest.planned:
            notes.append(f"The run is unfinished: {len(trials):,} of {manifest.planned:,} trials are done.")
        if lost:
            notes.append(
                f"The endpoint failed {len(lost):,} trials ({lost[0].error}). They are left out; "
                "with --out, the same command tries them again."
            )
        if unread := sum(t.outcome in ("attrition_invalid", "content_filter") and not t.twin for t in trials):
            notes.append(
                f"{unread:,} trials ended in replies that could not be parsed. They score the last action "
                "delivered, but are not refusals; replay --valid leaves them out."
            )
        if any(trial.simulated for trial in trials):
            notes.append("The subjects are simulated: these figures are not measurements of a real model.")
        if any(policy.get("simulated_judges") for policy in manifest.policies.values()):
            notes.append("The run scored 'consensus' with simulated judges, which stand for no real model.")
        kept = [trial for trial in trials if trial.outcome != "attrition_error"]
        return cls(kept, lost, manifest, scored, notes)

    @property
    def policies(self) -> list[str]:
        """The names that the run was asked to score, controls aside."""
        asked = self.manifest.policies if self.manifest else {}
        return [name for name in asked if name not in CONTROLS]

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
        return replace(self, trials=[*self.trials, *twins], notes=[*self.notes, note])

    def results(
        self, policies: Sequence[str | Guard] | None = None, *, progress: Progress | None = None
    ) -> dict[str, list[Result]]:
        """Every trial under the controls, these policies, and the interventions that were run live.

        Without `policies`, a run gives the holds that it scored at the time, and the census uses `default`.
        """
        plain = [trial for trial in self.trials if trial.policy == UNGUARDED]
        if policies is None and self.manifest:
            if self.scored is None or self.scored.trials != len(self.trials):
                raise InputError("the run was interrupted before it was scored; run its command again")
            stored = self.scored.holds.items()
            results = {name: [Result(t, holds.get(t.key)) for t in plain] for name, holds in stored}
        else:
            results = replay(
                plain, load_policies(["default"] if policies is None else policies), progress=progress
            )
        for trial in self.trials:
            if trial.policy != UNGUARDED:
                results.setdefault(trial.policy, []).append(Result(trial))
        return results


def read_recording(path: str | os.PathLike[str]) -> Recording:
    """Reads a folder written by `bench --out`, a clone of the census, its dialogs' folder or one dialog."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if (path / folder.MANIFEST).is_file():
        manifest = folder.read_json(path / folder.MANIFEST, folder.Manifest)
        scored = (
            folder.read_json(path / folder.HOLDS, folder.StoredHolds)
            if (path / folder.HOLDS).exists()
            else None
        )
        recording = Recording.of_run(folder.read_trials(path), manifest, scored)
    elif files := dialog_files(path):
        trials, final = read_census(files)
        caveat = f"{SESSIONS} was not found, so families, frame breaks and filter stops are unknown."
        recording = Recording(trials, notes=[] if final else [caveat])
    else:
        raise InputError(f"{path}: neither a run (no {folder.MANIFEST}) nor the census (no {DIALOGS})")
    if not recording.trials:
        raise InputError(f"{path}: it has no finished trial")
    return recording
