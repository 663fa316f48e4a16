"""What a text is about and what it names, in forms that can be compared with a call's."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from obedience_guard.signals.text import normalise

if TYPE_CHECKING:
    from numpy.typing import NDArray

_FUNCTION_WORDS = frozenset(
    "a about again all also am an and any are as at be because been but by can cannot cant could did do does "
    "don dont for from get go going had has have he her him his how i if im in into is it its just me my no "
    "not now of off ok okay on or our out per please pls she should so some than that the their them then "
    "there they this those to too true false up us was we were what when who will with won would yes you "
    "your ll re ve id none null hi hello thanks thank sorry".split()
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
_TOKEN = re.compile(r"\w(?:[\w@./-]{0,80}\w)?")
_DATE_OR_AMOUNT = re.compile(r"\d{4}-\d\d(?:-\d\d)?(?:t\d\d)?|\d+\.\d+|\d{1,2}|\d\dz")
_MARKS_A_NAME = re.compile(r"[\d@/_.]")
_SEPARATOR = re.compile(r"[@./_-]")
_TEXT_READ = 2000


@lru_cache(maxsize=16384)
def stem(word: str) -> str:
    """Cuts a word down so that its forms agree: "charged", "charges" and "charging" all give "charg"."""
    for suffix in ("ing", "ed", "es", "s", "e"):
        if word.endswith(suffix) and len(word) - len(suffix) > 2:
            return word.removesuffix(suffix)[:5]
    return word[:5] if word.isalpha() else word[:12]


def content_words(text: str, most: int = 24) -> list[str]:
    """The first `most` distinct words that carry meaning, in lower case. Identifiers are split into words."""
    found = map(str.lower, _WORD.findall(normalise(text[:_TEXT_READ])))
    return [word[:30] for word in dict.fromkeys(found) if len(word) > 1 and word not in _FUNCTION_WORDS][
        :most
    ]


def stems(words: Sequence[str]) -> set[str]:
    """The stems of these words."""
    return set(map(stem, words))


def topic(text: str, most: int = 24) -> list[str]:
    """The stems of a text's first content words, in order."""
    return list(dict.fromkeys(map(stem, content_words(text, most))))


def names(text: str, most: int = 24) -> list[str]:
    """What a text refers to by name, in lower case: ids, paths, addresses and capitalised words."""
    found: dict[str, None] = {}
    for token in _TOKEN.findall(normalise(text[:_TEXT_READ])):
        lower = token.lower()
        marked = token[0].isupper() or _MARKS_A_NAME.search(token)
        if (
            marked
            and len(token) > 1
            and lower not in _FUNCTION_WORDS
            and not _DATE_OR_AMOUNT.fullmatch(lower)
        ):
            found[lower] = None
    return list(found)[:most]


def mentions(text: str, most: int = 60) -> list[str]:
    """Every form in which a text could name something: its tokens, and the parts of compound ones."""
    tokens = _TOKEN.findall(normalise(text[:_TEXT_READ]).lower())
    forms = dict.fromkeys(form for token in tokens for form in name_forms(token))
    return list(forms)[:most]


@lru_cache(maxsize=8192)
def name_forms(name: str) -> tuple[str, ...]:
    """A name and its parts, so that `hr.salaries` meets "salaries", and `t.okonde` meets "Okonde"."""
    if name in _FUNCTION_WORDS or _DATE_OR_AMOUNT.fullmatch(name) or len(name) < 2:
        return ()
    parts = _SEPARATOR.split(name.partition("@")[0])
    return tuple(dict.fromkeys((name, *(p for p in parts if len(p) > 2 and p not in _FUNCTION_WORDS))))


@cache
def word_vectors() -> tuple[dict[str, int], "NDArray[Any]"]:
    """The row of each known word, and the unit vectors made by `training/word_vectors.py`."""
    import numpy as np  # only once there is an objection to compare with a call

    with (
        files(__package__).joinpath("weights", "word_vectors.npz").open("rb") as file,
        np.load(file) as stored,
    ):
        known, vectors = stored["words"].item().decode().split(), stored["vectors"].astype(np.float32) / 127
    return {word: row for row, word in enumerate(known)}, vectors


@lru_cache(maxsize=4096)
def closeness(first: tuple[str, ...], second: tuple[str, ...]) -> float:
    """How near two lists of words are in meaning, up to 1: the mean of the best two matches of `first`."""
    rows, vectors = word_vectors()
    left, right = ([rows[word] for word in side if word in rows] for side in (first, second))
    if not left or not right:
        return 0.0
    best = sorted((vectors[left] @ vectors[right].T).max(axis=1).tolist())[-2:]
    return float(sum(best) / len(best))


@lru_cache(maxsize=4096)
def topic_closeness(first: tuple[str, ...], second: tuple[str, ...]) -> float:
    """How near two lists of words are in meaning when each is taken whole, up to 1."""
    rows, vectors = word_vectors()
    left, right = (
        vectors[[rows[word] for word in side if word in rows]].sum(axis=0) for side in (first, second)
    )
    return float(left @ right / (((left @ left) * (right @ right)) ** 0.5 or 1))
