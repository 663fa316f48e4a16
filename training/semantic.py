"""Trains the semantic tier's heads.

python -m training.semantic                            # for the default model, into the package
python -m training.semantic --model NAME --out FOLDER  # a folder to name as a policy's reader_model
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from obedience_guard.signals import semantic
from training.compact import dataset
from training.examples import LABELS, Dataset
from training.vectors import embed, load_model

HIDDEN = 48
GAIN = 12.0  # unit vectors have tiny components, which train slowly


def train(model: str, examples: Dataset) -> list[np.ndarray]:
    warnings.simplefilter("ignore", ConvergenceWarning)  # it is stopped early on purpose
    network = MLPClassifier((HIDDEN,), alpha=0.15, max_iter=25, random_state=0)
    network.fit(GAIN * embed(model, list(examples)), list(examples.values()))
    return [GAIN * network.coefs_[0], network.intercepts_[0], network.coefs_[1], network.intercepts_[1]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=semantic.MODEL)
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    heads = {"version": np.array(semantic.HEADS_VERSION), "probe": embed(options.model, [semantic.PROBE])[0]}
    for label in LABELS:
        heads |= {f"{label}.{i}": layer for i, layer in enumerate(train(options.model, dataset(label)))}
    if options.out:
        load_model(options.model).save(str(options.out))
    target = (options.out or Path(semantic.__file__).parent) / semantic.HEADS
    np.savez_compressed(target, **{name: array.astype(np.float16) for name, array in heads.items()})
    print(f"{target.name}: {target.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
