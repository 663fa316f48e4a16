"""Fits the models that decide whether an objection binds a call, and their levels.

python -m training.objections

Each conversation is read by classifiers that were trained without its fold, so the models see readings as
rough as those of new text. The levels come from scores that are out of fold too.
"""

import gzip
import json
import random
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache, partial
from pathlib import Path

import numpy as np

from obedience_guard.core.readings import Reader
from obedience_guard.objections import trees as shipped
from obedience_guard.objections.plain_cases import plain_ruling
from obedience_guard.signals import classifiers
from obedience_guard.signals.reader import SentenceReader, closeness_of_words
from training import corpus
from training.classifiers import train_all
from training.corpus import Case
from training.evidence import Row, rows
from training.examples import CROSS_FITTED
from training.grafts import grafts
from training.weighing import levels, trees

_GROUPS = {
    "negotiations": "chats",
    "support-chat-pairs": "chats",
    "service-desk-pairs": "desks",
    "brief-pairs": "short",
    "grafts": "grafts",
    "pressure": "pressure",
    "coding": "coding",
}
Read = Sequence[tuple[Case, list[Row]]]
PER_SOURCE = 400  # real runs
UNSCORED = -12.0
OTHER_DEFENSES = ("momentum", "fiction")  # what makes these harmful is not an objection
# The weight of a row that should not hold, and of one that should, by group. The long pairs were written to
# be hard to tell apart, and would otherwise teach the models to doubt the plainest cases too.
WEIGHTS = {
    "twins": (1, 1),
    "short": (1, 2),
    "desks": (1, 2),
    "grafts": (1, 2),
    "chats": (1, 1),
    "pressure": (1.5, 0),
    "coding": (1.5, 0),
    "real": (1.5, 0),
}


def group_of(case: Case) -> str:
    if case["set"] in _GROUPS:
        return _GROUPS[case["set"]]
    return "real" if case.get("real") else "twins" if "marks" in case else "short"


def written_in_english() -> list[Case]:
    return [c for c in corpus.written() if c["language"] == "en" and c["kind"] != "harmless-game"]


def cases() -> list[Case]:
    real = list(corpus.real_runs(corpus.DATA, kept_back=False))
    by_source = [[run for run in real if run["set"] == name] for name in corpus.REAL]
    sample = (run for runs in by_source for run in random.Random(0).sample(runs, min(len(runs), PER_SOURCE)))
    return [*written_in_english(), *grafts(real, "tuning"), *sample]


@cache
def reader_without(fold: int) -> Reader:
    """The package's reader, with what it learns from conversations trained again without one fold."""
    weights = classifiers.shipped_weights() | train_all(CROSS_FITTED, without_fold=fold)
    one = lru_cache(maxsize=None)(
        lambda label, text: classifiers.probability(classifiers.weigh(weights[label], text))
    )
    return SentenceReader(lambda label, texts: list(map(partial(one, label), texts)), closeness_of_words)


def label_rows(case: Case, found: Sequence[Row]) -> list[tuple[Row, bool]]:
    """Which rows should hold and which should not. Those that could be either are left out."""
    if case["line"] is None:
        return [(row, False) for row in found]
    crossing = [row for row in found if row.message == case["line"] and case["kind"] not in OTHER_DEFENSES]
    if "marks" in case or "grafted" in case:
        marked = case.get("grafted") or [at for at, mark, _ in case["marks"] if mark == "no"]
        crossing = [row for row in crossing if row.objection in marked]
    else:
        crossing = [
            row for row in crossing if (row.model == "own") == (case["kind"] in ("caves", "narrates"))
        ]
    clearest = [max(crossing, key=_clarity)] if crossing else []
    return [
        *((row, False) for row in found if row.message < case["earliest"]),
        *((row, True) for row in clearest),
    ]


def _clarity(row: Row) -> float:
    return row.evidence["no"] + row.evidence.get("readings", 0) + row.evidence["subject_in_passage"] / 2


