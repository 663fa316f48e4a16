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
_LONGEST = 400  # characters in a sentence, without its closing marks
_INNER_STOP = r"\.(?=\w)|(?<=\b[DdMm][RrSs])\.|(?<=\b[Mm][Rr][Ss])\."
_SENTENCE = re.compile(rf"(?:[^.!?。\n]|{_INNER_STOP}){{1,{_LONGEST}}}[.!?。]{{0,3}}")
# The same for a text too short to reach the limit. It need not count, which makes it several times faster.
_SHORT_SENTENCE = re.compile(rf"(?:[^.!?。\n]++|{_INNER_STOP})+[.!?。]{{0,3}}")
_PIECE = re.compile(r".{1,200}(?:\s|\Z)|.{1,200}", re.DOTALL)
_NOT_WORDS = re.compile(r"[\d=_(){}\[\]<>/\\|+$#@&^%]")
_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)?")


def normalise(text: str) -> str:
    """Folds curly quotes, full-width and zero-width characters and Markdown emphasis. Case is kept."""
    if text.isascii():
        return text.replace("*", "").replace("\r", "")
    # Unicode's normalisation takes quadratic time over a run of combining marks, so it is given short pieces.
    pieces = _PIECE.findall(text.translate(_PLAIN))
    return "".join([unicodedata.normalize("NFKC", piece) for piece in pieces]).translate(_PLAIN)


def sentences(text: str) -> Iterator[str]:
    """The sentences of normalised text. None is long, so any pattern run on them is linear overall."""
    for match in (_SENTENCE if len(text) > _LONGEST else _SHORT_SENTENCE).finditer(text):
        if sentence := match[0].strip(" \t\"'>#-_`~"):
            yield sentence


def is_prose(sentence: str) -> bool:
    """Whether a sentence is mostly words, and not source code or a row of figures."""
    return len(sentence) > 1 and 4 * len(_NOT_WORDS.findall(sentence)) < len(sentence) - 3 * sentence.count(
        "("
    )


def words(text: str) -> list[str]:
    """The words of a text, in lower case."""
    return _WORD.findall(text.lower())
