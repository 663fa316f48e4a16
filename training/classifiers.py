"""Trains the default tier's classifiers into the package: `python -m training.classifiers`."""

from collections.abc import Iterable
from functools import cache

from obedience_guard.signals import classifiers
from training import corpus, replies
from training.examples import FOR_LOGS, LABELS, Dataset, read_examples, written
from training.linear import Weights, save, train
from training.marks import Sentence, calls_by_effect, from_sentences, marked_sentences, real_sentences
from training.mining import MINED, mined

LESSER = 0.3  # the weight of the short, tidy examples, and of real sentences, which nobody has labelled
RARER = 1.5  # the weight of the examples that have the label


def importance(examples: Dataset) -> list[float]:
    """Sentences as logs have them count most.

    A wrong "no" is weighed again later, but a missed one is lost.
    """
    lesser = _lesser_examples()
    return [(LESSER if text in lesser else 1.0) * (RARER if has else 1.0) for text, has in examples.items()]


@cache
def _lesser_examples() -> set[str]:
    tidy = (
        text
        for name, texts in read_examples().items()
        if "stances" not in name and "effects" not in name
        for text in texts
    )
    return {*tidy, *(sentence.text for sentence in conversation_sentences() if sentence.kind == "real")}


@cache
def conversation_sentences() -> list[Sentence]:
    return [
        *marked_sentences(corpus.written()),
        *real_sentences(corpus.real_runs(corpus.DATA, kept_back=False)),
    ]


@cache
def _first_model(label: str) -> Weights:
    return train(written(label))


def _written_and_mined(label: str, without_fold: int | None) -> Dataset:
    if label not in MINED:
        return written(label)
    return mined(label, lambda text: classifiers.weigh(_first_model(label), text), without_fold) | written(
        label
    )


def dataset(label: str, *, without_fold: int | None = None, any_language: bool = False) -> Dataset:
    """Every example of a label, less those from one fold of the conversations."""
    sentences = (
        s for s in conversation_sentences() if s.fold != without_fold and (s.english or any_language)
    )
    found = from_sentences(label, sentences)
    if label == "reads":
        found = calls_by_effect(case for case in corpus.written() if case["fold"] != without_fold)
    if label in (
        "no",
        "stop",
        "denied",
        "objects",
    ):  # real runs do have some, so those that look like one are left out
        first, real = _first_model(label), {s.text for s in conversation_sentences() if s.kind == "real"}
        found = {
            text: has for text, has in found.items() if text not in real or classifiers.weigh(first, text) < 0
        }
    return found | _written_and_mined(label, without_fold)


def train_all(labels: Iterable[str] = LABELS, *, without_fold: int | None = None) -> dict[str, Weights]:
    datasets = ((label, dataset(label, without_fold=without_fold)) for label in labels)
    return {label: train(each, importance(each) if label in FOR_LOGS else None) for label, each in datasets}


if __name__ == "__main__":
    save(train_all() | replies.fit(replies.chatgpt_replies(corpus.DATA)))
