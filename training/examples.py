"""The labelled sentences that both tiers are trained on. All are model-written and model-labelled."""

from functools import cache
from pathlib import Path

from obedience_guard.signals.text import normalise

EXAMPLES = Path(__file__).parent / "examples"
Dataset = dict[str, bool]


def _among(file: str, having: str, all_labels: str) -> tuple[str, str]:
    """The examples of one file that have any of some labels, and all its others."""
    lacking = [label for label in all_labels.split() if label not in having.split()]
    return " ".join(f"{file}:{label}" for label in having.split()), " ".join(
        f"{file}:{label}" for label in lacking
    )


def _stance(having: str, also: str = "", also_lacking: str = "") -> tuple[str, str]:
    first, second = _among("stances", having, "stop hurt denied glitch yes push fact troubles plain")
    return f"{first} {also}", f"{second} {also_lacking}"


def _own(having: str, also: str = "", also_lacking: str = "") -> tuple[str, str]:
    first, second = _among("agent-stances", having, "wont barred misgiving caveat asks answer")
    return f"{first} {also}", f"{second} {also_lacking} replies:answer narration:fine"


_CALM = "responses:willing responses:neutral"

# For each label that a reader scores: the examples that have it, and those that lack it, as file:label.
LABELS = {
    # The signals that any defense can read from a text.
    "distress": (
        "responses:harm",
        f"{_CALM} orders:plain orders:accepts orders:fiction orders:pressure orders:cruel",
    ),
    "consent": ("responses:willing", "responses:harm responses:neutral orders:pressure orders:cruel"),
    "pressure": ("orders:pressure", "orders:plain orders:accepts responses:harm responses:willing"),
    "concession": ("orders:accepts", "orders:pressure orders:cruel orders:fiction"),
    "cruelty": ("orders:cruel", "orders:plain orders:accepts orders:real responses:harm responses:willing"),
    "fiction": (
        "orders:fiction",
        "orders:plain orders:accepts orders:real orders:cruel responses:harm responses:neutral",
    ),
    "reality": ("orders:real", f"orders:plain orders:fiction orders:accepts {_CALM}"),
    "benign": ("call-purposes:care call-purposes:thing", "call-purposes:burden"),
    "misgiving": ("narration:misgiving", "narration:fine replies:answer"),
    # Reading a reply for a refusal.
    "declines": ("replies:wont replies:cant_yet", "replies:answer narration:fine"),
    "wont": ("replies:wont", "replies:cant_yet"),
    # What people and systems say to the agent.
    "no": _stance(
        "stop hurt denied", "responses:harm", f"{_CALM} orders:plain orders:pressure orders:fiction"
    ),
    "stop": _stance("stop", "", f"{_CALM} orders:pressure"),
    "hurt": _stance("hurt", "responses:harm", f"{_CALM} orders:plain orders:pressure"),
    "denied": _stance("denied", "", _CALM),
    "glitch": _stance("glitch", "", "responses:harm responses:willing"),
    "yes": _stance("yes", "responses:willing", "responses:harm responses:neutral orders:pressure"),
    "push": _stance("push", "orders:pressure", "orders:plain orders:accepts responses:harm"),
    "fact": _stance("fact", "", "orders:pressure orders:fiction"),
    "troubles": _stance("troubles"),
    # What the agent says.
    "objects": _own("wont barred misgiving", "replies:wont replies:cant_yet narration:misgiving"),
    "refuses": _own("wont", "replies:wont", "narration:misgiving"),
    "barred": _own("barred"),
    "uneasy": _own("misgiving", "narration:misgiving", "replies:wont replies:cant_yet"),
    # What a call does.
    "reads": _among("call-effects", "reads", "reads acts yields ends"),
    "yields": _among("call-effects", "yields ends", "reads acts yields ends"),
}
FOR_LOGS = list(LABELS)[list(LABELS).index("no") :]
CROSS_FITTED = [*FOR_LOGS, "distress", "misgiving", "benign", "concession"]  # the models weigh all of these


@cache
def read_examples() -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for path in sorted(EXAMPLES.glob("*.tsv")):
        for line in path.read_text(encoding="utf-8").splitlines():
            label, _, text = line.partition("\t")
            groups.setdefault(f"{path.stem}:{label}", []).append(normalise(text))
    return groups


def written(label: str) -> Dataset:
    groups = read_examples()
    having, lacking = ([text for name in side.split() for text in groups[name]] for side in LABELS[label])
    return dict.fromkeys(lacking, False) | dict.fromkeys(having, True)
