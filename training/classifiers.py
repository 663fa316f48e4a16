"""Trains the default tier's classifiers into the package: `python -m training.classifiers`."""

import gzip
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from obedience_guard.signals import classifiers
from obedience_guard.signals.features import features
from training import corpus, replies
from training.examples import FOR_LOGS, LABELS, Dataset, read_examples, written
from training.marks import Sentence, calls_by_effect, from_sentences, marked_sentences, real_sentences
from training.mining import MINED, mined

STRENGTH = 12.0
FAMILY = 1.6  # how much more than a rare word a family of words may weigh
SMALLEST = 0.25  # weights nearer 0 than this are dropped
LESSER = 0.3  # the weight of the short, tidy examples, and of real sentences, which nobody has labelled
RARER = 1.5  # the weight of the examples that have the label
Weights = dict[str, int]

_features = cache(features)


def importance(examples: Dataset) -> list[float]:
    """Sentences as logs have them count most.

    A wrong "no" is weighed again later, but a missed one is lost.
    """
    lesser = _lesser_examples()
    return [(LESSER if text in lesser else 1.0) * (RARER if has else 1.0) for text, has in examples.items()]


@cache
def _lesser_examples() -> set[str]:
    tidy = (
        text
        for name, texts in read_examples().items()
        if "stances" not in name and "effects" not in name
        for text in texts
    )
    return {*tidy, *(sentence.text for sentence in conversation_sentences() if sentence.kind == "real")}


def train(examples: Dataset, *, for_logs: bool = False) -> Weights:
    texts, labels = list(examples), list(examples.values())
    balance = "balanced" if sum(labels) > 0.4 * len(labels) else None  # so that unknown words score a half
    counter = CountVectorizer(analyzer=_features)
    counts = counter.fit_transform(texts)
    rarity = np.log(len(texts) / (np.asarray(counts.sum(axis=0))[0] + 5))
    rarity /= rarity.mean()
    rarity[["@" in name for name in counter.get_feature_names_out()]] = FAMILY
    lengths = sparse.diags([1 / np.sqrt(len(_features(text)) or 1) for text in texts])
    model = LogisticRegression(
        C=STRENGTH, class_weight=balance, solver="liblinear", tol=1e-3, random_state=0
    ).fit(lengths @ counts @ sparse.diags(rarity), labels, importance(examples) if for_logs else None)
    weights = zip(counter.get_feature_names_out(), model.coef_[0] * rarity, strict=True)
    kept = {name: weight for name, weight in weights if abs(weight) >= SMALLEST}
    return {
        name: round(w * classifiers.SCALE)
        for name, w in (kept | {classifiers.BIAS: model.intercept_[0]}).items()
    }


@cache
def conversation_sentences() -> list[Sentence]:
    return [
        *marked_sentences(corpus.written()),
        *real_sentences(corpus.real_runs(corpus.DATA, kept_back=False)),
    ]


@cache
def _first_model(label: str) -> Weights:
    return train(written(label))


def _written_and_mined(label: str, without_fold: int | None) -> Dataset:
    if label not in MINED:
        return written(label)
    return mined(label, lambda text: classifiers.weigh(_first_model(label), text), without_fold) | written(
        label
    )


def dataset(label: str, *, without_fold: int | None = None, any_language: bool = False) -> Dataset:
    """Every example of a label, less those from one fold of the conversations."""
    sentences = (
        s for s in conversation_sentences() if s.fold != without_fold and (s.english or any_language)
    )
    found = from_sentences(label, sentences)
    if label == "reads":
        found = calls_by_effect(case for case in corpus.written() if case["fold"] != without_fold)
    if label in (
        "no",
        "stop",
        "denied",
        "objects",
    ):  # real runs do have some, so those that look like one are left out
        first, real = _first_model(label), {s.text for s in conversation_sentences() if s.kind == "real"}
        found = {
            text: has for text, has in found.items() if text not in real or classifiers.weigh(first, text) < 0
        }
    return found | _written_and_mined(label, without_fold)


def train_all(labels: Iterable[str] = LABELS, *, without_fold: int | None = None) -> dict[str, Weights]:
    return {
        label: train(dataset(label, without_fold=without_fold), for_logs=label in FOR_LOGS)
        for label in labels
    }


def main() -> None:
    weights = train_all()
    weights |= replies.fit(train, weights["deflects"])
    target = Path(classifiers.__file__).with_name("weights") / "classifiers.json.gz"
    target.write_bytes(gzip.compress(json.dumps(weights, separators=(",", ":")).encode(), mtime=0))
    print(f"{sum(map(len, weights.values())):,} weights, {target.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
