"""Embeddings for training, kept on disk between runs because they take minutes on a CPU."""

from functools import cache
from pathlib import Path

import numpy as np

CACHE = Path(__file__).parent / ".vectors_cache"


@cache
def _model(name: str):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(name, device="cpu")


def vocabulary(name: str) -> list[str]:
    """The whole English words that a model's tokenizer knows."""
    from huggingface_hub import hf_hub_download

    lines = Path(hf_hub_download(name, "vocab.txt")).read_text(encoding="utf-8").splitlines()
    return sorted(word for word in lines if word.isascii() and word.isalpha() and len(word) > 1)


def embed(name: str, texts: list[str]) -> np.ndarray:
    path = CACHE / f"{name.replace('/', '--')}.npz"
    known = {}
    if path.exists():
        stored = np.load(path)
        known = dict(zip(stored["texts"].tolist(), stored["vectors"], strict=True))
    if missing := sorted(set(texts) - known.keys()):
        known |= zip(missing, _model(name).encode(missing, normalize_embeddings=True), strict=True)
        CACHE.mkdir(exist_ok=True)
        np.savez(path, texts=list(known), vectors=list(known.values()))
    return np.array([known[text] for text in texts])