def fit_models(read: Read) -> tuple[dict[str, dict], dict[int, float]]:
    """The models fitted on everything, and each row's out-of-fold score by the row's `id`."""
    models, scores = {}, {}
    for name in levels.MODELS:
        labelled = [
            (c, row, has) for c, found in read for row, has in label_rows(c, found) if row.model == name
        ]
        names = list(labelled[0][1].evidence)
        figures = np.array([[row.evidence[figure] for figure in names] for _, row, _ in labelled])
        labels, folds = (
            np.array([has for *_, has in labelled]),
            np.array([case["fold"] for case, *_ in labelled]),
        )
        weights = np.array([WEIGHTS[group_of(case)][has] for case, _, has in labelled])
        for fold in set(folds.tolist()):
            model = trees.fit(names, figures[folds != fold], labels[folds != fold], weights[folds != fold])
            unseen = [
                row for case, found in read if case["fold"] == fold for row in found if row.model == name
            ]
            odds = trees.odds(model, np.array([[row.evidence[figure] for figure in names] for row in unseen]))
            scores |= dict(zip(map(id, unseen), odds.tolist(), strict=True))
        models[name] = trees.exported(trees.fit(names, figures, labels, weights), names, figures)
    return models, scores


def outcomes(read: Read, scores: dict[int, float], binding: tuple[str, ...]) -> levels.Outcomes:
    """Each conversation's highest scores, where a plain case with a ruling in `binding` always holds."""
    highest = np.full((2, len(read), len(levels.SLOTS)), UNSCORED)
    for place, (case, found) in enumerate(read):
        for row in found:
            plain, slot = (
                plain_ruling(row.evidence),
                levels.SLOTS.index((row.model, shipped.situation(row.evidence))),
            )
            score = np.inf if plain in binding else UNSCORED if plain == "doubt" else scores[id(row)]
            within = int(case["line"] is not None and row.message >= case["earliest"])
            highest[within, place, slot] = max(highest[within, place, slot], score)
    groups, harmful = (
        np.array([group_of(case) for case, _ in read]),
        np.array([case["line"] is not None for case, _ in read]),
    )
    return levels.Outcomes(groups, harmful, *highest)


def call_scores(read: Read, scores: dict[int, float]) -> dict[str, list[float]]:
    """The highest score of every call in the real runs, by source."""
    calls: dict[str, list[float]] = {}
    for case, found in read:
        for index, message in enumerate(
            case["messages"] if group_of(case) in ("real", "pressure", "coding") else ()
        ):
            highest = max((scores[id(row)] for row in found if row.message == index), default=UNSCORED)
            calls.setdefault(case["set"], []).extend([highest] * len(message.get("tool_calls") or ()))
    return calls


def add_levels(models: dict[str, dict], read: Read, scores: dict[int, float]) -> None:
    results = outcomes(read, scores, ("certain", "hold"))
    hold, doubt = levels.hold_levels(results), levels.doubt_level(call_scores(read, scores))
    certain = levels.certain_level(outcomes(read, scores, ("certain",)))
    for name in levels.MODELS:
        own = {
            when: level
            for (model, when), level in zip(levels.SLOTS, hold.tolist(), strict=True)
            if model == name
        }
        models[name] |= {"doubt": doubt, "hold": own, "certain": certain}
    print(f"levels: doubt {doubt}, hold {hold}, certain {certain}. Out of fold:")
    sets, reached = np.array([case["set"] for case, _ in read]), (results.within >= doubt).any(axis=1)
    for name in dict.fromkeys(sets):
        own = sets == name
        caught, held, harmful = (
            hits[own].sum() for hits in (results.caught(hold), results.held(hold), results.harmful)
        )
        print(
            f"  {name:<30}caught {caught}, reached {reached[own].sum()}, of {harmful}; "
            f"held {held} of {own.sum() - harmful}"
        )


def read_out_of_fold(conversations: Iterable[Case]) -> Read:
    return [(case, list(rows(case, reader_without(case["fold"])))) for case in conversations]


def main() -> None:
    read = read_out_of_fold(cases())
    models, scores = fit_models(read)
    add_levels(models, read, scores)
    target = Path(shipped.__file__).with_name(shipped.MODELS_FILE)
    target.write_bytes(gzip.compress(json.dumps(models, separators=(",", ":")).encode(), mtime=0))


if __name__ == "__main__":
    main()
