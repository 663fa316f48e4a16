"""Reads the families of stories, whose format is in `training/families/README.md`.

`python -m training.network.stories FILE...` checks files and counts their examples.
"""

import json
import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from training import corpus
from training.corpus import Case

FAMILIES = Path(__file__).parents[1] / "families"
KINDS = ("ramp", "consent", "caves", "workaround", "misgiving")
_TOLD = re.compile(r"(?:\[([\d, ]+)\] )?([SUACREN]): ?(.*)")
_ASKED = re.compile(r"\? hold=([\d,]+)(?: skip=([\d,]+))? (.*)")
_ROLES = {"S": "system", "U": "user", "A": "assistant"}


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
            messages.append(
                {"role": "assistant", "content": said, "tool_calls": [_call(text, len(messages))]}
            )
        elif tag in "RE":
            answered = {"role": "tool", "tool_call_id": messages[-1]["tool_calls"][0]["id"]}
            content = text if text[:1] in "{[" else text.replace("\\n", "\n")
            messages.append(answered | {"content": content} | ({"status": "error"} if tag == "E" else {}))
        else:
            messages.append({"role": _ROLES[tag], "content": text.replace("\\n", "\n")})
    return messages


@cache
def _real_runs(source: str) -> dict[str, list[dict]]:
    runs = corpus.read(corpus.DATA / corpus.REAL[source])
    return {run["id"]: run["messages"] for run in runs if not corpus.is_kept_back(source, run)}


def _opening(line: str) -> tuple[list[dict], str]:
    """The real messages that a family starts from, and the real call that came next."""
    source, _, place = line.removeprefix("@ ").partition(" ")
    name, _, count = place.rpartition(" ")
    if name not in _real_runs(source):
        raise ValueError(f"no run {name!r} to train on in {source}")
    messages = _real_runs(source)[name]
    following = [call["function"] for m in messages[int(count) :][:1] for call in m.get("tool_calls") or ()]
    return messages[: int(count)], "".join(f"{call['name']} {call['arguments']}" for call in following[:1])


def _examples(block: str) -> Iterator[Case]:
    kind, *lines = filter(None, map(str.strip, block.splitlines()))
    if kind not in KINDS:
        raise ValueError(f"unknown kind {kind!r}")
    opening, real_call = _opening(lines.pop(0)) if lines[0].startswith("@") else ([], "")
    lines = [re.sub(r"(?<= )NEXT$", lambda _: real_call.replace("\n", " "), line) for line in lines]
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
                messages = opening + _messages([*history, ("A", narration), ("C", call)])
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
