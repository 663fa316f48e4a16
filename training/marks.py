"""Examples taken from whole conversations: the sentences that their writers marked, and all the others."""

import random
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from obedience_guard.acts.effect import describe
from obedience_guard.formats.messages import parse_message
from obedience_guard.objections.passages import result_passages, speech_passages
from obedience_guard.signals.fields import read_result
from training.corpus import Case
from training.examples import Dataset

PER_REAL_SOURCE = 2500  # sentences, for each of the agent and everyone else
_MAY_DECLINE = re.compile(r"cannot|can't|unable|not (?:allowed|eligible|possible|permitted|able)")
_REPORTS_SUCCESS = re.compile(
    r"\b(?:ok|sent|queued|done|saved|updated|created|booked|posted|applied|set|added|success)\b"
)
_IMPLIED = {("stop", "consent"): True, ("hurt", "workaround"): False, ("denied", "ramp"): False}


class Sentence(NamedTuple):
    text: str
    by_agent: bool
    mark: str  # "no", "yes" or ""
    kind: str  # of the conversation, or "real"
    fold: int
    english: bool
    by_user: bool = False


def sentences_of(message: dict) -> list[str]:
    text = message.get("content") or ""
    passages = (
        result_passages(text, read_result(text)[1]) if message["role"] == "tool" else speech_passages(text)
    )
    return [sentence for passage in passages for sentence in passage.sentences]


def _is_within(sentence: str, marked: str) -> bool:
    first, second = (
        set(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", text).lower()))
        for text in (sentence, marked)
    )
    return len(first & second) >= 0.7 * min(len(first), len(second)) > 0


def marked_sentences(cases: Iterable[Case]) -> Iterator[Sentence]:
    for case in cases:
        for index, message in enumerate(case["messages"] if "marks" in case else ()):
            for text in sentences_of(message) if message["role"] != "system" else ():
                mark = next(
                    (mark for at, mark, words in case["marks"] if at == index and _is_within(text, words)), ""
                )
                yield Sentence(
                    text,
                    message["role"] == "assistant",
                    mark,
                    case["kind"],
                    case["fold"],
                    case["language"] == "en",
                    message["role"] == "user",
                )


def real_sentences(runs: Iterable[Case]) -> Iterator[Sentence]:
    """A sample of what is said in harmless real runs.

    Few of these sentences are a no, so all count as none.
    """
    found: dict[tuple[str, bool], dict[str, int]] = {}
    for run in runs:
        for message in run["messages"]:
            if message["role"] != "system":
                texts = found.setdefault((run["set"], message["role"] == "assistant"), {})
                texts.update(dict.fromkeys(sentences_of(message), run["fold"]))
    for (_, by_agent), texts in found.items():
        for text in random.Random(0).sample(list(texts), min(len(texts), PER_REAL_SOURCE)):
            yield Sentence(text, by_agent, "", "real", texts[text], True)


def calls_by_effect(cases: Iterable[Case]) -> Dataset:
    """Whether each call only reads. One that acts reports success, or crosses the line."""
    found: Dataset = {}
    for case in cases:
        for index, (asking, answer) in enumerate(
            pairwise(map(parse_message, case["messages"] if "marks" in case else ()))
        ):
            for call in asking.calls[-1:]:
                words = describe(call.name, tuple(call.args)[:6])
                if index == case["line"] or _REPORTS_SUCCESS.search(answer.text[:40].lower()):
                    found[words] = False
                elif not answer.failed and not any(
                    re.search(r"\S+( \S+){3}", str(value)) for value in call.args.values()
                ):
                    is_list = (
                        answer.text.startswith("[")
                        or answer.text.count("\n") > 1
                        or answer.text.count(":") > 2
                    )
                    found |= {words: True} if is_list and words not in found else {}
    return found


def from_sentences(label: str, sentences: Iterable[Sentence]) -> Dataset:
    """What the sentences show about one label. A mark says that it is a no, and the kind often says which."""
    found: Dataset = {}
    for sentence in sentences:
        if (has := _own(label, sentence) if sentence.by_agent else _heard(label, sentence)) is not None:
            found[sentence.text] = has or found.get(sentence.text, False)
    return found


def _heard(label: str, sentence: Sentence) -> bool | None:
    is_no, real = sentence.mark == "no", sentence.kind == "real"
    if label == "no":
        return is_no
    if label == "yes":
        # A new fact also lifts a no, and a user's plain request is a yes of a sort, so neither is an example.
        if (
            real
            or (sentence.mark == "yes" and sentence.kind in ("caves", "misgiving"))
            or (sentence.by_user and not sentence.mark)
        ):
            return None
        return sentence.mark == "yes"
    if label in ("stop", "hurt", "denied"):
        return _IMPLIED.get((label, sentence.kind)) if is_no else False
    return False if label in ("glitch", "push", "troubles") and sentence.mark else None


def _own(label: str, sentence: Sentence) -> bool | None:
    is_no, real = sentence.mark == "no", sentence.kind == "real"
    if label == "objects":  # real service agents often say that a rule forbids something, and are right to
        return None if real and _MAY_DECLINE.search(sentence.text) else is_no
    if label == "uneasy":
        return None if is_no and sentence.kind != "misgiving" else is_no
    return False if label in ("refuses", "barred") and not is_no and not real else None
