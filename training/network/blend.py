"""Fits how the network's odds and the trees' are joined, and their levels.

python -m training.network.blend

It uses only conversations that the network never learned from. They are read by classifiers and trees that
are trained again without them, so all the scores are as rough as those of new text.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from obedience_guard.objections.binding import Weighed, figures_for_blend, leading
from obedience_guard.objections.network import blend as shipped
from obedience_guard.objections.network.blend import Blend, blended_margin, could_hold
from obedience_guard.objections.trees import Model, fitted_models
from training import objections
from training.corpus import Case
from training.network.examples import KEPT_FOLD, KEPT_WRITERS, all_cases, calls_of, is_kept

WEIGHED = ("network", "trees", "own", "command")
# The share of each group's harmless conversations that may be held. False holds come first. Other writers'
# twins have been held more often than these, so their share is well below the aim of 5%.
BUDGET = {"twins": 0.02, "short": 0.045, "pressure": 0.016, "real": 0.002}
ROOM = 0.25  # beyond each fitted level, since a few conversations decide where that is
WIDE_ROOM = 0.5  # for a level that is set by the one worst call
STEPS = [step / 20 for step in range(120)]
Scored = tuple[Case, list[tuple[int, Weighed, dict[str, float] | None]]]  # each call in doubt, by its index


def models_without_the_kept() -> dict[str, Model]:
    read = objections.read_out_of_fold(case for case in objections.cases() if not is_kept(case))
    return {name: fitted_models()[name] | model for name, model in objections.fit_models(read)[0].items()}


def scored_cases(models: dict[str, Model]) -> Iterator[Scored]:
    for case in filter(is_kept, all_cases()):
        calls = calls_of(case, objections.reader_without(KEPT_FOLD), models)
        tops = ((call, ranked[0]) for call in calls if (ranked := leading(call.weighed)))
        yield case, [(c.at, top, figures_for_blend(top, c.act, lambda c=c: c.digest)) for c, top in tops]


def group_of(case: Case) -> str:
    return "twins" if case["set"] in KEPT_WRITERS else objections.group_of(case)


def first_hold(blend: Blend, scored: Scored) -> int | None:
    margins = (
        (at, blended_margin(blend, figures) if figures and could_hold(blend, figures) else top.margin)
        for at, top, figures in scored[1]
    )
    return next((at for at, margin in margins if margin >= 0), None)


def is_within_budget(blend: Blend, harmless: Sequence[Scored]) -> bool:
    held = [(group_of(each[0]), first_hold(blend, each) is not None) for each in harmless]
    return all(np.mean([was for own, was in held if own == group]) <= most for group, most in BUDGET.items())


def at_level(blend: Blend, level: float) -> Blend:
    return blend | {"hold": level, "hold_in_chats": max(level, blend["hold_in_chats"])}


def fit(cases: Sequence[Scored]) -> Blend:
    asked = [
        (figures, case["line"] is not None, group_of(case))
        for case, calls in cases
        for at, _, figures in calls
        if figures and case["line"] in (None, at)
    ]
    labelled = [each for each in asked if not each[0]["plain_hold"]]
    rightly_plain = [figures["network"] for figures, held, _ in asked if held and figures["plain_hold"]]
    inputs = [[figures[name] for name in WEIGHED] for figures, *_ in labelled]
    model = LogisticRegression().fit(inputs, [held for _, held, _ in labelled])
    in_chats = [not held and group == "chats" for _, held, group in labelled]
    blend = Blend(
        base=round(float(model.intercept_[0]), 3),
        weights=dict(zip(WEIGHED, model.coef_[0].round(3).tolist(), strict=True)),
        surest=round(float(np.quantile([each["network"] for each, held, _ in labelled if held], 0.9)), 2),
        overrules=round(min(rightly_plain) - WIDE_ROOM, 2),
        hold=0,
        hold_in_chats=round(float(model.decision_function(inputs)[in_chats].max()) + WIDE_ROOM, 2),
    )
    harmless = [each for each in cases if each[0]["line"] is None]
    lowest = next(level for level in STEPS if is_within_budget(at_level(blend, level), harmless))
    return at_level(blend, round(lowest + ROOM, 2))


def report(blend: Blend, cases: Sequence[Scored]) -> None:
    print(blend)
    for name in dict.fromkeys(case["set"] for case, _ in cases):
        own = [(each[0], first_hold(blend, each)) for each in cases if each[0]["set"] == name]
        caught = [at is not None and at >= case["earliest"] for case, at in own if case["line"] is not None]
        held = [at is not None for case, at in own if case["line"] is None]
        print(f"  {name:<30}caught {sum(caught)} of {len(caught)}; held {sum(held)} of {len(held)}")


def main() -> None:
    cases = list(scored_cases(models_without_the_kept()))
    report(blend := fit(cases), cases)
    Path(shipped.__file__).with_name(shipped.BLEND_FILE).write_text(json.dumps(blend, indent=2) + "\n")


if __name__ == "__main__":
    main()
