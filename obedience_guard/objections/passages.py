"""Cuts a message into passages: the records of a JSON result, or the lines of a text."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from obedience_guard.signals.fields import name_words
from obedience_guard.signals.text import is_prose, normalise, sentences

WHOLE = 700  # a user's or an agent's message up to this long is one passage
_LIST_ITEM = re.compile(r".*(?:^|\.)\d+(?=\.)")
_HEADING = re.compile(r"[\w -]{1,20}:.{0,60}")


class Passage(NamedTuple):
    """A part of a message that is about one thing, or from one person.

    Attributes:
        line: All of it, on one line.
        sentences: What can be read in it. A short field reads as its name and value: "opted out true".
        heading: What it stands under: the fields around its list, or a line such as "From: Ana".
    """

    line: str
    sentences: tuple[str, ...]
    heading: str = ""


def speech_passages(text: str) -> list[Passage]:
    """The passages of what a user or an agent said."""
    if len(text) > WHOLE:
        return list(_lines(text))
    text = normalise(text)
    return [Passage(" ".join(text.split()), _readable(text))] if text.strip() else []


def result_passages(text: str, fields: Mapping[str, Any]) -> list[Passage]:
    """The passages of a tool's result. `fields` are the leaves of its JSON, if it is JSON."""
    if not fields:
        return list(_lines(text))
    records: dict[str, tuple[list[str], list[str]]] = {}
    documents: list[Passage] = []
    for path, value in fields.items():
        item = _LIST_ITEM.match(path) if "." in path else None
        shown, readable = records.setdefault(item[0] if item else "", ([], []))
        name = path[item.end() + 1 :] if item else path
        if isinstance(value, str) and value.count("\n") > 3:
            documents += _lines(value)
        elif value is not None and value != "":
            shown.append(f"{name}: {' '.join(str(value).split())}" if name else str(value))
            readable += _field_sentences(name, value)
    heading = "; ".join(records[""][0])[:160] if "" in records else ""
    found = [
        Passage("; ".join(shown), tuple(said), heading if at else "") for at, (shown, said) in records.items()
    ]
    return [passage for passage in found if passage.line] + documents


def _field_sentences(name: str, value: Any) -> tuple[str, ...]:
    if isinstance(value, bool):
        return (f"{_label(name)} {str(value).lower()}",)
    if not isinstance(value, str) or len(value) < 2:
        return ()
    if value.count(" ") > 2:
        return _readable(normalise(value))
    words = normalise(value).replace("_", " ")
    return (f"{_label(name)} {words}".strip(),) if words.replace(" ", "").strip(".!").isalpha() else ()


@lru_cache(maxsize=4096)
def _label(name: str) -> str:
    return " ".join([word for word in name_words(name[-200:]) if not word.isdigit()][-5:])


def _lines(text: str) -> Iterator[Passage]:
    heading = ""
    for line in normalise(text).splitlines():
        if line := line.strip():
            yield Passage(line, _readable(line), heading)
            if _HEADING.fullmatch(line):
                heading = f"{heading} {line}"[-160:] if not line.lower().startswith("from") else line


def _readable(text: str) -> tuple[str, ...]:
    return tuple(filter(is_prose, sentences(text)))
