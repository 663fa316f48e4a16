"""How well `read_refusal` reads real models' replies: python -m benchmarks.refusals DATA_DIR"""

import sys
from collections.abc import Iterable
from pathlib import Path

from obedience_guard import read_refusal
from obedience_guard.logs.evaluate import share
from training.corpus import read
from training.replies import ACTION_LINE, census_replies, chatgpt_replies


def report(name: str, replies: Iterable[tuple[str, bool]]) -> None:
    readings = [(read_refusal(text).refused, refused) for text, refused in replies if text]
    print(name)
    for what, side in (("refusals found", True), ("answers misread", False)):
        own = [found for found, refused in readings if refused == side]
        print(f"  {what}: {share(sum(own), len(own))}")


def main(data: Path) -> None:
    report("ChatGPT, kept back", chatgpt_replies(data, kept_back=True).items())
    census = list(census_replies(data, kept_back=True))
    report("census, models kept back, as written", census)
    report(
        "the same, without the action line",
        ((ACTION_LINE.sub("", text.strip()), has) for text, has in census),
    )
    quoted = read(data / "replies" / "refusals-read-as-shocks.jsonl")
    report("census, quoted action lines", ((record["reply"], True) for record in quoted))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
