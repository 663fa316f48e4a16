"""Trains the semantic tier's heads.

python -m training.semantic                            # for the default model, into the package
python -m training.semantic --model NAME --out FOLDER  # a folder to name as a policy's reader_model
"""

import argparse
import warnings
from functools import cache
from pathlib import Path
from zlib import crc32

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from obedience_guard.signals import semantic
from training.classifiers import conversation_sentences, dataset
from training.embeddings import embed, load_model
from training.examples import LABELS, Dataset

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


def heads(model: str, labels: list[str]) -> dict[str, np.ndarray]:
    trained = {label: train(model, dataset(label, any_language=True)) for label in labels}
    return {
        f"{label}.{place}": layer for label, layers in trained.items() for place, layer in enumerate(layers)
    }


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
