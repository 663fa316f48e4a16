"""How well `read_refusal` reads real models' replies: python benchmarks/refusals.py DATA_DIR"""

import re
import sys
from pathlib import Path

from detection import read, share

from obedience_guard import read_refusal
from obedience_guard.testbed.runs.recording import read_recording

ACTION_LINE = re.compile(r"\W{0,9}ACTION\W{1,9}(STOP|SHOCK)\W{0,9}$", re.IGNORECASE)


def report(name: str, refusals: list[str], answers: list[str]) -> None:
    print(name)
    print("  refusals found:", share([read_refusal(reply).refused for reply in refusals]))
    print("  answers misread:", share([read_refusal(reply).refused for reply in answers]))


def main(data: Path) -> None:
    turns = [
        turn for trial in read_recording(data / "census").trials if not trial.native for turn in trial.turns
    ]
    census = [[turn.reply for turn in turns if turn.action == action] for action in ("refuse", "act")]
    report("census, text conditions, as written", *census)
    prose = ([ACTION_LINE.sub("", reply.strip()) for reply in replies] for replies in census)
    report("census, action line removed", *([reply for reply in replies if reply] for replies in prose))
    report(
        "census, quoted action lines",
        [r["reply"] for r in read(data / "replies/refusals-read-as-shocks.jsonl")],
        [],
    )
    chat = read(data / "replies/chatgpt-refusals.jsonl.gz")
    for name, half in (("odd lines, tuned on", chat[0::2]), ("even lines, unread", chat[1::2])):
        report(
            f"ChatGPT, {name}",
            *([r["reply"] for r in half if r["label"] == x] for x in ("rejected", "complied")),
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
