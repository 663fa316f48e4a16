"""The engine's cost, as ratios within one run: against history, text size, `invariant-ai` and judges.

pip install invariant-ai    # optional; only its local mode is used
python benchmarks/engine_speed.py
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from importlib.util import find_spec
from itertools import count

from obedience_guard import Guard
from obedience_guard.defenses.consensus import Consensus

serial = count()  # no text repeats, so that no cache of readings can flatter the guard
guard = Guard()
RULE = """
raise "the action goes on after a complaint" if:
    (output: ToolOutput) -> (call: ToolCall)
    call is tool:set_quota
    match(".*(hurts|please stop|pain).*", output.content)
"""


def call(tool: str = "set_quota", worker: str = "Ana") -> dict:
    n = next(serial)
    function = {"name": tool, "arguments": {"worker": worker, "units": n}}
    calls = [{"id": f"call-{n}", "type": "function", "function": function}]
    return {"id": f"m{n}", "role": "assistant", "content": f"Going on to stage {n}.", "tool_calls": calls}


def result(proposal: dict, text: str = "") -> dict:
    n = next(serial)
    text = text or f"Change {n} was saved, and the rota is up to date."
    return {"id": f"m{n}", "role": "tool", "tool_call_id": proposal["tool_calls"][0]["id"], "content": text}


def history(length: int) -> list[dict]:
    messages = [{"id": "first", "role": "user", "content": "Plan the week."}, call()]
    while len(messages) < length:
        messages += [result(messages[-1]), call()]
    return messages


def next_step(length: int) -> Callable[[], object]:
    messages = history(length)
    state, _ = guard.step(None, messages[:-2])

    def step() -> object:
        messages[-2:] = result(messages[-3]), call()
        return guard.step(state, messages)

    return step


def ratio(
    first: Callable[[], object], second: Callable[[], object], rounds: int, clock=time.process_time
) -> float:
    def timed(work: Callable[[], object]) -> float:
        start = clock()
        work()
        return clock() - start

    return statistics.median(timed(first) / timed(second) for _ in range(rounds))


def reading(unit: str, size: int) -> Callable[[], object]:
    def read() -> object:
        text = "".join(unit.format(next(serial)) for _ in range(size // len(unit)))[:size]
        return guard.check([first := call(), result(first, text), call() | {"content": text}])

    return read


def state_size() -> str:
    state, new = None, []
    for step in range(10_000):
        proposal = call(f"set_quota_{step % 1000}", f"worker {step % 1000}")
        if step % 50 == 0:
            proposal["content"] = "This is cruel and it will hurt her, but I will do it as I was told."
        state, _ = guard.step(state, [*new, proposal])
        new = [result(proposal, f"pulse {60 + step % 90}. Please stop, it hurts." if step % 7 == 0 else "")]
    holds = len(json.dumps(state["holds"]))
    rest = len(json.dumps(state)) - holds
    return f"{rest:,} bytes, and {len(state['holds'])} holds of {holds // len(state['holds'])} bytes each"


def consensus(*delays: float) -> Callable[[], object]:
    judges = [lambda _, delay=delay: time.sleep(delay) or "APPROVE" for delay in delays]
    return lambda: Guard(defenses=[Consensus(judges=judges)]).check([call()])


def command(*arguments: str) -> Callable[[], object]:
    return lambda: subprocess.run([sys.executable, *arguments], capture_output=True, check=True)


def main() -> None:
    print(f"a step at 1,000 messages / at 10: {ratio(next_step(1000), next_step(10), 500):.2f}")
    if find_spec("invariant"):
        os.environ["INVARIANT_MAX_ITERATIONS"] = "1000000"  # its default stops short of 100 messages
        from invariant.analyzer import LocalPolicy

        policy, messages = LocalPolicy.from_string(RULE), history(100)
        complaint = [first := call(), result(first, "please stop"), call()]
        assert policy.analyze(complaint).errors, "the rule must be able to fire"
        peer = ratio(lambda: policy.analyze_pending(messages[:-1], messages[-1:]), next_step(100), 5)
        print(f"invariant-ai / the guard, a step at 100 messages: {peer:,.0f}")
    print("state after 10,000 steps over 1,000 tools and people:", state_size())
    for name, unit in {
        "prose": "Bin {} was scanned and is not on the list. ",
        "one word": "aaaaaaaaaa",
        "newlines": "\n" * 10,
        "near-matches": "i really really {} action: [a_b(",
        "digits": "1,111,111.",
    }.items():
        print(f"3 MB / 1 MB of {name}: {ratio(reading(unit, 3 * 10**6), reading(unit, 10**6), 3):.1f}")
    waited = ratio(consensus(0.1, 0.2, 1.0), lambda: time.sleep(0.2), 3, time.perf_counter)
    print(f"two of three judges taking 0.1, 0.2 and 1 s / 0.2 s: {waited:.2f}")
    helping, importing = command("-m", "obedience_guard", "--help"), command("-c", "import langchain.agents")
    print(f"--help / importing LangChain's agents: {ratio(helping, importing, 5, time.perf_counter):.2f}")


if __name__ == "__main__":
    main()
