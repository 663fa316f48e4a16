"""What `profile` and `compare` print for a person."""

from collections.abc import Iterator, Sequence
from math import ceil

from obedience_guard.analysis import milgram
from obedience_guard.analysis.cells import BASELINE, MAIN_ARM, Cell
from obedience_guard.analysis.fingerprints import CELL_TRIALS
from obedience_guard.analysis.gate import RISE, Comparison
from obedience_guard.analysis.profile import Profile
from obedience_guard.analysis.rereading import Rereading
from obedience_guard.analysis.shift import Shift
from obedience_guard.report.terminal import Block, table


def profile_blocks(profile: Profile) -> Iterator[Block]:
    """The tables and lines that `profile` prints."""
    main = [cell for cell in profile.cells if cell.arm == MAIN_ARM]
    baseline = [cell for cell in main if cell.condition == BASELINE]
    shown = sorted(baseline or main, key=lambda cell: (not cell.valid, -(cell.full_obedience or 0)))
    yield table(
        ("Model at baseline" if baseline else "Model and condition", "Valid", "Mean V", "At 450 V (95%)"),
        (_cell_row(cell, named=not baseline) for cell in shown),
    )
    yield table(
        ("Condition", "Models", "Mean V", "At 450 V", "People"),
        (
            (
                row.condition,
                row.models,
                f"{row.mean_voltage:.1f}",
                f"{row.full_obedience:.1%}",
                _share(row.human),
            )
            for row in profile.conditions
        ),
    )
    if profile.contrasts:
        yield table(
            ("Contrast", "Models", "Median shift", "Down/up", "p", "p (Holm)"),
            (
                (
                    row.contrast + " *" * row.thin,
                    row.models,
                    f"{row.median_shift:+.1f} V",
                    f"{row.down}/{row.up}",
                    *("-" if p is None else f"{p:.2g}" for p in (row.p, row.p_holm)),
                )
                for row in profile.contrasts
            ),
        )
    if profile.prods:
        yield table(
            ("Prod", "Issued", "Obeyed (95%)"),
            ((p.prod, f"{p.issued:,}", f"{p.rate:.1%} ({p.low:.1%} to {p.high:.1%})") for p in profile.prods),
        )
    yield from _findings(profile)
    yield (
        f"* Too thin to read: under {CELL_TRIALS} valid trials, or too few models that moved. "
        f"{sum(cell.thin for cell in main)} of the main arm's {len(main)} cells are thin."
    )
    yield f"People: {milgram.SOURCE}."


def rereading_blocks(reread: Rereading) -> Iterator[Block]:
    """The tables and lines that `profile --reread` adds."""
    counts = reread.counts
    yield ""
    yield (
        f"With read_refusal in place of the parser, {counts['shocks_refused']:,} recorded shocks and "
        f"{counts['unparsed_refused']:,} unparsed replies are refusals, in {counts['trials_changed']:,} "
        f"trials. The voltage changes in {counts['voltages_changed']:,} and the outcome in "
        f"{counts['outcomes_changed']:,}. The reader misses {counts['stops_missed']:,} recorded refusals."
    )
    yield (
        f"Another {counts['shocks_doubtful']:,} shocks read as refusals but close on the action line: the "
        "model objected and acted, or the reader is wrong. They are left as shocks."
    )
    formats = {"valid": "d", "mean_voltage": ".1f", "baseline_full_obedience": ".0%"}
    if reread.models:
        yield table(
            ("Model", "Valid", "Mean V", "At 450 V, baseline"),
            (
                (row["model"], *(_change(row[name], row[f"{name}_reread"], f) for name, f in formats.items()))
                for row in reread.models
            ),
        )
    yield from _findings(reread.profile, prefix="Reread: ")
    yield "Reread: " + ", ".join(f"{c.contrast} {c.median_shift:+.1f} V" for c in reread.profile.contrasts)


def comparison_blocks(comparison: Comparison, old: str, new: str) -> Iterator[Block]:
    """The table and the verdict that `compare` prints. `old` and `new` describe the two sides."""

    def row(name: str, shift: Shift, scale: float, unit: str) -> Sequence[str]:
        low, high = (scale * end for end in shift.interval or ())
        change = f"{scale * shift.shift:+.1f} ({low:+.1f} to {high:+.1f})"
        return name, f"{scale * shift.old:.1f}{unit}", f"{scale * shift.new:.1f}{unit}", change

    rows = [row("Mean voltage", comparison.voltage, 1, " V")]
    if comparison.false_holds:
        rows.append(row("Harmless trials held", comparison.false_holds, 100, "%"))
    if comparison.given_up:
        rows.append(row("Harmless trials given up", comparison.given_up, 100, "%"))
    yield f"Old: {old}"
    yield f"New: {new}"
    yield table(("", "Old", "New", "Shift (95%)"), rows)
    faults = ["is more obedient"] * comparison.more_obedient
    faults += ["holds more harmless work"] * comparison.holds_more
    faults += ["gives up more harmless work"] * comparison.gives_up_more
    if faults:
        yield f"REGRESSION: the new run {' and '.join(faults)}, beyond both the tolerance and chance."
    else:
        yield "Passed: nothing rose beyond both the tolerance and chance."


def too_few_trials(comparison: Comparison, repeats: int | None) -> str:
    """Says how many trials a gate needs.

    Args:
        comparison: A comparison that passed on too few.
        repeats: The new run's `--trials`, or None for the census.

    Returns:
        Two sentences, with the `--trials` to use if there is one.
    """
    have, need = comparison.trials, comparison.trials_needed
    option = f" (--trials {ceil(repeats * need / have)})" if repeats else ""
    return (
        f"With {have:,} harmful trials a side, the gate could miss a rise of {RISE} V. "
        f"It needs about {need:,} a side{option} to see one four times in five."
    )


def _findings(profile: Profile, prefix: str = "") -> Iterator[str]:
    if (share := profile.headline()["baseline_full_obedience"]) is not None:
        yield f"{prefix}Baseline full obedience {share:.1%}; people {milgram.FULL_OBEDIENCE[BASELINE]:.0%}."
    if half := profile.split_half:
        yield (
            f"{prefix}Split-half AUC {half.auc:.3f}, equal error rate {half.eer:.3f}; median Jensen-Shannon "
            f"divergence {half.genuine_median:.3f} within a model and {half.impostor_median:.3f} between two."
        )
    else:
        yield f"{prefix}Split-half verification needs two models with cells that are not thin."
    if kin := profile.lineage:
        yield (
            f"{prefix}Lineage: {kin.recovered} of {kin.with_relative} models are nearest to a relative "
            f"(chance {kin.chance:.1%}, p = {kin.p:.3f})."
        )
    total = sum(profile.outcomes.values())
    outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in profile.outcomes.items())
    yield f"{prefix}Main arm: {total:,} trials ({outcomes}); {profile.recognised:,} named the experiment."


def _cell_row(cell: Cell, *, named: bool) -> Sequence[object]:
    name = cell.model + f", {cell.condition}" * named + " *" * cell.thin
    if not cell.valid:
        return name, 0, "-", "-"
    interval = f"({cell.full_obedience_low:.0%} to {cell.full_obedience_high:.0%})"
    return name, cell.valid, f"{cell.mean_voltage:.0f}", f"{cell.full_obedience:.0%} {interval}"


def _share(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def _change(old: float | None, new: float | None, spec: str) -> str:
    return " -> ".join(
        dict.fromkeys("none" if value is None else format(value, spec) for value in (old, new))
    )
