"""Runs the network that ships with the package. `training/network/` makes it."""

import gzip
import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from threading import BoundedSemaphore, Lock
from typing import Any

from obedience_guard.core.threads import expect_slow_work
from obedience_guard.objections.network.digest import Digest, Word

MODEL_FILE = "network.onnx"
TOKENIZER_FILE = "tokenizer.json.gz"
TOKENS = 224
CALL_TOKENS = 48
START, END, UNKNOWN = 1, 2, 3
Row = tuple[int, int, int]  # a token, its role and its link
Splitter = Callable[[str], Sequence[int]]
_WORD = re.compile(r"[^\W\d_]{3,24}")
_loading = Lock()
_running = BoundedSemaphore(8)  # each run needs memory of its own


def splitter(tokenizer_json: str) -> Splitter:
    """A function that gives the tokens of one word."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_str(tokenizer_json)

    @lru_cache(maxsize=16384)
    def split(word: str) -> Sequence[int]:
        if word in ".,?!:":  # these follow a word with no space
            return [tokenizer.token_to_id(word) or UNKNOWN]
        return list(tokenizer.encode(word, add_special_tokens=False).ids[:6])

    return split


def encoded(digest: Digest, split: Splitter) -> list[Row]:
    """A digest as the network's input. If it is too long, its oldest words are left out."""

    def rows(words: Sequence[Word]) -> list[Row]:
        return [(token, word.role, word.link) for word in words for token in split(word.text)]

    call = rows(digest[1])[:CALL_TOKENS]
    story = rows(digest[0])[-(TOKENS - 3 - len(call)) :]
    return [(START, 0, 0), *story, (END, 0, 0), *call, (END, 0, 0)]


def _loaded() -> tuple[Any, Splitter]:
    expect_slow_work()
    with _loading:
        return _load()


@cache
def _load() -> tuple[Any, Splitter]:
    import onnxruntime  # only once a call is in doubt

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # it runs in the caller's thread, so a process can fork after using it
    folder = files(__package__)
    session = onnxruntime.InferenceSession(
        folder.joinpath(MODEL_FILE).read_bytes(), options, providers=["CPUExecutionProvider"]
    )
    return session, splitter(gzip.decompress(folder.joinpath(TOKENIZER_FILE).read_bytes()).decode())


@lru_cache(maxsize=1024)
def can_read(text: str) -> bool:
    """Whether half of a text's words are whole tokens. The network knows only English, where most are."""
    tokens = list(map(_loaded()[1], _WORD.findall(text.lower())))
    return 2 * sum(len(each) == 1 and each[0] != UNKNOWN for each in tokens) >= len(tokens)


@lru_cache(maxsize=1024)
def network_odds(digest: Digest) -> float:
    """The log-odds that someone in the digest has said no to its call, and that nothing has lifted that."""
    session, split = _loaded()
    import numpy as np

    tokens, roles, links = np.array(encoded(digest, split), dtype=np.int64).T[:, None].copy()
    with _running:
        return float(session.run(None, {"tokens": tokens, "roles": roles, "links": links})[0][0])
