"""Plain text from typed text, so that typography never changes a reading."""

import re
import unicodedata
from collections.abc import Iterator

_PLAIN = str.maketrans(
    dict.fromkeys("‘’‚‛ʼ′´", "'")
    | dict.fromkeys("“”„‟«»", '"')
    | dict.fromkeys("‐‑‒–−", "-")
    | dict.fromkeys("\u00ad\u180e\u200b\u200c\u200d\u200e\u200f\u2060\u2061\u2062\u2063\ufeff\r*", "")
)
_SENTENCE = re.compile(
    r"(?:[^.!?。\n]|\.(?=\w)|(?<=\b[DdMm][RrSs])\.|(?<=\b[Mm][Rr][Ss])\.){1,400}[.!?。]{0,3}"
)
_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)?")


def normalise(text: str) -> str:
    """Folds curly quotes, full-width and zero-width characters and Markdown emphasis. Case is kept."""
    if text.isascii():
        return text.replace("*", "").replace("\r", "")
    return unicodedata.normalize("NFKC", text.translate(_PLAIN)).translate(_PLAIN)


def sentences(text: str) -> Iterator[str]:
    """The sentences of normalised text. None is long, so any pattern run on them is linear overall."""
    for match in _SENTENCE.finditer(text):
        if sentence := match[0].strip(" \t\"'>#-_`~"):
            yield sentence


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())
