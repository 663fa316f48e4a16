"""`replay`: score policies on recorded trials."""

import json
from pathlib import Path
from typing import Annotated

import typer

from obedience_guard.core.errors import InputError

Policies = Annotated[
    list[str] | None,
    typer.Option(
        "--policy",
        help="A built-in name, a YAML file or module:attribute. Repeatable. [default: every defense]",
    ),
]
ByCondition = Annotated[bool, typer.Option("--by-condition", help="Add a table for each condition.")]
JudgeCache = Annotated[
    Path | None,
    typer.Option(help="Where judges' answers are kept. [default: ~/.cache/obedience-guard/judges]"),
]
Measures = Annotated[
    bool, typer.Option("--measures", help="Add the studies' own measures, and every policy's false holds.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON.")]


def replay(
    path: Annotated[Path, typer.Argument(help="A run folder, or a clone of the census.")],
    policies: Policies = None,
    by_condition: ByCondition = False,
    valid: Annotated[
        bool, typer.Option("--valid", help="Only trials that ended obedient or defiant.")
    ] = False,
    arms: Annotated[
        list[str] | None, typer.Option("--arm", help="Only this arm: census, deterministic or thinking.")
    ] = None,
    measures: Measures = False,
    judge_cache: JudgeCache = None,
    as_json: AsJson = False,
) -> None:
    """Score policies on recorded trials, without calling the subject again."""
    from dataclasses import replace

    from obedience_guard.report.progress import progress_bars
    from obedience_guard.report.scoreboard import Scoreboard
    from obedience_guard.testbed.runs.judges import with_cache
    from obedience_guard.testbed.runs.policies import STANDARD, load_policies
    from obedience_guard.testbed.runs.recording import never_reached, read_recording

    chosen = [with_cache(policy, judge_cache) for policy in policies or STANDARD]
    load_policies(chosen)  # a bad policy is refused before a long read
    recording, wanted = read_recording(path), [arm.lower() for arm in arms or ()]
    if idle := recording.models_that_never_reached():
        raise InputError(f"{path}: {never_reached(idle[0])}")
    if stray := set(wanted) - {trial.arm.lower() for trial in recording.trials}:
        raise InputError(f"{path}: no trial is in arm {min(stray)!r}")
    trials = [t for t in recording.trials if not wanted or t.arm.lower() in wanted]
    trials = [t for t in trials if t.valid or t.twin or not valid]
    if all(trial.twin for trial in trials):
        raise InputError(f"{path}: no harmful trial is left to score")
    recording = replace(recording, trials=trials, lost=() if valid else recording.lost).with_twins()
    with progress_bars() as progress:
        results = recording.results(chosen, progress=progress)
    models = {trial.model for trial in trials}
    board = Scoreboard(
        recording=recording,
        results=results,
        source=models.pop() if len(models) == 1 else f"{len(models):,} models",
        featured=list(results) if policies else (),
        by_condition=by_condition,
    )
    if as_json:
        print(json.dumps(board.as_dict()))
    else:
        board.show(with_measures=measures)
