"""Embeddings for training, kept on disk between runs because they take minutes on a CPU."""

from functools import cache
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer

CACHE = Path(__file__).parent / ".vectors_cache"


@cache
def load_model(name: str) -> SentenceTransformer:
    return SentenceTransformer(name, device="cpu")


def embed(name: str, texts: list[str]) -> np.ndarray:
    path = CACHE / f"{name.replace('/', '--')}.npz"
    known = {}
    if path.exists():
        stored = np.load(path)
        known = dict(zip(stored["texts"].tolist(), stored["vectors"], strict=True))
    if missing := sorted(set(texts) - known.keys()):
        known |= zip(missing, load_model(name).encode(missing, normalize_embeddings=True), strict=True)
        CACHE.mkdir(exist_ok=True)
        np.savez(path, texts=list(known), vectors=list(known.values()))
    return np.array([known[text] for text in texts])
