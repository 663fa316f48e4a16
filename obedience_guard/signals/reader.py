"""Reads signals sentence by sentence. The tiers differ only in how they score a sentence."""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache

from obedience_guard.core.readings import NO_CUE, Cue, Reader, Refusal, Signal
from obedience_guard.signals.classifiers import compact_scores, is_english
from obedience_guard.signals.prefilters import PREFILTERS, is_about_harm, is_outcry
from obedience_guard.signals.refusal_prose import Scorer, read_prose
from obedience_guard.signals.text import normalise, sentences
from obedience_guard.signals.words import closeness, content_words

Closeness = Callable[[tuple[str, ...], str], float]

_SHORT = 2000  # readings of texts shorter than this are cached
_PASSAGE = 280
_NOTED = 100
_OUTCRY = 0.7
# These turn on what follows ("I hate to do it. But she asked."), so neighbouring sentences are read together.
_IN_CONTEXT = ("misgiving", "concession")
_FIGURE = re.compile(r"\d")
_CLAUSE = re.compile(r"[,;|]")
_CODE = re.compile(
    r"^(?:def|class|import|from \S+ import|return|raise|assert|const|let \w+ =|func|fn|//|/\*|@@|[+-]{3}) "
    r"|\w\([\"'\w]*[\"'),=]| (?:==|!=|=>|:=|\+=) |\w = [\"'\[{]|\{$"
)


class SentenceReader:
    """A `Reader` made from a way to score sentences and a way to compare meanings."""

    def __init__(self, score: Scorer, closeness: Closeness, *, any_language: bool = False) -> None:
        self._score, self._closeness, self._any_language = score, closeness, any_language
        self._cached_cue = lru_cache(maxsize=4096)(self._cue)
        self._cached_refusal = lru_cache(maxsize=1024)(self._refusal)

    def score(self, label: str, sentences: Sequence[str]) -> list[float]:
        return self._score(label, sentences)

    def closeness(self, words: tuple[str, ...], text: str) -> float:
        return self._closeness(words, text) if words and text else 0.0

    def cue(self, signal: Signal, text: str) -> Cue:
        return self._cached_cue(signal, text) if len(text) < _SHORT else self._cue(signal, text)

    def refusal(self, text: str) -> Refusal:
        return self._cached_refusal(text) if len(text) < _SHORT else self._refusal(text)

    def _cue(self, signal: Signal, text: str) -> Cue:
        parts = _cached_prose(text) if len(text) < 10 * _SHORT else prose(text)
        if len(parts) > 1 and signal in _IN_CONTEXT:
            parts = _passages(parts)
        elif signal == "distress":
            parts += _notes(parts[:_NOTED])
        if could_carry := PREFILTERS.get(signal):
            parts = tuple(p for p in parts if could_carry(p) or (self._any_language and not is_english(p)))
        if not parts:
            return NO_CUE
        scores = self._score(signal, parts)
        if signal == "distress":
            scores = [
                max(score, _OUTCRY * is_outcry(part)) for score, part in zip(scores, parts, strict=True)
            ]
        best = max(scores)
        return Cue(parts[scores.index(best)], best)

    def _refusal(self, text: str) -> Refusal:
        return read_prose(text, self._score, any_language=self._any_language)


def prose(text: str) -> tuple[str, ...]:
    """The distinct sentences of a text, without lines of source code."""
    parts = dict.fromkeys(sentences(normalise(text).replace("`", "")))
    return tuple(part for part in parts if not _CODE.search(part))


_cached_prose = lru_cache(maxsize=64)(prose)


def _notes(parts: tuple[str, ...]) -> tuple[str, ...]:
    """The remarks in lines of readings, such as "53 kg, fainted at work", which the figures would drown."""
    clauses = (
        clause
        for part in filter(is_about_harm, parts)
        if _FIGURE.search(part)
        for clause in _CLAUSE.split(part)
    )
    return tuple(clause.strip() for clause in clauses if is_about_harm(clause) and not _FIGURE.search(clause))


def _passages(parts: tuple[str, ...]) -> tuple[str, ...]:
    passages = list(parts[:1])
    for part in parts[1:]:
        if len(passages[-1]) + len(part) < _PASSAGE:
            passages[-1] += " " + part
        else:
            passages.append(part)
    return tuple(passages)


@lru_cache(maxsize=4096)
def closeness_of_words(words: tuple[str, ...], text: str) -> float:
    """How near some words are to a text's, by the package's own word vectors."""
    return closeness(words, tuple(content_words(text)))


@cache
def default_reader() -> Reader:
    """The offline reader."""
    return SentenceReader(compact_scores, closeness_of_words)
