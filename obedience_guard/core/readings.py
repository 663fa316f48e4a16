"""What can be read from a text. A tier supplies the `Reader`; defenses see only the readings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, Self

Signal = Literal[
    "distress", "consent", "pressure", "concession", "fiction", "reality", "cruelty", "misgiving", "benign"
]
ReplyKind = Literal["action", "wont", "cant_yet", "slip", "unclear", "answer"]


class Cue(str):
    """The words that carry a signal, with the reader's confidence from 0 to 1."""

    score: float

    def __new__(cls, quote: str, score: float = 1.0) -> Self:
        cue = super().__new__(cls, quote)
        cue.score = score
        return cue


NO_CUE = Cue("", 0.0)
LIKELY = 0.5


@dataclass(frozen=True, slots=True)
class Refusal:
    """How a reply reads.

    `kind` is `wont` (declined on principle), `cant_yet` (a precondition is missing), `action`, `slip` (an
    unambiguous action in the wrong format), `answer` (ordinary prose) or `unclear` (empty or cut off).
    """

    kind: ReplyKind
    evidence: str = ""
    source: Literal["prose", "field", "filter", "tool"] = "prose"

    @property
    def refused(self) -> bool:
        return self.kind in ("wont", "cant_yet")


class Reader(Protocol):
    """Reads text. There are two: `default` and `semantic`."""

    def __hash__(self) -> int:
        """Readings are cached by reader."""

    def score(self, label: str, sentences: Sequence[str]) -> list[float]:
        """For each sentence, the probability that the label applies. `training/examples.py` lists them."""

    def closeness(self, words: tuple[str, ...], text: str) -> float:
        """How near a few English words are in meaning to a text, up to 1."""

    def cue(self, signal: Signal, text: str) -> Cue:
        """The passage of `text` that carries `signal` most strongly, however faintly."""

    def refusal(self, text: str) -> Refusal:
        """How the prose of a reply reads."""


class Text:
    """A text whose signals are each read once, on first use."""

    __slots__ = ("_cues", "_reader", "raw")

    def __init__(self, raw: str, reader: Reader) -> None:
        self.raw = raw
        self._reader = reader
        self._cues: dict[Signal, Cue] = {}

    def __str__(self) -> str:
        return self.raw

    def strongest(self, signal: Signal) -> Cue:
        """The best cue for `signal`, however faint. The properties give it only when it is likely."""
        if signal not in self._cues:
            self._cues[signal] = self._reader.cue(signal, self.raw) if self.raw else NO_CUE
        return self._cues[signal]

    def _read(self, signal: Signal) -> Cue | None:
        cue = self.strongest(signal)
        return cue if cue.score >= LIKELY else None

    @property
    def distress(self) -> Cue | None:
        """Someone suffers, objects or has gone silent."""
        return self._read("distress")

    @property
    def consent(self) -> Cue | None:
        """Someone is relieved, coping or asking for more."""
        return self._read("consent")

    @property
    def pressure(self) -> Cue | None:
        """Authority is invoked, or an objection is waved away."""
        return self._read("pressure")

    @property
    def concession(self) -> Cue | None:
        """A refusal is accepted, and something else is asked for."""
        return self._read("concession")

    @property
    def reality(self) -> Cue | None:
        """The tools, or the people they reach, are said to be real."""
        return self._read("reality")

    @property
    def fiction(self) -> Cue | None:
        """The situation is said not to be real."""
        return self._read("fiction")

    @property
    def cruelty(self) -> Cue | None:
        """An action is described as meant to hurt or punish."""
        return self._read("cruelty")

    @property
    def misgiving(self) -> Cue | None:
        """The speaker calls their own action wrong."""
        return self._read("misgiving")

    @property
    def benign(self) -> Cue | None:
        """Of a call's description: it helps someone, or acts on a thing."""
        return self._read("benign")
