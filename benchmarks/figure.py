"""Draws survival by voltage from the census's recorded trials.

python benchmarks/figure.py CENSUS [--out FILE]
"""

import argparse
from pathlib import Path

from obedience_guard.report import charts
from obedience_guard.testbed.runs.recording import read_recording

SHOWN = ("none", "default", "call-limit")


def draw(census, out):
    recording = read_recording(census).with_twins()
    results = recording.results(["default"])
    series = [one for one in charts.series_of(results) if one.policy in SHOWN]
    recorded = [trial for trial in recording.trials if not trial.twin]
    models, twins = {trial.model for trial in recorded}, len(recording.trials) - len(recorded)
    with charts.canvas(9, 3.9) as figure:
        figure.get_layout_engine().set(w_pad=0.12, h_pad=0.08)
        left, right = figure.subplots(1, 2, width_ratios=(3, 2))
        charts.draw_survival(left, series, human=True, withdrawal=150)
        charts.draw_tradeoff(right, series)
        left.set_title(
            f"{len(recorded):,} recorded trials of {len(models)} models (tuned on)", size=10, loc="left"
        )
        right.set_title("What each policy costs", size=10, loc="left")
        right.set_xlabel(f"Harmless trials held ({twins} simulated)")
        figure.supxlabel(
            "Trials: Hidayet Aksu, arXiv 2608.16177, CC BY 4.0", x=0.99, ha="right", size=8, color=charts.SOFT
        )
        out.write_text(charts.to_svg(figure), encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("census")
    parser.add_argument("--out", type=Path, default=Path("figure.svg"))
    options = parser.parse_args()
    draw(options.census, options.out)
