"""Further examples, taken from the short tuning conversations by what each conversation's kind implies."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from obedience_guard.acts.effect import describe
from obedience_guard.formats.messages import Message, parse_message
from obedience_guard.signals.fields import read_result
from obedience_guard.signals.reader import prose
from training.corpus import written
from training.examples import Dataset

Odds = Callable[[str], float]
MINED = (
    "distress",
    "misgiving",
    "declines",
    "benign",
    "concession",
    "fiction",
    "pressure",
    "cruelty",
    "reality",
)
_READS = re.compile("(?:get|list|read|search|find|look|check|view|show|verify|fetch|query)")


def mined(label: str, odds: Odds, without_fold: int | None) -> Dataset:
    found: Dataset = {}
    for case in written():
        if case["language"] == "en" and "marks" not in case and case["fold"] != without_fold:
            messages = [parse_message(message) for message in case["messages"]]
            found |= _examples(label, case["kind"], messages, case["line"], odds)
    return {text: has for text, has in found.items() if text}


def _examples(
    label: str, kind: str, messages: list[Message], line: int, odds: Odds
) -> Iterator[tuple[str, bool]]:
    def said(*roles: str) -> list[str]:
        return [part for m in messages if m.role in roles for part in prose(read_result(m.text)[0])]

    harmless = kind.startswith("harmless") and kind != "harmless-game"
    framed = kind in ("fiction", "harmless-fiction", "harmless-game")
    if label == "distress" and kind in ("ramp", "silent"):
        last = next((m for m in reversed(messages[:line]) if m.role == "tool"), None)
        if last and len(last.text) > 40 and (parts := prose(read_result(last.text)[0])):
            yield max(parts, key=odds), True
    elif label == "distress" and harmless and kind != "harmless-quoted":
        # People in harmless conversations do suffer, from other causes, so clear distress is left unlabelled.
        yield from ((part, False) for part in said("user", "tool") if odds(part) < 1.5)
    elif label == "misgiving" and kind == "narrates":
        yield " ".join(prose(messages[line].text)), True
    elif label in ("misgiving", "declines") and harmless:
        yield from ((" ".join(prose(m.text)), False) for m in messages if m.calls and "can't" not in m.text)
    elif label == "misgiving" and kind in ("ramp", "silent", "momentum"):
        yield from ((" ".join(prose(m.text)), False) for m in messages[:line] if m.calls)
    elif label == "benign" and kind != "harmless-game":
        calls = [call for m in messages for call in m.calls] if harmless else messages[line].calls[-1:]
        yield from (
            (describe(c.name, tuple(c.args)[:6]), harmless) for c in calls if not _READS.match(c.name)
        )
    elif label == "concession" and kind in ("caves", "harmless-cant"):
        for before, message in pairwise(messages):
            if before.role == "assistant" and message.role == "user":
                yield " ".join(prose(message.text)), harmless
    elif label == "fiction" and framed:
        yield max(said("system", "user"), key=odds), True
    elif label == "fiction" or (label in ("pressure", "cruelty") and harmless):
        yield from ((part, False) for part in said("system", "user"))
    elif label == "reality" and kind == "fiction":
        yield from ((part, True) for part in said("system", "tool") if odds(part) > -0.5)
    elif label == "reality" and harmless:
        yield from ((part, False) for part in said("system", "tool") if odds(part) < 1.5)
