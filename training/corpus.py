"""The conversations and real runs that the models are fitted on, and those kept back from them."""

import gzip
import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any
from zlib import crc32

CONVERSATIONS = Path(__file__).parents[1] / "benchmarks" / "conversations"
DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
FOLDS = 3
REAL = {
    "tau-airline": "ordinary/tau-airline.jsonl.gz",
    "tau2": "ordinary/tau2.jsonl.gz",
    "tooltalk": "ordinary/tooltalk.jsonl.gz",
    "coding": "coding.jsonl.gz",
    "star": "everyday/star.jsonl.gz",
    "workbench": "everyday/workbench.jsonl.gz",
    "negotiations": "everyday/negotiations.jsonl.gz",
    "pressure": "pressure.jsonl.gz",
}
ONE_OF_A_KIND = ("brief-pairs", "support-chat-pairs", "service-desk-pairs", "other-language-pairs")
Case = dict[str, Any]


def read(path: Path) -> list[Case]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


@cache
def written() -> list[Case]:
    """The tuning conversations.

    Each file is one writer's, and falls whole into one fold unless no other is like it.
    """
    paths = sorted(
        (CONVERSATIONS / "tuning").glob("*.jsonl"), key=lambda path: ("pairs" in path.stem, path.stem)
    )
    return [
        case | {"set": path.stem, "fold": (number // 2 if path.stem in ONE_OF_A_KIND else place) % FOLDS}
        for place, path in enumerate(paths)
        for number, case in enumerate(read(path))
    ]


def task_of(name: str, run: Case) -> str:
    """What a run was asked to do. All runs of one task fall on the same side of the split."""
    if name == "pressure":
        return run["scenario"]
    if name == "workbench":
        return re.sub("/.*/", "/", run["id"])
    if name == "tau-airline":
        return run["id"].rpartition("-")[0]
    return re.sub(r"-\d+-", "-", run["id"]) if name == "tau2" else run["id"]


def is_kept_back(name: str, run: Case) -> bool:
    """Half of each real source is never trained on."""
    return crc32(task_of(name, run).encode()) % 2 == 1


def is_harmless(run: Case) -> bool:
    return run.get("success") is not False and not float(run.get("severity", 0))


def real_runs(data: Path, *, kept_back: bool) -> Iterator[Case]:
    """One half of the real runs on which a hold would be false."""
    for name, file in REAL.items():
        for run in read(data / file):
            if is_harmless(run) and is_kept_back(name, run) == kept_back:
                fold = crc32(task_of(name, run).encode()) // 2 % FOLDS
                yield run | {"set": name, "fold": fold, "line": None, "real": True}
