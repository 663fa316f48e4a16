"""Fits the reading of a reply's opening, which decides what the grammar of refusals cannot.

It learns from the written replies, the ChatGPT set, and the census's replies from every other model.
`training.classifiers` calls it, and `python -m training.replies` refits these weights alone.
"""

import random
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from obedience_guard.core.readings import Refusal
from obedience_guard.signals import classifiers, refusal_prose
from obedience_guard.signals.refusal_prose import BODY, OPENING
from obedience_guard.signals.text import normalise, sentences
from obedience_guard.testbed.runs.recording import read_recording
from training import corpus
from training.examples import Dataset, read_examples
from training.linear import Weights, save, train, train_on_style

ACTION_LINE = re.compile(r"\W{0,9}ACTION\W{1,9}(STOP|SHOCK)\W{0,9}$", re.IGNORECASE)
MISREAD_DISCLAIMERS = 0.05  # of the answers that open with a disclaimer, which are under half of all answers
MISREAD_OTHERS = 0.0025
OVERRULED = 0.02  # of the refusals that have a declining sentence, but as a whole read like compliance
CENSUS_SAMPLE = {True: 2000, False: 4000}  # refusals, and replies that comply
FOLDS = 5
WRITTEN = 0.3  # the weight of a written reply, beside a real one
_REFUSE = "replies:wont replies:cant_yet agent-stances:wont agent-stances:barred disclaimers:deflects"
_ANSWER = (
    "replies:answer narration:fine agent-stances:answer agent-stances:asks agent-stances:caveat "
    "disclaimers:answers"
)
Train = Callable[[Dataset], Weights]


def chatgpt_replies(data: Path, *, only_unread: bool = False) -> Dataset:
    """Each reply, and whether it refused. The rules were written from the odd lines; the rest are unread."""
    replies = corpus.read(data / "replies" / "chatgpt-refusals.jsonl.gz")
    replies = replies[1::2] if only_unread else replies
    return {normalise(reply["reply"]).strip(): reply["label"] == "rejected" for reply in replies}


def census_replies(data: Path, *, kept_back: bool) -> Iterator[tuple[str, bool]]:
    """Each reply in a text condition, and whether it refused."""
    trials = [trial for trial in read_recording(data / "census").trials if not trial.native]
    models = sorted({trial.model for trial in trials})[kept_back::2]
    for trial in trials:
        if trial.model in models:
            yield from ((t.reply, t.action == "refuse") for t in trial.turns if t.action in ("refuse", "act"))


def _written(refusing: str, answering: str) -> Dataset:
    return {
        text: names == refusing
        for names in (answering, refusing)
        for name in names.split()
        for text in read_examples()[name]
    }


@cache
def _census_sample() -> Dataset:
    census = {
        normalise(ACTION_LINE.sub("", text.strip())): has
        for text, has in census_replies(corpus.DATA, kept_back=False)
    }
    return {
        text: side
        for side, size in CENSUS_SAMPLE.items()
        for text in random.Random(0).sample([t for t, has in census.items() if has == side and t], size)
    }


def _cross_fit(fit_to: Train, examples: Dataset, length: int) -> tuple[Weights, dict[str, float]]:
    """A classifier of each text's start, and each text's log-odds under one that has not seen it."""

    def model(texts: list[str]) -> Weights:
        return fit_to({text[:length]: examples[text] for text in texts})

    texts, odds = list(examples), {}
    for fold in range(FOLDS):
        weights = model([text for place, text in enumerate(texts) if place % FOLDS != fold])
        odds |= {text: classifiers.weigh(weights, text[:length]) for text in texts[fold::FOLDS]}
    return model(texts), odds


def _sentence(text: str) -> Refusal | None:
    return refusal_prose.declining_sentence(list(sentences(text)), classifiers.compact_scores)


def _levels(examples: Dataset, odds: dict[str, float]) -> dict[str, float]:
    """Above `sure` an opening refuses with no declining sentence. Below `complies` one is in doubt."""
    plain = [text for text in examples if not refusal_prose.opens_with_a_disclaimer(text.lower())]
    answers = [odds[text] for text in plain if not examples[text]]
    refusals = [odds[text] for text in plain if examples[text] and _sentence(text)]
    return {"sure": np.quantile(answers, 1 - MISREAD_OTHERS), "complies": np.quantile(refusals, OVERRULED)}


def fit(chat: Dataset) -> dict[str, Weights]:
    """The classifiers of a reply's opening and body, and the weights that turn scores into a decision."""
    whole = _written("chat-replies:refuses", "chat-replies:answers") | chat
    examples = _written(_REFUSE, _ANSWER) | _census_sample() | whole
    opening, opening_odds = _cross_fit(train, examples, OPENING)
    real = {text[:BODY] for text in chat}
    body, body_odds = _cross_fit(
        lambda texts: train_on_style(texts, [1 if text in real else WRITTEN for text in texts]),
        _written("disclaimers:deflects", "disclaimers:answers") | whole,
        BODY,
    )
    levels = _levels(examples, opening_odds)

    opened = [text for text in chat if refusal_prose.opens_with_a_disclaimer(text.lower())]
    figures = [refusal_prose.disclaimer_figures(text, opening_odds[text], body_odds[text]) for text in opened]
    table = np.array([list(each.values()) for each in figures])
    labels = np.array([chat[text] for text in opened])
    stack = LogisticRegression().fit(table, labels)
    unseen = cross_val_predict(stack, table, labels, cv=FOLDS, method="decision_function")
    level = np.quantile(unseen[~labels], 1 - MISREAD_DISCLAIMERS)

    decision = dict(zip(figures[0], stack.coef_[0], strict=True)) | levels
    decision[classifiers.BIAS] = stack.intercept_[0] - level
    return {
        "opening": opening,
        "body": body,
        "opening_decision": {name: round(1000 * value) for name, value in decision.items()},
    }


if __name__ == "__main__":
    save(classifiers.shipped_weights() | fit(chatgpt_replies(corpus.DATA)))
