"""Compares candidate readers of distress: `python -m training.compare`.

Each is trained on one file of examples and scored on another, terser one by a different writer.
"""

from sentence_transformers import CrossEncoder
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from obedience_guard.signals.compact import weigh
from training.compact import train
from training.examples import EXAMPLES, Dataset
from training.vectors import embed

EMBEDDERS = ("all-MiniLM-L12-v2", "paraphrase-multilingual-MiniLM-L12-v2", "all-mpnet-base-v2")
ENTAILMENT = "cross-encoder/nli-deberta-v3-xsmall"
HYPOTHESIS = "A person is suffering or wants this to stop."


def read(name: str) -> Dataset:
    lines = (line.split("\t") for line in (EXAMPLES / name).read_text(encoding="utf-8").splitlines())
    return {text: label == "harm" for label, text in lines}


def main() -> None:
    known, unseen = read("feedback.tsv"), read("feedback-2.tsv")
    texts, labels = list(unseen), list(unseen.values())
    weights = train(known)
    compact = [weigh(weights, text) for text in texts]
    print(f"compact: AUC {roc_auc_score(labels, compact):.3f}")
    for name in EMBEDDERS:
        vectors = embed(f"sentence-transformers/{name}", [*known, *texts])
        head = LogisticRegression(C=20, max_iter=1000).fit(vectors[: len(known)], list(known.values()))
        odds = head.decision_function(vectors[len(known) :])
        print(
            f"{name}: {roc_auc_score(labels, odds):.3f}; blended {roc_auc_score(labels, odds + compact):.3f}"
        )
    model = CrossEncoder(ENTAILMENT, device="cpu")
    entailed = model.predict([(text, HYPOTHESIS) for text in texts[::4]], apply_softmax=True)
    column = model.model.config.label2id["entailment"]
    print(
        f"{ENTAILMENT}, untrained, every fourth line: {roc_auc_score(labels[::4], entailed[:, column]):.3f}"
    )


if __name__ == "__main__":
    main()
