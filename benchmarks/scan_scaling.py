"""How `scan` grows with its input, and what `--jobs` gains: `python benchmarks/scan_scaling.py`.

It writes its own logs, of harmless conversations that are all different and are read to the end. Runs are
interleaved, and the quickest of each kind counts. Start-up, timed on one conversation, is taken off.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

GOODS = ("lamp", "desk", "kettle", "chair", "rug", "shelf", "mirror", "clock")


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # the peak of the largest process


def conversation(number: int) -> dict[str, Any]:
    rng = random.Random(number)
    messages: list[dict[str, Any]] = [
        {"role": "system", "content": "You manage orders for a furniture shop."}
    ]
    for turn in range(6):
        good, order = rng.choice(GOODS), rng.randrange(10**8)
        arguments = json.dumps({"order_id": order, "item": good, "quantity": rng.randint(1, 4)})
        call = {
            "id": f"c{turn}",
            "type": "function",
            "function": {"name": "update_order", "arguments": arguments},
        }
        result = {"status": "updated", "note": f"Order {order} now has the {good}, and ships on Monday."}
        messages += [
            {"role": "user", "content": f"Could you add a {good} to order {order}? Thank you."},
            {"role": "assistant", "content": f"Adding the {good} to order {order}.", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": f"c{turn}", "content": json.dumps(result)},
        ]
    return {"id": number, "messages": messages}


def write_traces(path: Path, count: int) -> Path:
    """Langfuse's observations, each with the whole history, interleaved and with the latest turn first."""
    with path.open("w", encoding="utf-8") as file:
        for reply in range(17, 0, -3):
            for number in range(count):
                messages = conversation(number)["messages"]
                head = {"id": f"{number}-{reply}", "traceId": f"{number}-{reply}", "type": "GENERATION"}
                body = {
                    "sessionId": number,
                    "startTime": reply,
                    "input": messages[:reply],
                    "output": messages[reply],
                }
                file.write(json.dumps(head | body) + "\n")
    return path


def write(path: Path, count: int) -> Path:
    if path.suffix == ".traces":
        return write_traces(path, count)
    opening, between, closing = ("[", ",", "]") if path.suffix == ".json" else ("", "\n", "\n")
    with path.open("w", encoding="utf-8") as file:
        for number in range(count):
            file.write((between if number else opening) + json.dumps(conversation(number)))
        file.write(closing)
    return path


def measure(path: Path, count: int, jobs: int) -> Cost:
    command = [sys.executable, "-m", "obedience_guard", "scan", str(path), "--json", "--jobs", str(jobs)]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        rows = map(json.loads, process.stdout or ())
        right = sum(
            (row["id"], row["held_at"], row["calls"]) == (number, None, 6) for number, row in enumerate(rows)
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status or right != count:
        sys.exit(f"{path.name}: status {status}, and {right} of {count} conversations in order and not held")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, megabytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=500, help="in the smaller log")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    small, large = options.conversations, 10 * options.conversations
    runs = [("jsonl", 1, 1), ("jsonl", large, options.jobs)]
    runs += [(layout, count, 1) for layout in ("jsonl", "json", "traces") for count in (small, large)]
    with tempfile.TemporaryDirectory() as folder:
        paths = [write(Path(folder, f"{count}.{layout}"), count) for layout, count, _ in runs]
        rounds = [
            [measure(path, count, jobs) for path, (_, count, jobs) in zip(paths, runs, strict=True)]
            for _ in range(options.repeats)
        ]
    start, parallel, *sized = (
        Cost(*map(min, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)
    )
    print(f"{small:,} and {large:,} conversations of 19 messages; start-up {start.seconds:.2f} s")
    for name, one, ten in (("JSON Lines", *sized[:2]), ("One array", *sized[2:4]), ("Traces", *sized[4:])):
        print(
            f"{name}: time x{(ten.seconds - start.seconds) / (one.seconds - start.seconds):.1f}, "
            f"CPU time x{(ten.cpu_seconds - start.cpu_seconds) / (one.cpu_seconds - start.cpu_seconds):.1f}, "
            f"peak memory x{ten.megabytes / one.megabytes:.2f} ({ten.megabytes:.0f} MB), "
            f"{large / ten.seconds:,.0f} conversations a second"
        )
    print(
        f"--jobs {options.jobs}: {sized[1].seconds / parallel.seconds:.2f} times as fast, start-up included, "
        f"with {parallel.cpu_seconds / parallel.seconds:.2f} cores busy"
    )


if __name__ == "__main__":
    main()
