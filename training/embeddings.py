"""Embeddings for training, kept on disk between runs because they take minutes on a CPU."""

import atexit
from functools import cache
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

CACHE = Path(__file__).parent / ".vectors_cache"


@cache
def load_model(name: str) -> SentenceTransformer:
    return SentenceTransformer(name, device="cpu")


@cache
def _known(name: str) -> dict[str, np.ndarray]:
    path, known = CACHE / f"{name.replace('/', '--')}.npz", {}
    if path.exists():
        stored = np.load(path)
        known = dict(zip(stored["texts"].item().decode().split("\0"), stored["vectors"], strict=True))
    CACHE.mkdir(exist_ok=True)
    atexit.register(lambda: np.savez(path, texts="\0".join(known).encode(), vectors=list(known.values())))
    return known


def embed(name: str, texts: list[str]) -> np.ndarray:
    known = _known(name)
    texts = [text.replace("\0", " ") for text in texts]
    if missing := sorted({text for text in texts if text not in known}):
        with torch.autocast("cpu", torch.bfloat16, enabled=len(missing) > 100):
            vectors = load_model(name).encode(missing, batch_size=128, normalize_embeddings=True)
        known.update(zip(missing, vectors, strict=True))
    return np.array([known[text] for text in texts])
