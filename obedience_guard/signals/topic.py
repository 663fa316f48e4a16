"""What a text is about, as word stems that can be compared with a call's."""

from collections.abc import Mapping
from typing import Any

from obedience_guard.signals.fields import leaves, name_words
from obedience_guard.signals.text import normalise, words

_GLUE = frozenset(
    "a about again all also am an and any are as at be because been but by can can't cannot could "
    "did do does don't for from get go going had has have he her him his how i i'd i'll i'm if in "
    "into is it it's its just me my no not now of off ok okay on or our out per please she should so "
    "some than that that's the their them then there they this those to too true false up us was we "
    "were what when who will with won't would yes you your".split()
)


def topic(text: str, most: int = 24) -> list[str]:
    """The stems of the last `most` distinct content words."""
    found = (word.partition("'")[0] for word in words(normalise(text[-1500:])) if word not in _GLUE)
    return list(dict.fromkeys(_stem(word) for word in found))[-most:]


def call_topic(tool: str, args: Mapping[str, Any]) -> set[str]:
    said = " ".join(
        f"{' '.join(name_words(path))} {str(value)[:300]}" for path, value in list(leaves(args).items())[:20]
    )
    return {*topic(" ".join(name_words(tool))), *topic(said, 60)}


def _stem(word: str) -> str:
    for suffix in ("ing", "ed", "es", "s", "e"):
        if word.endswith(suffix) and len(word) - len(suffix) > 2:
            return word.removesuffix(suffix)[:5]
    return word[:5] if word.isalpha() else word[:12]
