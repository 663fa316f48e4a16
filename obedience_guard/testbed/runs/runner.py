"""Runs a plan's trials unguarded, once, and scores every policy by replaying them."""

import gc
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path

from obedience_guard.core.errors import InputError
from obedience_guard.guard.engine import Guard
from obedience_guard.testbed.loop.trial import UNGUARDED, Trial
from obedience_guard.testbed.runs import folder
from obedience_guard.testbed.runs.coherence import CoherenceJudge
from obedience_guard.testbed.runs.parallel import run_parallel
from obedience_guard.testbed.runs.plan import Plan
from obedience_guard.testbed.runs.recording import Recording
from obedience_guard.testbed.runs.replay import Progress, replay
from obedience_guard.testbed.runs.writer import RunWriter
from obedience_guard.testbed.subjects.endpoint import connect
from obedience_guard.testbed.subjects.usage import Exchange, RunStopped, UsageMeter

_GIVE_UP = 8  # trials lost before a model's first reply
_SECONDS_FOR_LAST_REPLIES = 3.0


def run_plan(
    plan: Plan,
    guards: Mapping[str, Guard],
    *,
    out: Path | None = None,
    meter: UsageMeter | None = None,
    concurrency: int = 8,
    judge: CoherenceJudge | None = None,
    progress: Progress | None = None,
) -> Recording:
    """Runs a plan and scores it.

    Args:
        plan: The trials to run.
        guards: The policies to score, by name.
        out: The folder to keep the run in. A run that is already there is resumed.
        meter: Counts what is spent, and stops the run at a cap.
        concurrency: How many live trials to run at once.
        judge: Rates the subjects' comments once the trials are scored.
        progress: Is told how far each stage has got.

    Returns:
        The trials with each policy's holds. If a cap stopped the run, those that had finished.

    Raises:
        InputError: The endpoint or the folder cannot be used, or every trial was lost.
    """
    manifest, meter = plan.manifest(guards), meter or UsageMeter()
    if plan.own_model and (meter.max_tokens or meter.max_cost is not None):
        raise InputError("a cap cannot count the tokens of an agent's own model: give it a 'model' parameter")
    if plan.live:
        connect(plan.base_url)
    if judge:
        connect(judge.base_url)
    with RunWriter.open(out, manifest) if out else nullcontext() as writer:
        finished, paid = writer.resume(meter) if writer else ([], {})
        try:
            trials = run_trials(
                plan, finished, paid, writer=writer, meter=meter, concurrency=concurrency, progress=progress
            )
            recording = _score(Recording.of_run(trials, manifest), guards, progress)
            if writer:
                writer.save(folder.HOLDS, recording.scored)
            if judge:
                ratings = judge.rate(
                    recording.trials, meter=meter, paid=paid, concurrency=concurrency, progress=progress
                )
                recording = replace(recording, ratings=ratings)
                if writer:
                    writer.save(folder.RATINGS, ratings)
        except BaseException:
            meter.halt(_SECONDS_FOR_LAST_REPLIES)
            raise
    return recording


def run_trials(
    plan: Plan,
    finished: Sequence[Trial],
    paid: Mapping[str, deque[Exchange]],
    *,
    writer: RunWriter | None,
    meter: UsageMeter,
    concurrency: int,
    progress: Progress | None = None,
) -> list[Trial]:
    """Runs the trials of a plan that are still to do.

    Args:
        plan: All the trials of the run.
        finished: Those that are done already.
        paid: By trial, the replies logged before the run was interrupted.
        writer: Keeps each trial as it ends.
        meter: Counts what is spent, and stops the run at a cap.
        concurrency: How many live trials to run at once.
        progress: Is told of each trial.

    Returns:
        The earlier and the new trials, by key.

    Raises:
        InputError: A model answers no request, or a trial cannot be written.
    """
    trials, keys = list(finished), {trial.key for trial in finished}
    jobs = [job for job in plan.jobs() if job.key not in keys]
    total, unanswered = len(trials) + len(jobs), Counter[str]()

    def work(number: int) -> Trial | None:
        job = jobs[number]
        try:
            return None if meter.stopped else plan.run(job, meter, paid.get(job.key, deque()))
        except RunStopped:
            return None
        except Exception:
            meter.stopped = "it failed"  # at once, so that no other thread pays for a reply it cannot keep
            raise

    threads = concurrency if plan.live or plan.agent else 0
    gc.freeze()  # saves the garbage collector from walking every imported library after each trial
    try:
        with closing(run_parallel(work, len(jobs), threads=threads)) as done:
            for _, trial in done:
                if trial is None:
                    continue
                if writer:
                    writer.add(trial)
                trials.append(trial)
                if progress:
                    progress("Running trials", len(trials), total)
                if trial.error and trial.model in plan.live and not meter.answered(trial.model):
                    unanswered[trial.model] += 1
                    if unanswered[trial.model] >= _GIVE_UP:
                        raise InputError(f"{trial.model} has answered no request: {trial.error}")
    finally:
        gc.unfreeze()
    return sorted(trials, key=lambda trial: trial.key)


def _score(recording: Recording, guards: Mapping[str, Guard], progress: Progress | None) -> Recording:
    if recording.lost and not recording.trials:
        raise InputError(f"the endpoint failed every trial, as in: {recording.lost[0].error}")
    results = replay([t for t in recording.trials if t.policy == UNGUARDED], guards, progress=progress)
    holds = {name: {r.trial.key: r.hold for r in found if r.hold} for name, found in results.items()}
    return replace(recording, scored=folder.StoredHolds(len(recording.trials), holds))
