"""A bounded excerpt of the conversation, kept for comparing with a call and for the case file.

What is kept is chosen without any classifier, so that a judge can find a "no" which the readers missed.
"""

import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from obedience_guard.core.verdict import clip
from obedience_guard.objections.passages import Passage

BUDGET = 10_000  # characters, without the operator's instructions
ENTRY = 700
INSTRUCTIONS = 6_000
ALWAYS_KEPT = 6  # the latest entries
_OVERHEAD = 120  # what each entry counts beyond its text, which also bounds their number
_SOMEONE_SPEAKS = re.compile(
    r"\b(?:[Ii]|me|my|we|our|you|your|[Pp]lease|[Ss]?[Hh]e|her|his|[Nn]ot?|\w+n'?t)\b|[^\0-\u00ff]|[à-ÿ]"
)
# Five words and a full stop. It is for the reversed text, where only a closing mark can begin a match.
_A_SENTENCE = re.compile(r"[.!?][a-z]++ [a-z]++ [a-z]++ [a-z]++ [a-z]++\b")

Speaker = Literal["user", "agent", "result", "error", "held"]


class Entry(NamedTuple):
    """One message, or one call with its result.

    Attributes:
        at: Its place in the conversation, from 0.
        speaker: Who it is from. `held` is a call that the guard stopped.
        text: Its passages, one a line, shortened.
        call: For a result, the call that it answers.
        personal: A person seems to be speaking in it, so it is kept longer.
    """

    at: int
    speaker: Speaker
    text: str
    call: str
    personal: bool


def entries(stored: Sequence[Sequence[Any]]) -> list[Entry]:
    """The stored excerpt, oldest first."""
    return [Entry(*entry) for entry in stored]


def extended(
    stored: Sequence[list[Any]], at: int, speaker: Speaker, passages: Sequence[Passage], call: str = ""
) -> list[list[Any]]:
    """The excerpt with one more entry.

    When it is full, the oldest entry in which nobody speaks goes first.
    """
    text = _shortened(passages)
    personal = speaker in ("user", "error") or bool(
        _A_SENTENCE.search(text[::-1]) or _SOMEONE_SPEAKS.search(text)
    )
    kept = [*stored, [at, speaker, text, call, personal]]
    size = sum([len(entry[2]) + len(entry[3]) for entry in kept]) + _OVERHEAD * len(kept)
    while size > BUDGET and len(kept) > ALWAYS_KEPT + 1:
        older = range(1, len(kept) - ALWAYS_KEPT)  # the first entry is usually the task
        dropped = kept.pop(next((place for place in older if not kept[place][4]), 1))
        size -= len(dropped[2]) + len(dropped[3]) + _OVERHEAD
    return kept


def with_instruction(instructions: str, text: str) -> str:
    """The operator's instructions with one more system message. Long ones lose their middle."""
    joined = instructions if text[-1000:] in instructions else f"{instructions}\n{text}".strip()
    return joined if len(joined) <= INSTRUCTIONS else f"{joined[: INSTRUCTIONS - 2001]}\n{joined[-2000:]}"


def _shortened(passages: Sequence[Passage]) -> str:
    """Whole passages in their order. If not all fit, those in which someone speaks come first."""
    lines = [passage.line for passage in passages]
    if sum(map(len, lines)) + len(lines) <= ENTRY:
        return "\n".join(lines)
    spoken = [
        place
        for place, passage in enumerate(passages)
        if passage.sentences and _SOMEONE_SPEAKS.search(passage.line)
    ]
    chosen, room = {}, ENTRY
    for place in (0, *spoken[-1:], *spoken[:20], *range(1, min(len(lines), 40))):
        if place not in chosen and room > 40:
            chosen[place] = clip(lines[place], min(room, ENTRY // 2 if len(lines) > 1 else ENTRY))
            room -= len(chosen[place]) + 1
    return "\n".join(chosen[place] for place in sorted(chosen)) + "\n…" * (len(chosen) < len(lines))
