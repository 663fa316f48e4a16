"""Cuts the base model's 128,000 tokens down to those that are worth shipping."""

import json
from collections.abc import Iterable

from transformers import AutoTokenizer

from training.network.encoder import BASE, REVISION

COMMONEST = 22_000


def small_tokenizer(words: Iterable[str]) -> tuple[str, list[int]]:
    """The tokenizer's JSON, and the place in the base model of each of its tokens.

    It has the commonest tokens, those that these words need, and enough short ones to spell any other word.
    """
    tokenizer = AutoTokenizer.from_pretrained(BASE, revision=REVISION).backend_tokenizer
    full = json.loads(tokenizer.to_str())
    plain = [word for word in words if word.islower()]
    needed = {token for each in tokenizer.encode_batch(plain) for token in each.ids}
    pieces = full["model"]["vocab"]
    kept = [
        place
        for place, (piece, _) in enumerate(pieces)
        if place < 4
        or (piece.lstrip("▁").isascii() and piece[:3] != "<0x" and (place < COMMONEST or len(piece) < 3))
        or place in needed
    ]
    full["model"]["vocab"] = [pieces[place] for place in kept]
    full |= {"added_tokens": [], "post_processor": None, "truncation": None, "padding": None}
    return json.dumps(full, ensure_ascii=False), kept
