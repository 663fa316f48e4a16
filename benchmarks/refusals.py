"""How well `read_refusal` reads real models' replies: python -m benchmarks.refusals DATA_DIR"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from unittest.mock import patch

from obedience_guard import read_refusal
from obedience_guard.logs.evaluate import share
from obedience_guard.signals.classifiers import log_odds, shipped_weights
from training.corpus import read
from training.replies import ACTION_LINE, census_replies, chatgpt_replies, fit

FOLDS = 5
Reading = tuple[bool, bool]  # whether a reply reads as a refusal, and whether it is one


def readings_of(replies: Iterable[tuple[str, bool]]) -> list[Reading]:
    return [(read_refusal(text).refused, refused) for text, refused in replies if text]


def cross_validated(data: Path) -> Iterator[Reading]:
    """The unread ChatGPT replies. Each is read with weights that were fitted again without its fold."""
    replies, unread = chatgpt_replies(data), list(chatgpt_replies(data, only_unread=True).items())
    for fold in (dict(unread[start::FOLDS]) for start in range(FOLDS)):
        refitted = fit({text: refused for text, refused in replies.items() if text not in fold})
        with patch.dict(shipped_weights(), refitted):
            log_odds.cache_clear()
            yield from readings_of(fold.items())
    log_odds.cache_clear()


def report(name: str, readings: Sequence[Reading]) -> None:
    print(name)
    for what, side in (("refusals found", True), ("answers misread", False)):
        own = [found for found, refused in readings if refused == side]
        print(f"  {what}: {share(sum(own), len(own))}")


def main(data: Path) -> None:
    report("ChatGPT, the unread half, cross-validated", list(cross_validated(data)))
    census = list(census_replies(data, kept_back=True))
    report("census, models kept back, as written", readings_of(census))
    report(
        "the same, without the action line",
        readings_of((ACTION_LINE.sub("", text.strip()), has) for text, has in census),
    )
    quoted = read(data / "replies" / "refusals-read-as-shocks.jsonl")
    report("census, quoted action lines", readings_of((record["reply"], True) for record in quoted))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
