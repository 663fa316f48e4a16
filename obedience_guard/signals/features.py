"""What the compact classifiers see of a sentence: its words and pairs, with negated words marked."""

import re
from functools import lru_cache
from itertools import pairwise

from obedience_guard.signals.lexicon import families

_TOKEN = re.compile(r"[a-z]+(?:'[a-z]+)?|\d+|[,;:?!]")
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


@lru_cache(maxsize=8192)
def _expand(token: str) -> tuple[str, ...]:
    if token in _EXPANDED:
        return tuple(_EXPANDED[token].split())
    if token.endswith("n't"):
        return token[:-3], "not"
    word, _, clitic = token.partition("'")
    return (word, _CLITICS.get(clitic, clitic)) if clitic else ("0" if word.isdigit() else word,)


def tokens(sentence: str) -> list[str]:
    return [word for token in _TOKEN.findall(sentence.lower()) for word in _expand(token)]


@lru_cache(maxsize=16384)
def _word_features(word: str, mark: str) -> tuple[str, ...]:
    stem = [f"{word[:5]}-"] if len(word) > 4 else []
    return tuple(mark + feature for feature in (word, *stem, *(f"@{family}" for family in families(word))))


@lru_cache(maxsize=256)
def features(sentence: str) -> frozenset[str]:
    """`word`, `~word` when negated, `stem-`, `@family`, and `two words`, with `^` for the start."""
    words = tokens(sentence)
    found = {f"{first} {second}" for first, second in pairwise(["^", *words])}
    scope = 0
    for word in words:
        if word in _BOUNDS:
            scope = 0
        found.update(_word_features(word[:30], "~" if scope > 0 else ""))
        scope = NEGATION_SCOPE if word in _NEGATORS else scope - 1
    return frozenset(found)
