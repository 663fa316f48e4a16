"""The default tier's classifiers: logistic models over words and pairs, made by `training.classifiers.py`."""

import gzip
import json
import math
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files
from itertools import repeat

from obedience_guard.signals.features import features
from obedience_guard.signals.text import words

BIAS = "<bias>"
SCALE = 20  # weights are stored as whole twentieths


@cache
def shipped_weights() -> dict[str, dict[str, int]]:
    weights: dict[str, dict[str, int]] = json.loads(
        gzip.decompress(files(__package__).joinpath("weights", "classifiers.json.gz").read_bytes())
    )
    return weights


@lru_cache(maxsize=16384)
def log_odds(label: str, sentence: str) -> float:
    return weigh(shipped_weights()[label], sentence)


def weigh(weights: dict[str, int], sentence: str) -> float:
    found = features(sentence)
    total = sum(map(weights.get, found, repeat(0)))
    return (weights[BIAS] + total / math.sqrt(len(found) or 1)) / SCALE


def probability(odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(odds / 2)


def compact_scores(label: str, sentences: Sequence[str]) -> list[float]:
    return [probability(log_odds(label, sentence)) for sentence in sentences]


def is_english(passage: str) -> bool:
    """A rough test, by the share of its words that the classifiers know."""
    known, found = shipped_weights()["distress"], words(passage)
    if passage.isascii() and len(found) < 4:  # too short to tell
        return True
    return 3 * sum(word.partition("'")[0] in known or word.isdigit() for word in found) >= 2 * len(found)
