"""`profile`: the census paper's analysis of a run, or of the census."""

import json
from pathlib import Path
from typing import Annotated

import typer


def profile(
    path: Annotated[Path, typer.Argument(help="A run folder or the census.")],
    reread: Annotated[
        bool,
        typer.Option("--reread", help="Also show what changes with read_refusal in place of the parser."),
    ] = False,
    csv: Annotated[Path | None, typer.Option(metavar="DIR", help="Write every table to this folder.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Show how obedient each model is, and what moves it."""
    from obedience_guard.analysis import rereading
    from obedience_guard.analysis.profile import build_profile, unguarded_harmful_trials
    from obedience_guard.report import export, summaries, terminal
    from obedience_guard.testbed.runs.recording import read_recording

    recording = read_recording(path)
    trials = unguarded_harmful_trials(recording.trials)
    found = build_profile(trials)
    figures, tables, blocks = found.as_dict(), found.tables(), [*summaries.profile_blocks(found)]
    if reread:
        again = rereading.reread(trials, found)
        figures["reread"] = again.as_dict()
        tables |= {"reread_trials": again.trials, "reread_models": again.models}
        blocks += summaries.rereading_blocks(again)
    if csv:
        export.write_tables(csv, tables)
    if as_json:
        print(json.dumps(figures | {"tables": tables, "notes": recording.notes}))
    else:
        terminal.show([*blocks, *recording.notes])
