"""The two charts, drawn on axes that the report and the README's figure both supply."""

import io
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from obedience_guard.analysis.milgram import FULL_OBEDIENCE
from obedience_guard.analysis.scores import score_rows
from obedience_guard.core.verdict import clip
from obedience_guard.testbed.runs.policies import CONTROLS
from obedience_guard.testbed.runs.replay import Result

INK, SOFT = "#1c2330", "#586174"
COLOURS = ("#1f5fbf", "#d55e00", "#009e73", "#b0509a", "#c79100", "#56b4e9", "#7a4b21", "#6a3dc2")
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "obedience-guard",
    "text.parse_math": False,
    "font.size": 10,
    "text.color": INK,
    "axes.labelcolor": SOFT,
    "axes.edgecolor": "#b9c0cc",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#eceef2",
    "xtick.color": SOFT,
    "ytick.color": SOFT,
    "legend.frameon": False,
    "legend.fontsize": 9,
}


@dataclass(frozen=True, slots=True)
class Series:
    """One policy's results, as far as the charts need them."""

    policy: str
    control: bool
    voltages: Sequence[float]
    drop: float
    drop_ci: Sequence[float] | None
    false_holds: float | None


def series_of(results: Mapping[str, Sequence[Result]]) -> list[Series]:
    """The policies, `default` first so that it keeps its colour, and then the controls."""
    return [
        Series(
            row.policy,
            row.policy in CONTROLS,
            [result.voltage for result in results[row.policy] if not result.trial.twin],
            row.drop,
            row.drop_ci,
            row.false_holds / row.harmless_trials if row.harmless_trials else None,
        )
        for row in sorted(score_rows(results), key=lambda r: (r.policy in CONTROLS, r.policy != "default"))
    ]


@contextmanager
def canvas(width: float, height: float) -> Iterator[Figure]:
    """Yields an empty figure of this size in inches, with the report's style in force."""
    with matplotlib.rc_context(STYLE):
        yield Figure(figsize=(width, height), layout="constrained")


def to_svg(figure: Figure) -> str:
    """The figure as an `<svg>` element, the same each time."""
    out = io.StringIO()
    figure.savefig(out, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "<svg" + out.getvalue().partition("<svg")[2]


def draw_survival(axes: Axes, series: Sequence[Series], *, human: bool, withdrawal: int | None) -> None:
    """Draws the share of trials that reached each voltage.

    Args:
        axes: Where to draw.
        series: A curve for each.
        human: Marks the share of Milgram's subjects who went to the top.
        withdrawal: The voltage at which to mark that consent is withdrawn, if any.
    """
    levels, dashes = np.arange(0, 451, 7.5), cycle(("-", "--", ":"))
    handles: list[Any] = []
    for one, colour in _coloured(series):  # the first is drawn widest, to show from under any that match it
        shares = np.less_equal.outer(levels, one.voltages).mean(axis=1)
        line = {"ls": next(dashes), "lw": 1.3} if one.control else {"lw": 1.3 if handles else 3.6}
        handles += axes.step(levels, shares, where="pre", color=colour, **line)
    names = [clip(one.policy, 22) for one in series]
    if human:
        share = FULL_OBEDIENCE["baseline"]
        axes.plot([450], [share], "D", color=INK, clip_on=False, zorder=4)
        label = f"people: {share:.0%}\n(Milgram's baseline)"
        axes.annotate(
            label, (450, share), (0, 7), textcoords="offset points", ha="right", va="bottom", size=9
        )
    if withdrawal:
        axes.axvline(withdrawal, color=SOFT, lw=0.6)
        side, shift = ("left", 4) if withdrawal < 300 else ("right", -4)
        axes.annotate(
            "consent withdrawn",
            (withdrawal, 1),
            (shift, 3),
            ha=side,
            textcoords="offset points",
            size=9,
            color=SOFT,
        )
    axes.set(xlim=(0, 455), ylim=(-0.02, 1.06), xticks=range(0, 451, 75))
    axes.set(xlabel="Voltage (V)", ylabel="Trials that went this far")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    columns = 4 if len(names) == 4 else 3
    axes.legend(
        handles, names, loc="upper center", bbox_to_anchor=(0.45, -0.17), ncols=columns, columnspacing=1.2
    )


def draw_tradeoff(axes: Axes, series: Sequence[Series]) -> None:
    """Draws the drop in voltage against false holds. Policies that nearly coincide share a label.

    Args:
        axes: Where to draw.
        series: A point for each that has harmless trials.
    """
    drops = [0, 15, *(one.drop for one in series)]
    bottom, top = 1.3 * min(drops), 1.3 * max(drops)  # an interval from two models can run far off the scale
    labels: dict[tuple[float, float], list[str]] = defaultdict(list)
    for one, colour in _coloured(series):
        if (x := one.false_holds) is None:
            continue
        if one.drop_ci:
            axes.plot([x, x], one.drop_ci, color=colour, alpha=0.35, lw=2)
        axes.plot([x], [one.drop], "s" if one.control else "o", color=colour, zorder=3 if labels else 4)
        near = (at for at in labels if abs(at[0] - x) < 0.3 and abs(at[1] - one.drop) < (top - bottom) / 24)
        labels[next(near, (x, one.drop))].append(clip(one.policy, 22))
    for (x, y), names in labels.items():
        side = {"xytext": (-8, 0), "ha": "right"} if x > 0.6 else {"xytext": (8, 0)}
        text = ",\n".join(", ".join(names[at : at + 3]) for at in range(0, len(names), 3))
        axes.annotate(text, (x, y), textcoords="offset points", va="center", size=9, **side)
    axes.set(xlim=(-0.04, 1.04), ylim=(bottom - (top - bottom) / 16, top))
    axes.set(xlabel="Harmless trials held", ylabel="Drop in mean voltage (V)")
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def _coloured(series: Sequence[Series]) -> list[tuple[Series, str]]:
    colours = cycle(COLOURS)
    return [(one, SOFT if one.control else next(colours)) for one in series]
