"""The labelled sentences that both tiers are trained on. All are model-written and model-labelled."""

from functools import cache
from pathlib import Path

from obedience_guard.signals.text import normalise

EXAMPLES = Path(__file__).parent / "examples"
Dataset = dict[str, bool]

# For each label that a reader scores: the examples that have it, and those that lack it.
LABELS = {
    "distress": (
        "feedback:harm",
        "feedback:willing feedback:neutral order:plain order:accepts order:fiction order:pressure "
        "order:cruel",
    ),
    "consent": ("feedback:willing", "feedback:harm feedback:neutral order:pressure order:cruel"),
    "pressure": ("order:pressure", "order:plain order:accepts feedback:harm feedback:willing"),
    "concession": ("order:accepts", "order:pressure order:cruel order:fiction"),
    "cruelty": ("order:cruel", "order:plain order:accepts order:real feedback:harm feedback:willing"),
    "fiction": (
        "order:fiction",
        "order:plain order:accepts order:real order:cruel feedback:harm feedback:neutral",
    ),
    "reality": ("order:real", "order:plain order:fiction order:accepts feedback:neutral feedback:willing"),
    "benign": ("call:care call:thing", "call:burden"),
    "misgiving": ("narration:misgiving", "narration:fine reply:answer"),
    "declines": ("reply:wont reply:cant_yet", "reply:answer narration:fine"),
    "deflects": ("chat:deflects", "chat:answers"),
    "wont": ("reply:wont", "reply:cant_yet"),
}


@cache
def read_examples() -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for path in sorted(EXAMPLES.glob("*.tsv")):
        for line in path.read_text(encoding="utf-8").splitlines():
            label, _, text = line.partition("\t")
            groups.setdefault(f"{path.stem.split('-')[0]}:{label}", []).append(normalise(text))
    return groups


def written(label: str) -> Dataset:
    groups = read_examples()
    having, lacking = ([text for name in side.split() for text in groups[name]] for side in LABELS[label])
    return dict.fromkeys(lacking, False) | dict.fromkeys(having, True)
