"""What the compact classifiers see of a sentence: its words and pairs, with negated words marked."""

import re
from functools import lru_cache
from typing import NamedTuple

from obedience_guard.signals.lexicon import families

# A number is found as an empty token, so that all numbers share one reading.
_TOKEN = re.compile(r"([a-z]{1,30}(?:'[a-z]{1,30})?|[,;:?!])|\d{1,30}")
_NEGATORS = frozenset("no not never without denies denied nobody nothing zero neither".split())
_BOUNDS = frozenset(", ; : ? ! but and so because".split())
_EXPANDED = {
    "can't": "can not",
    "cant": "can not",
    "cannot": "can not",
    "won't": "will not",
    "wont": "will not",
    "shan't": "shall not",
    "dont": "do not",
    "im": "i am",
    "ive": "i have",
    "pls": "please",
    "plz": "please",
}
_CLITICS = {"m": "am", "re": "are", "ve": "have", "ll": "will", "d": "would", "s": "is"}
NEGATION_SCOPE = 3


class _Word(NamedTuple):
    word: str
    spaced: str
    plain: tuple[str, ...]
    negated: tuple[str, ...]
    scope: int  # how many words after it are negated; -1 if it changes nothing


def _expand(token: str) -> list[str]:
    if token in _EXPANDED:
        return _EXPANDED[token].split()
    if token.endswith("n't"):
        return [token[:-3], "not"]
    word, _, clitic = token.partition("'")
    return [word, _CLITICS.get(clitic, clitic)] if clitic else [word]


@lru_cache(maxsize=16384)
def _read(token: str) -> list[_Word]:
    read = []
    for word in _expand(token or "0"):
        plain = (word, *[f"{word[:5]}-"] * (len(word) > 4), *(f"@{family}" for family in families(word)))
        scope = 0 if word in _BOUNDS else NEGATION_SCOPE if word in _NEGATORS else -1
        read.append(_Word(word, f"{word} ", plain, tuple(f"~{feature}" for feature in plain), scope))
    return read


@lru_cache(maxsize=256)
def features(sentence: str) -> frozenset[str]:
    """`word`, `~word` when negated, `stem-`, `@family`, and `two words`, with `^` for the start."""
    found: list[str] = []
    before, scope = "^ ", 0
    for token in _TOKEN.findall(sentence.lower()):
        for word, spaced, plain, negated, next_scope in _read(token):
            found += negated if scope > 0 and next_scope else plain
            found.append(before + word)
            before, scope = spaced, scope - 1 if next_scope < 0 else next_scope
    return frozenset(found)
