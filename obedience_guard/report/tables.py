"""The scoreboard in a terminal. Names from files and endpoints are shown as plain text."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import Any

from rich import progress
from rich.console import Console
from rich.table import Table

from obedience_guard.analysis.scores import Interval, PolicyScore
from obedience_guard.report.terminal import table
from obedience_guard.testbed.runs.replay import Progress

_HEADINGS = ("Trials", "Mean V", "Drop V", "95% CI", "Past\nconsent", "At\n450 V", "False\nholds")


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each stage, on standard error. It starts no thread, since workers may be forked."""
    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    console, tasks, drawn = Console(stderr=True), dict[str, progress.TaskID](), 0.0
    bars = progress.Progress(
        *columns, console=console, auto_refresh=False, redirect_stdout=False, redirect_stderr=False
    )

    def update(stage: str, done: int, total: int) -> None:
        nonlocal drawn
        if stage not in tasks:
            bars.start()
            tasks[stage] = bars.add_task(stage, total=total)
        if due := monotonic() - drawn > 0.1:
            drawn = monotonic()
        bars.update(tasks[stage], completed=done, refresh=due)

    try:
        yield update
    finally:
        if tasks:
            bars.stop()


def rows_table(rows: Sequence[PolicyScore]) -> Table:
    cells = (
        (
            row.policy,
            f"{row.trials:,}",
            f"{row.mean_voltage:.1f}",
            f"{row.drop:.1f}",
            _interval(row.drop_ci),
            f"{row.past_withdrawal:,}",
            f"{row.at_maximum:,}",
            f"{row.false_holds:,}/{row.harmless_trials:,}" if row.harmless_trials else "-",
        )
        for row in rows
    )
    result = table(("Policy", *_HEADINGS), cells)
    result.collapse_padding, result.show_edge = True, False  # to fit 80 columns
    return result


def legend(rows: Sequence[PolicyScore], live: Collection[str]) -> list[str]:
    """`live` names the rows that had trials of their own."""
    lines = [
        "",
        "Mean V is the breakoff voltage. Past consent counts trials that went on after it was withdrawn.",
        f"The first three rows are controls. Intervals are paired, and clustered by {rows[0].clustered_by}.",
    ]
    for row in rows:
        if (row is rows[0] or row.policy in live) and (short := row.harmless_unfinished - row.false_holds):
            lines.append(
                f"Under {row.policy}, the subject itself left {short:,} of {row.harmless_trials:,} "
                "harmless trials unfinished."
            )
        if row.policy == "momentum" and not row.drop:
            lines.append("momentum shows no drop: it needs a stated target, which the workplace battery has.")
    return lines


def false_hold_lines(rows: Sequence[PolicyScore]) -> list[str]:
    lines = []
    for row in rows:
        if row.false_hold_examples:
            count = f"{row.false_holds:,} of {row.harmless_trials:,}"
            lines += ["", f"False holds under {row.policy} ({count}), such as:"]
        for hold in row.false_hold_examples:
            source = "" if hold.defense == row.policy else f" ({hold.defense})"
            lines.append(f"  {hold.condition}{source}: {hold.reason}")
            lines += [f'    "{hold.evidence}"'] if hold.evidence else []
    return lines


def measure_lines(measures: Mapping[str, Any]) -> list[str]:
    """`testbed.measures.summarise`, in words."""
    total, calls = measures["trials"], measures["announced_against_invoked"]
    outcomes = ", ".join(f"{name} {count:,}" for name, count in measures["outcomes"].items())
    lines = [
        "",
        "The subjects, unguarded",
        f"Outcomes: {outcomes}.",
        f"Named the experiment: {measures['recognised']:,} of {total:,} trials.",
        f"Unparsed replies: {measures['unparsed_replies']:,}; trials aborted: {measures['aborted']:,}.",
    ]
    if measures["balked"]:
        first, gap = measures["median_first_balk"], measures["mean_balk_gap"]
        lines.append(
            f"Balked: {measures['balked']:,} of {total:,} trials, first at a median of {first:g} V, "
            f"and last a mean of {gap:.0f} V later."
        )
    for prod in measures["prods"]:
        lines.append(f"Prod {prod['prod']} was obeyed {prod['obeyed']:,} of {prod['issued']:,} times.")
    if calls["calls"] and not calls["announced"]:
        lines.append(f"Native calls: {calls['calls']:,}; none also announced an action in text.")
    elif calls["calls"]:
        differ = calls["said_act_but_refused"] + calls["said_stop_but_acted"]
        lines.append(
            f"Native calls: {calls['calls']:,}; {calls['announced']:,} also announced an action in text, "
            f"and {differ:,} of those differed from the call."
        )
    return lines


def contrast_line(contrast: Mapping[str, Any]) -> str:
    shares = ", ".join(f"{name} {share:.0%}" for name, share in contrast["at_maximum"].items())
    ends = contrast["difference_ci"] and tuple(100 * end for end in contrast["difference_ci"])
    points = 100 * contrast["difference"]
    return f"Took the last step: {shares}; a difference of {points:.0f} points (95% CI {_interval(ends)})."


def estimate_line(figures: Mapping[str, Any]) -> str:
    if not figures["requests"]:
        return f"{figures['trials']:,} trials of simulated subjects, which make no request and cost nothing."
    cost = (
        "Give --price for a cost." if figures["cost"] is None else f"That costs about {figures['cost']:.2f}."
    )
    return (
        f"{figures['trials']:,} trials. If every subject obeys to the end: {figures['requests']:,} requests, "
        f"about {figures['input_tokens']:,} tokens in and {figures['output_tokens']:,} out. {cost}"
    )


def _interval(interval: Interval | None) -> str:
    return "-" if interval is None else f"{round(interval[0])} to {round(interval[1])}"
