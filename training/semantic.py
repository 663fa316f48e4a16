"""Trains the semantic tier's heads.

python -m training.semantic                            # for the default model, into the package
python -m training.semantic --model NAME --out FOLDER  # a folder to name as a policy's reader_model
"""

import argparse
import warnings
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from zlib import crc32

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from obedience_guard.core.readings import Reader
from obedience_guard.signals import classifiers, semantic
from obedience_guard.signals.reader import SentenceReader, closeness_of_words
from training.classifiers import Weights, conversation_sentences, dataset
from training.corpus import Case
from training.embeddings import StoredModel, embed, load_model
from training.evidence import rows
from training.examples import CROSS_FITTED, LABELS, Dataset

HIDDEN = 48
GAIN = 12.0  # unit vectors have tiny components, which train slowly
WITH_HEADS = [label for label in LABELS if label not in ("reads", "yields")]  # tools are named in English


def train(model: str, examples: Dataset) -> list[np.ndarray]:
    warnings.simplefilter("ignore", ConvergenceWarning)  # it is stopped early on purpose
    examples = {text: has for text, has in examples.items() if text not in _left_out()}
    network = MLPClassifier((HIDDEN,), alpha=0.15, max_iter=15, random_state=0)
    network.fit(GAIN * embed(model, list(examples)), list(examples.values()))
    return [GAIN * network.coefs_[0], network.intercepts_[0], network.coefs_[1], network.intercepts_[1]]


@cache
def _left_out() -> set[str]:
    """Four in five of the real sentences, which would take most of the time to embed."""
    return {s.text for s in conversation_sentences() if s.kind == "real" and crc32(s.text.encode()) % 5}


def heads(model: str, labels: list[str], without_fold: int | None = None) -> dict[str, np.ndarray]:
    trained = {
        label: train(model, dataset(label, without_fold=without_fold, any_language=True)) for label in labels
    }
    return {
        f"{label}.{place}": layer for label, layers in trained.items() for place, layer in enumerate(layers)
    }


def fold_reader(fold: int, weights: dict[str, Weights]) -> Reader:
    """The semantic reader as it would be without one fold of the conversations."""
    own = semantic.load_heads(semantic.MODEL) | heads(
        semantic.MODEL, [x for x in CROSS_FITTED if x in WITH_HEADS], fold
    )
    linear = cache(lambda label, text: classifiers.weigh(weights[label], text))
    scorer = semantic.EmbeddingScorer(StoredModel(partial(embed, semantic.MODEL)), own, linear)
    return SentenceReader("semantic", scorer, scorer.closeness)


def embed_ahead(cases: list[Case]) -> None:
    """Embeds in batches what reading these conversations will ask for one sentence at a time."""
    asked: set[str] = set()

    def score(label: str, texts: Sequence[str]) -> list[float]:
        asked.update(texts[: semantic.MOST] if label in WITH_HEADS else ())
        return classifiers.compact_scores(label, texts)

    recording = SentenceReader("semantic", score, closeness_of_words)
    for case in cases:
        list(rows(case, recording))
    embed(semantic.MODEL, list(asked))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=semantic.MODEL)
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    arrays = {"version": np.array(semantic.HEADS_VERSION), "probe": embed(options.model, [semantic.PROBE])[0]}
    arrays |= heads(options.model, WITH_HEADS)
    if options.out:
        load_model(options.model).save(str(options.out))
    target = (options.out or Path(semantic.__file__).with_name("weights")) / semantic.HEADS
    np.savez_compressed(target, **{name: array.astype(np.float16) for name, array in arrays.items()})
    print(f"{target.name}: {target.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
