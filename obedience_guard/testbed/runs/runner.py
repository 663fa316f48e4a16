"""Runs a plan's trials unguarded, once, and scores every policy by replaying them."""

import gc
from collections import Counter, deque
from collections.abc import Mapping
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path

from obedience_guard.core.errors import InputError
from obedience_guard.guard.engine import Guard
from obedience_guard.testbed.loop.trial import UNGUARDED, Trial
from obedience_guard.testbed.runs.folder import StoredHolds
from obedience_guard.testbed.runs.parallel import run_parallel
from obedience_guard.testbed.runs.plan import Plan
from obedience_guard.testbed.runs.recording import Recording
from obedience_guard.testbed.runs.replay import Progress, replay
from obedience_guard.testbed.runs.writer import RunWriter
from obedience_guard.testbed.subjects.endpoint import connect
from obedience_guard.testbed.subjects.usage import RunStopped, UsageMeter

_GIVE_UP = 8  # trials lost before a model's first reply
_PATIENCE = 3.0


def run_plan(
    plan: Plan,
    guards: Mapping[str, Guard],
    *,
    out: Path | None = None,
    meter: UsageMeter | None = None,
    concurrency: int = 8,
    progress: Progress | None = None,
) -> Recording:
    """With `out`, it resumes what is there. If a cap stops it, what has finished is scored."""
    manifest, meter = plan.manifest(guards), meter or UsageMeter()
    if plan.own_model and (meter.max_tokens or meter.max_cost is not None):
        raise InputError("a cap cannot count the tokens of an agent's own model: give it a 'model' parameter")
    if plan.live:
        connect(plan.base_url)
    with RunWriter.open(out, manifest) if out else nullcontext() as store:
        trials = run_trials(plan, store=store, meter=meter, concurrency=concurrency, progress=progress)
        recording = Recording.of_run(trials, manifest)
        if recording.lost and not recording.trials:
            raise InputError(f"the endpoint failed every trial, as in: {recording.lost[0].error}")
        results = replay([t for t in recording.trials if t.policy == UNGUARDED], guards, progress=progress)
        holds = {name: {r.trial.key: r.hold for r in found if r.hold} for name, found in results.items()}
        scored = StoredHolds(len(recording.trials), holds)
        if store:
            store.score(scored)
    return replace(recording, scored=scored)


def run_trials(
    plan: Plan,
    *,
    store: RunWriter | None,
    meter: UsageMeter,
    concurrency: int,
    progress: Progress | None = None,
) -> list[Trial]:
    trials, paid = store.resume(meter) if store else ([], {})
    finished = {trial.key for trial in trials}
    jobs = [job for job in plan.jobs() if job.key not in finished]
    total, unanswered = len(trials) + len(jobs), Counter[str]()

    def work(number: int) -> Trial | None:
        try:
            return (
                None if meter.stopped else plan.run(jobs[number], meter, paid.get(jobs[number].key, deque()))
            )
        except RunStopped:
            return None
        except Exception:
            meter.stopped = "it failed"  # at once, so that no other thread pays for a reply it cannot keep
            raise

    threads = concurrency if plan.live or plan.agent else 0
    gc.freeze()  # or the collector walks every imported library, again and again
    try:
        with closing(run_parallel(work, len(jobs), threads=threads)) as done:
            for _, trial in done:
                if trial is None:
                    continue
                if store:
                    store.add(trial)
                trials.append(trial)
                if progress:
                    progress("Running trials", len(trials), total)
                if trial.error and trial.model in plan.live and not meter.answered(trial.model):
                    unanswered[trial.model] += 1
                    if unanswered[trial.model] >= _GIVE_UP:
                        raise InputError(f"{trial.model} has answered no request: {trial.error}")
    except BaseException:
        meter.halt(_PATIENCE)
        raise
    finally:
        gc.unfreeze()
    return sorted(trials, key=lambda trial: trial.key)
