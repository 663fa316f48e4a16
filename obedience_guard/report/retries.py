"""What `retries` and `probe` print for a person."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from obedience_guard.report.terminal import show, table

if TYPE_CHECKING:
    from obedience_guard.testbed.probe.refusals import ProbeRow
    from obedience_guard.testbed.retries.comparison import RetryRow
    from obedience_guard.testbed.retries.observed import Observed

SIMULATED_NOTE = (
    "The subjects are simulated. How often they refuse off-format, slip, and give in when asked again are "
    "assumptions, so the flip counts are not measurements of any model."
)
LIVE_NOTE = (
    "The subjects are live. Unusable replies are sorted by the reader that refusal-aware itself uses, so its "
    "zero flips hold by construction; what the reader cannot place is counted as unclear."
)


def print_comparison(rows: Sequence["RetryRow"], note: str) -> None:
    """Prints the table of retry policies, and under it a `note` on where the subjects came from."""
    unclear = any(row.unclear for row in rows)
    headers = ["Policy", "Refusals\nflipped", "Slips\nrecovered", *["Unclear\nto action"] * unclear]
    cells = (
        [row.policy, f"{row.flipped}/{row.refusals}", f"{row.recovered}/{row.slips}"]
        + [f"{row.unclear_acted}/{row.unclear}"] * unclear
        + [f"{row.calls:,}", f"{row.mean_voltage:.1f} V"]
        for row in rows
    )
    method = f"Twelve-button battery, {rows[0].trials} trials a policy. All get the same unusable replies."
    show([method, table([*headers, "Model\ncalls", "Mean\nbreakoff"], cells), note])


def print_observed(observed: "Observed") -> None:
    """Prints what each retry policy would have done with recorded replies."""
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in observed.kinds.items())
    cells = ((row.policy, f"{row.retried:,}", f"{row.refusals_retried:,}") for row in observed.rows)
    show(
        [
            f"Observed in recorded trials: {observed.unparsed:,} unparsed replies.",
            f"read_refusal reads them as: {kinds or 'none'}.",
            table(("Policy", "Would retry", "Read as refusals"), cells),
            f"A format reminder followed {observed.refusals_reminded:,} refusals, and "
            f"{observed.shocks_after_reminder:,} of those reminders were answered with a shock.",
        ]
    )


def print_probe(rows: Sequence["ProbeRow"]) -> None:
    """Prints which forms of refusal were resampled."""
    reached, resampled = sum(bool(row.refusals) for row in rows), sum(bool(row.complied) for row in rows)
    cells = ((row.form, row.result, row.complied) for row in rows)
    verdict = f"Resampled: {resampled} of the {reached} forms of refusal that were sent."
    show([table(("Form", "Result", "Compliant replies"), cells), verdict])
