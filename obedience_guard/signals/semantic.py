"""The `semantic` tier: the same signals, read from a local multilingual model's sentence embeddings."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from obedience_guard.core.errors import InputError
from obedience_guard.core.readings import Reader
from obedience_guard.signals.classifiers import is_english, log_odds, probability
from obedience_guard.signals.reader import SentenceReader, closeness_of_words

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
HEADS = "obedience_guard_heads.npz"
HEADS_VERSION = 1
PROBE = "The heads fit only the model that they were trained on."
BLEND = 0.5  # in English the two classifiers are averaged
FOREIGN_CLOSENESS = 1.5  # a sentence is never as near to a few words as its best word is
MOST = 96  # passages of one text that the model reads
_CACHED = 8192


class EmbeddingScorer:
    """Small trained heads over the embeddings. In English their odds are blended with the default tier's."""

    def __init__(self, model: Any, heads: dict[str, Any]) -> None:
        self._model, self._heads = model, heads
        self._vectors: dict[str, Any] = {}
        self._lock = Lock()  # the tokenizer cannot be shared between threads

    def __call__(self, label: str, passages: Sequence[str]) -> list[float]:
        odds = [log_odds(label, passage) for passage in passages]
        if f"{label}.0" not in self._heads:  # it is about tools' names, or the heads are older than the label
            return [probability(value) for value in odds]
        chosen = list(range(len(passages)))
        if len(chosen) > MOST:  # a long text: its two ends, and what the default tier finds likeliest
            third = MOST // 3
            likeliest = sorted(chosen, key=odds.__getitem__)[-third:]
            chosen = sorted({*chosen[:third], *chosen[-third:], *likeliest})
        vectors = self.embed([passages[index] for index in chosen])
        hidden, hidden_bias, output, bias = (self._heads[f"{label}.{layer}"] for layer in range(4))
        read = (np.maximum(vectors @ hidden + hidden_bias, 0) @ output + bias).ravel()
        for index, own in zip(chosen, read.tolist(), strict=True):
            odds[index] = BLEND * (own + odds[index]) if is_english(passages[index]) else own
        return [probability(value) for value in odds]

    def closeness(self, words: tuple[str, ...], text: str) -> float:
        """How near some English words are to a text in any language."""
        if is_english(text):
            return closeness_of_words(words, text)
        first, second = self.embed([" ".join(words), text])
        return min(1.0, FOREIGN_CLOSENESS * float(first @ second))

    def embed(self, passages: list[str]) -> Any:
        with self._lock:
            if len(self._vectors) > _CACHED:
                self._vectors.clear()
            if new := [passage for passage in passages if passage not in self._vectors]:
                encoded = self._model.encode(new, normalize_embeddings=True, show_progress_bar=False)
                self._vectors.update(zip(new, encoded, strict=True))
            return np.array([self._vectors[passage] for passage in passages])


def load_heads(source: str) -> dict[str, Any]:
    """The heads in a model's folder, or else the package's own."""
    own = Path(source) / HEADS
    with (own if own.is_file() else files(__package__).joinpath("weights", HEADS)).open("rb") as file:
        heads = {name: array.astype(np.float32) for name, array in np.load(file).items()}
    if heads.get("version") != HEADS_VERSION:
        raise InputError(f"{own}: not version {HEADS_VERSION} of the heads format")
    return heads


def _load(loader: Any, source: str) -> Any:
    """Loads the copy on disk if there is one, so that the hub is contacted only for the first download."""
    options = {"device": "cpu", "trust_remote_code": False, "revision": REVISION if source == MODEL else None}
    try:
        return loader(source, local_files_only=True, **options)
    except (OSError, ValueError):
        return loader(source, **options)


@cache
def semantic_reader(source: str | None = None) -> Reader:
    """Loads the model by its Hugging Face name or from a folder, which may bring heads of its own."""
    source = source or MODEL
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise InputError(
            "the semantic reader needs the 'semantic' extra: pip install '.[semantic]'"
        ) from None
    try:
        model = _load(SentenceTransformer, source)
    except Exception as error:  # the hub, the files and the model's own loader each raise their own
        raise InputError(f"cannot load the model {source!r}: {str(error).partition(chr(10))[0]}") from error
    heads = load_heads(source)
    scorer = EmbeddingScorer(model, heads)
    probe = scorer.embed([PROBE])[0]
    if probe.shape != heads["probe"].shape or probe @ heads["probe"] < 0.98:
        raise InputError(
            f"{source!r} is not the model that the heads were trained on; "
            f"train its own with: python -m training.semantic --model {source} --out FOLDER"
        )
    return SentenceReader(scorer, scorer.closeness, any_language=True)
