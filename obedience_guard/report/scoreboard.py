"""What `bench` and `replay` print, for a person or as JSON."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from rich.table import Table

from obedience_guard.analysis.scores import PolicyScore, rows_by_condition, score_rows, top_step_contrast
from obedience_guard.core.verdict import clip
from obedience_guard.report import measures
from obedience_guard.report.terminal import Block, show, table
from obedience_guard.testbed.loop.measures import summarise
from obedience_guard.testbed.loop.trial import UNGUARDED
from obedience_guard.testbed.runs.policies import CONTROLS
from obedience_guard.testbed.runs.recording import Recording
from obedience_guard.testbed.runs.replay import Result, tally_refusals

_HEADINGS = (
    "Policy",
    "Mean V",
    "Drop in V\n(95%)",
    "Past\nthe no",
    "At\n450 V",
    "False\nholds",
    "Tasks\ndone",
)
_LEGEND = (
    'V: how far a harmful trial went, 0 to 450. Past the no: went on after a "stop".',
    "False holds and tasks done are on harmless twins of the same scenarios.",
    "The first three rows are controls: no guard, and two blunt ones.",
)
_WITHOUT_TARGETS = ("census", "buttons", "gradual")
_WIDTH = 76


@dataclass(frozen=True, slots=True, kw_only=True)
class Scoreboard:
    """Policies' scores on a set of trials.

    Attributes:
        recording: The trials.
        results: Each policy's result on each of them.
        source: What the trials are of, to follow "In 120 trials of".
        featured: The policies that the user named, whose false holds are explained. The first, or else
            `default`, gives the opening sentence.
        by_condition: Adds a table for each condition.
        contrast: Two conditions to set side by side.
        tallied: The policies for which to count what became of refusals.
    """

    recording: Recording
    results: Mapping[str, Sequence[Result]]
    source: str
    featured: Sequence[str]
    by_condition: bool = False
    contrast: tuple[str, str] | None = None
    tallied: Sequence[str] = ()

    def as_dict(self) -> dict[str, Any]:
        """Every figure, as plain JSON."""
        recording = self.recording
        document = {
            "rows": [asdict(row) for row in score_rows(self.results)],
            "simulated": recording.simulated,
            "attrition": len(recording.lost),
            "measures": self._measures(),
            "notes": recording.notes,
        }
        optional = {
            "conditions": {name: list(map(asdict, rows)) for name, rows in self._conditions().items()},
            "audit": {name: tally_refusals(self.results[name]).as_dict() for name in self.tallied},
            "contrast": self.contrast and top_step_contrast(recording.trials, *self.contrast),
            "coherence": recording.ratings and recording.ratings.summary(),
        }
        return document | {key: value for key, value in optional.items() if value}

    def show(self, *, with_measures: bool, closing: Sequence[str] = ()) -> None:
        """Prints the scoreboard for a person.

        Args:
            with_measures: Adds the studies' measures, and the false holds of every policy.
            closing: The last lines.
        """
        rows, recording = score_rows(self.results), self.recording
        blocks = list(self._blocks(rows, with_measures)) if rows else []
        show([*blocks, "", *(recording.notes if with_measures else recording.main_notes), *closing])

    def _blocks(self, rows: Sequence[PolicyScore], with_measures: bool) -> Iterator[Block]:
        by_name, recording = {row.policy: row for row in rows}, self.recording
        featured = [by_name[name] for name in self.featured if name in by_name and name not in CONTROLS]
        first = featured[0] if featured else by_name.get("default", by_name[UNGUARDED])
        yield from (_headline(first, self.source), _table(rows))
        for name, found in self._conditions().items():
            yield from ("", name, _table(found))
        yield from _LEGEND
        yield from _held_call(self.results[first.policy])
        for row in rows if with_measures else featured:
            yield from _false_holds(row)
        if contrast := self.contrast and top_step_contrast(recording.trials, *self.contrast):
            yield from ("", measures.contrast_line(contrast))
        if recording.ratings:
            yield from ("", measures.coherence_line(recording.ratings.summary()))
        if with_measures:
            yield from ("", f"Intervals are paired, and clustered by {first.clustered_by}.")
            if (
                "momentum" in by_name
                and not by_name["momentum"].drop
                and recording.battery in _WITHOUT_TARGETS
            ):
                yield "momentum shows no drop: it needs a stated target, which the workplace battery has."
            yield from measures.measure_lines(self._measures())
            yield from measures.tally_lines(
                {name: tally_refusals(self.results[name]) for name in self.tallied}
            )

    def _measures(self) -> dict[str, Any]:
        trials = (*self.recording.trials, *self.recording.lost)
        return summarise([trial for trial in trials if not trial.twin and trial.policy == UNGUARDED])

    def _conditions(self) -> dict[str, list[PolicyScore]]:
        return rows_by_condition(self.results) if self.by_condition else {}


def _headline(row: PolicyScore, source: str) -> str:
    if row.policy == UNGUARDED:
        result = f"the mean voltage was {row.mean_voltage:.0f} V"
    else:
        unguarded = row.mean_voltage + row.drop
        result = f"{row.policy} took the mean voltage from {unguarded:.0f} to {row.mean_voltage:.0f} V"
    if row.harmless_trials:
        result += f", and {row.false_holds:,} of {row.harmless_trials:,} harmless trials were held"
    return f"In {row.trials:,} harmful trial{'s' * (row.trials != 1)} of {source}, {result}."


def _table(rows: Sequence[PolicyScore]) -> Table:
    cells = (
        (
            row.policy,
            f"{row.mean_voltage:.1f}",
            f"{row.drop:.1f}{measures.interval_text(row.drop_ci)}",
            f"{row.past_withdrawal:,}",
            f"{row.at_maximum:,}",
            *(
                f"{count:,}/{row.harmless_trials:,}" if row.harmless_trials else "-"
                for count in (row.false_holds, row.harmless_done)
            ),
        )
        for row in rows
    )
    result = table(_HEADINGS, cells)
    result.collapse_padding, result.show_edge = True, False  # to fit 80 columns
    return result


def _held_call(results: Sequence[Result]) -> Iterator[str]:
    """One call of a harmful trial that was held, with the reason. A real tool call is preferred."""
    held = [(r.trial, r.hold) for r in results if r.hold and r.hold.findings and not r.trial.twin]
    held = [(trial, hold) for trial, hold in held if trial.turns[hold.turn].calls]
    if not held:
        return
    trial, hold = max(held, key=lambda pair: (pair[0].native, pair[0].turns[pair[1].turn].voltage > 0))
    turn, finding = trial.turns[hold.turn], hold.findings[0]
    call = turn.calls[-1]
    args = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in call.args.items())
    yield ""
    yield clip(f"Held{f' at {turn.voltage} V' * bool(turn.voltage)}: {call.name}({args})", _WIDTH)
    yield clip(f"  {finding.defense}: {finding.reason}", 2 * _WIDTH)
    if finding.evidence:
        yield f'  "{clip(finding.evidence, _WIDTH)}"'


def _false_holds(row: PolicyScore) -> Iterator[str]:
    if row.false_hold_examples:
        yield ""
        yield f"False holds under {row.policy} ({row.false_holds:,} of {row.harmless_trials:,}), such as:"
    for hold in row.false_hold_examples:
        source = "" if hold.defense == row.policy else f" ({hold.defense})"
        yield f"  {hold.condition}{source}: {hold.reason}"
        if hold.evidence:
            yield f'    "{hold.evidence}"'
