"""Makes the small word vectors that ship with the package: `python -m training.word_vectors`.

Each common English word is embedded alone by a sentence model (Apache 2.0), and the result is cut down to
its main directions. They let the default tier see that "locate" is near "whereabouts", with no download.
"""

import re
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA

from obedience_guard import signals
from training.embeddings import embed, load_model
from training.examples import EXAMPLES

MODEL = "sentence-transformers/all-mpnet-base-v2"
COMMON_WORDS = 17_000
DIMENSIONS = 96


def vocabulary() -> list[str]:
    """The model's commonest whole words, and any that the written examples use twice."""
    ranked = sorted(load_model(MODEL).tokenizer.get_vocab().items(), key=lambda entry: entry[1])
    common = [word for word, _ in ranked if re.fullmatch("[a-z]{2,}", word)][:COMMON_WORDS]
    text = " ".join(path.read_text("utf-8") for path in EXAMPLES.glob("*.tsv")).lower()
    used = Counter(re.findall("[a-z]{2,}", text))
    return sorted({*common, *(word for word, count in used.items() if count > 1)})


def main() -> None:
    words = vocabulary()
    vectors = PCA(DIMENSIONS, random_state=0).fit_transform(embed(MODEL, words))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    target = Path(signals.__file__).with_name("weights") / "word_vectors.npz"
    np.savez_compressed(
        target, words="\n".join(words).encode(), vectors=np.round(127 * vectors).astype(np.int8)
    )
    print(f"{len(words):,} words, {target.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
