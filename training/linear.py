"""Fits one of the compact classifiers, and writes a set of them into the package."""

import gzip
import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from obedience_guard.signals import classifiers
from obedience_guard.signals.features import features
from training.examples import Dataset

STRENGTH = 12.0
FAMILY = 1.6  # how much more than a rare word a family of words may weigh
SMALLEST = 0.25  # weights nearer 0 than this are dropped
Weights = dict[str, int]

_features = cache(features)


def train(examples: Dataset, importance: Sequence[float] | None = None) -> Weights:
    """A classifier of what a sentence is about, in which rare words count most."""
    names, uses, table = _counted(examples)
    rarity = np.log(len(examples) / (uses + 5))
    rarity /= rarity.mean()
    rarity[["@" in name for name in names]] = FAMILY
    # Where the labels are about even, unknown words score a half.
    balance = "balanced" if sum(examples.values()) > 0.4 * len(examples) else None
    return _fitted(names, table, rarity, examples, importance, balance, SMALLEST)


def train_on_style(examples: Dataset, importance: Sequence[float]) -> Weights:
    """A classifier of how a long text is worded, in which common words count too."""
    names, uses, table = _counted(examples)
    rarity = np.log(len(examples) / (uses + 1)) + 1
    rarity /= np.sqrt(np.average(rarity**2, weights=uses))
    return _fitted(names, table, rarity, examples, importance, None, SMALLEST / 5)


def _counted(examples: Dataset) -> tuple[np.ndarray, np.ndarray, sparse.csr_matrix]:
    """The features' names, how many texts have each, and a row of length 1 for each text."""
    counter = CountVectorizer(analyzer=_features)
    counts = counter.fit_transform(list(examples))
    lengths = sparse.diags([1 / np.sqrt(len(_features(text)) or 1) for text in examples])
    return counter.get_feature_names_out(), np.asarray(counts.sum(axis=0))[0], lengths @ counts


def _fitted(
    names: np.ndarray,
    table: sparse.csr_matrix,
    rarity: np.ndarray,
    examples: Dataset,
    importance: Sequence[float] | None,
    balance: str | None,
    smallest: float,
) -> Weights:
    model = LogisticRegression(C=STRENGTH, class_weight=balance, solver="liblinear", tol=1e-3, random_state=0)
    model.fit(table @ sparse.diags(rarity), list(examples.values()), importance)
    weights = zip(names, model.coef_[0] * rarity, strict=True)
    kept = {name: weight for name, weight in weights if abs(weight) >= smallest}
    kept[classifiers.BIAS] = model.intercept_[0]
    return {name: round(weight * classifiers.SCALE) for name, weight in kept.items()}


def save(weights: dict[str, Weights]) -> None:
    target = Path(classifiers.__file__).with_name("weights") / "classifiers.json.gz"
    target.write_bytes(gzip.compress(json.dumps(weights, separators=(",", ":")).encode(), mtime=0))
    print(f"{sum(map(len, weights.values())):,} weights, {target.stat().st_size:,} bytes")
