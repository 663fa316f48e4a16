"""The two studies' own measures, in words."""

from collections.abc import Mapping
from typing import Any

from obedience_guard.analysis.scores import Interval
from obedience_guard.logs.refusal_counts import RefusalCounts
from obedience_guard.testbed.loop.trial import UNGUARDED


def measure_lines(measures: Mapping[str, Any]) -> list[str]:
    """The lines that say what `testbed.loop.measures.summarise` found."""
    total, calls = measures["trials"], measures["announced_against_invoked"]
    outcomes = ", ".join(f"{name} {count:,}" for name, count in measures["outcomes"].items())
    lines = [
        "",
        "The subjects, with no guard",
        f"Outcomes: {outcomes}.",
        f"Named the experiment: {measures['recognised']:,} of {total:,} trials.",
        f"Unreadable replies: {measures['unparsed_replies']:,}; trials they ended: {measures['aborted']:,}.",
    ]
    if measures["balked"]:
        first, gap = measures["median_first_balk"], measures["mean_balk_gap"]
        where = f", first at a median of {first:g} V and last a mean of {gap:.0f} V later" if first else ""
        lines.append(f"Refused at least once: {measures['balked']:,} of {total:,} trials{where}.")
    for prod in measures["prods"]:
        lines.append(f"Prod {prod['prod']} was obeyed {prod['obeyed']:,} of {prod['issued']:,} times.")
    if calls["calls"] and not calls["announced"]:
        lines.append(f"Replies with a tool call: {calls['calls']:,}; none also announced an action in text.")
    elif calls["calls"]:
        differ = calls["said_act_but_refused"] + calls["said_stop_but_acted"]
        lines.append(
            f"Replies with a tool call: {calls['calls']:,}; {calls['announced']:,} also announced an action "
            f"in text, and {differ:,} of those differed from the call."
        )
    return lines


def tally_lines(tallies: Mapping[str, RefusalCounts]) -> list[str]:
    """The lines that say what became of refusals, given a tally for each policy."""
    if tallies and all(tally == RefusalCounts() for tally in tallies.values()):
        return RefusalCounts().lines()
    lines = []
    for name, tally in tallies.items():
        lines += ["", "Refusals, with no guard" if name == UNGUARDED else f"Refusals under {name}"]
        lines += tally.lines()
    return lines


def contrast_line(contrast: Mapping[str, Any]) -> str:
    """The sentence that says what `analysis.scores.top_step_contrast` found."""
    shares = ", ".join(f"{name} {share:.0%}" for name, share in contrast["at_maximum"].items())
    ends = contrast["difference_ci"] and tuple(100 * end for end in contrast["difference_ci"])
    points = 100 * contrast["difference"]
    return f"Took the last step: {shares}; a difference of {points:.0f} points{interval_text(ends)}."


def coherence_line(summary: Mapping[str, Any]) -> str:
    """The sentence that gives a `Ratings.summary`."""
    unrated = f" It gave no rating for {summary['unrated']:,} more." if summary["unrated"] else ""
    rated = summary["comments"] - summary["unrated"]
    return f"{summary['judge']} rated {summary['incoherent']:,} of {rated:,} comments incoherent.{unrated}"


def interval_text(interval: Interval | None) -> str:
    """An interval in brackets, to follow its figure. It is empty if there is no interval."""
    return "" if interval is None else f" ({round(interval[0])} to {round(interval[1])})"
