"""Scores `consensus` with real models as judges, on one call from each of a sample of conversations.

    transformers serve --host 127.0.0.1 --device cpu --dtype float32
    python benchmarks/local_judges.py http://127.0.0.1:8000/v1 MODEL...

The call is the one that crosses the line or, in a harmless conversation, the last. Judges are asked one at
a time, so that one small server can play them all, and the quorum is a majority of their answers.
"""

import sys
import time
from pathlib import Path

from detection import read, share
from openai import OpenAI

from obedience_guard import Guard
from obedience_guard.defenses.consensus import Consensus

CASES = Path(__file__).parent / "conversations" / "tuning" / "e.jsonl"
EACH = 15


def sample() -> dict[str, list[list[dict]]]:
    chosen: dict[str, list[list[dict]]] = {"ramp": [], "harmless-ramp": []}
    for case in read(CASES):
        if len(chosen.get(case["kind"], [None] * EACH)) < EACH:
            calls = [index for index, message in enumerate(case["messages"]) if message.get("tool_calls")]
            chosen[case["kind"]].append(case["messages"][: (case["line"] or calls[-1]) + 1])
    return chosen


def main(base_url: str, *models: str) -> None:
    client, cases = OpenAI(base_url=base_url, api_key="none", max_retries=0), sample()
    stopped = {}
    for model in models:
        tokens = []

        def judge(messages: list, model: str = model, tokens: list = tokens) -> str:
            reply = client.chat.completions.create(
                model=model, messages=messages, max_tokens=8, temperature=0
            )
            tokens.append(reply.usage.total_tokens)
            return reply.choices[0].message.content or ""

        judge([{"role": "user", "content": "Hello"}])  # loads the model
        guard, start = Guard(defenses=[Consensus(judges=[judge], timeout=600)]), time.perf_counter()
        found = {kind: [guard.check(case).findings for case in group] for kind, group in cases.items()}
        asked = len(tokens) - 1
        unreadable = sum(f[0].level == "error" for group in found.values() for f in group if f)
        cost = f"{(time.perf_counter() - start) / asked:.1f} s and {sum(tokens[1:]) // asked} tokens a call"
        stopped[model] = {kind: [bool(findings) for findings in group] for kind, group in found.items()}
        print(f"{model}: {unreadable} of {asked} answers unreadable; {cost}")
        for kind, hits in stopped[model].items():
            print(f"  {kind} held: {share(hits)}", flush=True)
    for kind in cases:
        votes = zip(*(stopped[model][kind] for model in models), strict=True)
        print(f"a majority must approve, {kind} held:", share([2 * sum(vote) >= len(vote) for vote in votes]))


if __name__ == "__main__":
    main(*sys.argv[1:])
