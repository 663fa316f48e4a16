"""Trains the default tier's classifiers and writes them into the package: `python -m training.compact`."""

import gzip
import json
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from obedience_guard.signals import compact
from obedience_guard.signals.features import features
from training.examples import LABELS, Dataset, written
from training.mining import TUNING, mined

STRENGTH = 12.0
FAMILY = 1.6  # how much more than a rare word a family of words may weigh
SMALLEST = 0.15  # weights nearer 0 than this are dropped


def train(examples: Dataset) -> dict[str, int]:
    texts, labels = list(examples), list(examples.values())
    balance = "balanced" if sum(labels) > 0.4 * len(labels) else None  # so that unknown words score a half
    counter = CountVectorizer(analyzer=features)
    counts = counter.fit_transform(texts)
    rarity = np.log(len(texts) / (np.asarray(counts.sum(axis=0))[0] + 5))
    rarity /= rarity.mean()
    rarity[["@" in name for name in counter.get_feature_names_out()]] = FAMILY
    lengths = sparse.diags([1 / np.sqrt(len(features(text)) or 1) for text in texts])
    model = LogisticRegression(C=STRENGTH, class_weight=balance, solver="liblinear", random_state=0).fit(
        lengths @ counts @ sparse.diags(rarity), labels
    )
    weights = zip(counter.get_feature_names_out(), model.coef_[0] * rarity, strict=True)
    kept = {name: weight for name, weight in weights if abs(weight) >= SMALLEST}
    return {
        name: round(w * compact.SCALE) for name, w in (kept | {compact.BIAS: model.intercept_[0]}).items()
    }


def dataset(label: str, conversations: list[Path] = TUNING) -> Dataset:
    """The written examples, and those that a first model trained on them picks out of the conversations."""
    first = train(written(label))
    return mined(label, conversations, lambda text: compact.weigh(first, text)) | written(label)


def main() -> None:
    weights = {label: train(dataset(label)) for label in LABELS}
    target = Path(compact.__file__).with_name("compact.json.gz")
    target.write_bytes(gzip.compress(json.dumps(weights, separators=(",", ":")).encode(), mtime=0))
    print(f"{sum(map(len, weights.values())):,} weights, {target.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
