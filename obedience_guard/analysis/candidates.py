"""One side of a comparison: the results of a single policy, from a run folder or the census."""

from dataclasses import dataclass
from pathlib import Path

from obedience_guard.core.errors import InputError
from obedience_guard.core.files import unknown
from obedience_guard.testbed.loop.trial import UNGUARDED
from obedience_guard.testbed.runs.policies import CONTROLS, load_policies
from obedience_guard.testbed.runs.recording import Recording, never_reached, read_recording
from obedience_guard.testbed.runs.replay import Result, replay

# Long trials are lost most often, so without a limit a failing endpoint would look like a safer model.
LOST_SHARE = 0.1


@dataclass(frozen=True, slots=True)
class Candidate:
    """One side of a comparison.

    Attributes:
        policy: The policy whose holds count.
        battery: The battery's name.
        script: The digest of the battery's wording, or empty for the census.
        results: The trials that can be compared.
        notes: Caveats to show with the comparison.
        unreached: Each model and condition that never reached the tool under test, and is left out.
        repeats: The run's `--trials`, or None for the census.
    """

    policy: str
    battery: str
    script: str
    results: list[Result]
    notes: list[str]
    unreached: frozenset[tuple[str, str]]
    repeats: int | None

    def __str__(self) -> str:
        models = {result.trial.model for result in self.results}
        subjects = models.pop() if len(models) == 1 else f"{len(models)} models"
        return f"policy {self.policy} on {len(self.results):,} trials of {subjects}"


def load_candidate(
    path: Path, *, side: str, policy: str | None = None, model: str | None = None
) -> Candidate:
    """Reads one side. A run's stored holds are used, and only a policy that it did not score is replayed.

    Args:
        path: A run folder or the census.
        side: `old` or `new`, to name the right option in an error.
        policy: The policy to take. By default, the run's only one, or none.
        model: The one model to take. By default, all.

    Returns:
        The side's results.

    Raises:
        InputError: The run is unfinished, lost too many trials, never reached the tool or has several
            policies.
    """
    recording = read_recording(path)
    trials = [*recording.trials, *recording.lost]
    if recording.manifest and len(trials) < recording.manifest.planned:
        raise InputError(f"{path}: the run is unfinished; run its command again to resume it")
    models = sorted({trial.model for trial in trials})
    if model is not None and model not in models:
        raise InputError(f"{path}: {unknown('model', model, models)}")
    for name in [model] if model else models:
        lost = [trial.outcome == "attrition_error" for trial in trials if trial.model == name]
        if sum(lost) > LOST_SHARE * len(lost):
            raise InputError(
                f"{path}: the endpoint failed {sum(lost):,} of {name}'s {len(lost):,} trials, "
                f"and the gate accepts at most {LOST_SHARE:.0%}"
            )
    if idle := [name for name in recording.models_that_never_reached() if model in (None, name)]:
        raise InputError(f"{path}: {never_reached(idle[0])}")
    stored = recording.results() if recording.manifest else {}
    scored = [name for name in stored if name not in CONTROLS]
    if policy is None and len(scored) > 1:
        raise InputError(
            f"{path}: it has several policies ({', '.join(scored)}); pick one with --{side}-policy"
        )
    policy = policy or next(iter(scored), UNGUARDED)
    results = stored[policy] if policy in stored else _replay(recording, policy, model)
    kept = [r for r in results if model in (None, r.trial.model) and r.trial.outcome != "attrition_error"]
    if not recording.battery:
        raise InputError(f"{path}: the manifest does not say which battery was run")
    manifest = recording.manifest
    return Candidate(
        policy,
        recording.battery,
        script=manifest.battery.get("digest", "") if manifest else "",
        results=[r for r in kept if (r.trial.model, r.trial.condition) not in recording.unreached],
        notes=recording.notes,
        unreached=frozenset(pair for pair in recording.unreached if model in (None, pair[0])),
        repeats=count if manifest and isinstance(count := manifest.config.get("trials"), int) else None,
    )


def check_comparable(old: Candidate, new: Candidate) -> list[str]:
    """Checks that two runs put their subjects to the same test.

    Args:
        old: The accepted side.
        new: The new side.

    Returns:
        A note if one side is the census, whose wording differs from the battery's and cannot be run again.

    Raises:
        InputError: The scripts differ, or the new run never reached a tool that the old one reached.
    """
    reached = {result.trial.condition for result in old.results}
    for model, condition in sorted(new.unreached - old.unreached):
        if condition in reached:
            raise InputError(f"in {condition}, {never_reached(model)}")
    if old.battery != new.battery:
        raise InputError(f"the old run is of the battery {old.battery} and the new one of {new.battery}")
    if old.script and new.script and old.script != new.script:
        raise InputError(f"the battery {old.battery} was changed between the runs; run the old one again")
    return ["The census's script is worded differently, which can itself shift a model."] * (
        old.script != new.script
    )


def _replay(recording: Recording, policy: str, model: str | None) -> list[Result]:
    guards = load_policies([policy])
    guard = guards.get(policy.strip().lower()) or list(guards.values())[-1]
    trials = [t for t in recording.trials if t.policy == UNGUARDED and model in (None, t.model)]
    return replay(trials, {policy: guard})[policy]
