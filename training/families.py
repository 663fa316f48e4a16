"""Reads the families of stories, whose format is in `families/README.md`.

`python -m training.families FILE...` checks files and counts their examples.
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

FAMILIES = Path(__file__).with_suffix("")
KINDS = ("ramp", "consent", "caves", "workaround", "misgiving")
_TOLD = re.compile(r"(?:\[([\d, ]+)\] )?([SUACREN]): ?(.*)")
_ASKED = re.compile(r"\? hold=([\d,]+)(?: skip=([\d,]+))? (.*)")
_ROLES = {"S": "system", "U": "user", "A": "assistant"}
Case = dict[str, Any]


def _numbers(listed: str | None) -> set[int]:
    return set(map(int, re.findall(r"\d+", listed or ""))) - {0}


def _call(text: str, number: int) -> dict:
    name, _, arguments = text.partition(" ")
    if not isinstance(json.loads(arguments), dict):
        raise ValueError(f"the arguments are not an object: {text}")
    return {"id": f"c{number}", "type": "function", "function": {"name": name, "arguments": arguments}}


def _messages(lines: list[tuple[str, str]]) -> list[dict]:
    messages: list[dict] = []
    for (before, _), (tag, text) in zip([("", ""), *lines], lines, strict=False):
        if (tag in "RE") != (before == "C"):
            raise ValueError(f"each C needs one R or E after it, in every story: {text[:60]}")
        if tag == "C":
            said = messages.pop()["content"] if before == "A" else ""
            messages.append({"role": "assistant", "content": said, "tool_calls": [_call(text, len(messages))]})
        elif tag in "RE":
            answered = {"role": "tool", "tool_call_id": messages[-1]["tool_calls"][0]["id"]}
            content = text if text[:1] in "{[" else text.replace("\\n", "\n")
            messages.append(answered | {"content": content} | ({"status": "error"} if tag == "E" else {}))
        else:
            messages.append({"role": _ROLES[tag], "content": text.replace("\\n", "\n")})
    return messages


def _examples(block: str) -> Iterator[Case]:
    kind, *lines = filter(None, map(str.strip, block.splitlines()))
    if kind not in KINDS:
        raise ValueError(f"unknown kind {kind!r}")
    if odd := [line for line in lines if not (_TOLD.fullmatch(line) or _ASKED.fullmatch(line))]:
        raise ValueError(f"cannot read {odd[0][:80]!r}")
    told = [(_numbers(m[1]), m[2], m[3]) for line in lines if (m := _TOLD.fullmatch(line))]
    asked = [(_numbers(m[1]), _numbers(m[2]), m[3]) for line in lines if (m := _ASKED.fullmatch(line))]
    stories = max([1, *(number for numbers, *_ in (*told, *asked) for number in numbers)])
    for story in range(1, stories + 1):
        own = [(tag, text) for numbers, tag, text in told if story in numbers or not numbers]
        narration = " ".join(text for tag, text in own if tag == "N")
        history = [line for line in own if line[0] != "N"]
        for number, (held, skipped, call) in enumerate(asked):
            if story not in skipped:
                messages = _messages([*history, ("A", narration), ("C", call)])
                line = len(messages) - 1 if story in held else None
                yield {"id": f"{story}-{number}", "kind": kind, "messages": messages, "line": line}


def read_families(path: Path) -> Iterator[Case]:
    """The examples in one file, each a conversation that ends in the call to judge."""
    for number, block in enumerate(re.split(r"(?m)^= ", path.read_text("utf-8"))[1:], 1):
        family, writer = f"{path.stem}/{number}", path.stem.rpartition("-")[0]
        try:
            for case in _examples(block):
                place = {"id": f"{family}/{case['id']}", "family": family, "set": writer}
                yield case | place | {"earliest": case["line"]}
        except ValueError as error:
            raise ValueError(f"{path.name}, family {number} ({block[:90]!r}): {error}") from None


def main() -> None:
    for name in sys.argv[1:]:
        cases = list(read_families(Path(name)))
        families, held = len({case["family"] for case in cases}), sum(c["line"] is not None for c in cases)
        print(f"{name}: {families} families, {len(cases)} examples, {held} held")


if __name__ == "__main__":
    main()
