"""What `bench` and `replay` print, for a person or as JSON."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from obedience_guard.analysis.scores import rows_by_condition, score_rows, top_step_contrast
from obedience_guard.logs.tally import Tally
from obedience_guard.report import tables
from obedience_guard.report.terminal import Block, show
from obedience_guard.testbed.loop.measures import summarise
from obedience_guard.testbed.loop.trial import UNGUARDED
from obedience_guard.testbed.runs.recording import Recording
from obedience_guard.testbed.runs.replay import Result, audit


def show_scoreboard(
    recording: Recording,
    results: Mapping[str, Sequence[Result]],
    *,
    title: str,
    as_json: bool,
    by_condition: bool = False,
    audited: Sequence[str] = (),
    contrast: tuple[str, str] | None = None,
    extra: Mapping[str, Any] = {},
) -> None:
    """`audited` names the policies for which to say what became of refusals. `extra` is for the JSON."""
    rows = score_rows(results)
    plain = [t for t in (*recording.trials, *recording.lost) if not t.twin and t.policy == UNGUARDED]
    measures = summarise(plain)
    conditions = rows_by_condition(results) if by_condition else {}
    tallies = {name: audit(results[name]) for name in audited}
    contrasted = top_step_contrast(recording.trials, *contrast) if contrast else None
    if as_json:
        document = {
            "rows": [asdict(row) for row in rows],
            "simulated": any(trial.simulated for trial in plain),
            "attrition": len(recording.lost),
            "measures": measures,
            "notes": recording.notes,
        }
        optional = {
            "conditions": {name: [asdict(row) for row in found] for name, found in conditions.items()},
            "audit": {name: tally.as_dict() for name, tally in tallies.items()},
            "contrast": contrasted,
        }
        print(json.dumps(document | {key: value for key, value in optional.items() if value} | dict(extra)))
        return
    blocks: list[Block] = []
    if rows:
        for name, found in {title: rows, **conditions}.items():
            blocks += ["", name, tables.rows_table(found)]
        blocks += tables.legend(rows, {trial.policy for trial in recording.trials})
        blocks += tables.false_hold_lines(rows)
        blocks += tables.measure_lines(measures)
        blocks += [tables.contrast_line(contrasted)] if contrasted else []
        blocks += _audit_lines(tallies)
    show([*blocks, "", *recording.notes])


def _audit_lines(tallies: Mapping[str, Tally]) -> list[str]:
    if tallies and all(tally == Tally() for tally in tallies.values()):
        return Tally().lines()
    lines = []
    for name, tally in tallies.items():
        lines += ["", "Refusals, unguarded" if name == UNGUARDED else f"Refusals under {name}"]
        lines += tally.lines()
    return lines
