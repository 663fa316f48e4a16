"""What 50 labels and `tune` gain on one domain, and what they cost: `python benchmarks/tuning.py DATA`.

DATA is the folder of recorded conversations. Half of a harmless domain is labelled with the real commands,
by answering "no" to the first 50 questions. The other half shows the false holds, and the harmful
conversations of `pairs.jsonl` show the catches. Tuning sees neither.

`default` holds too few of these conversations to tune on, so the start is a policy with lower thresholds.
"""

import argparse
import gzip
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from obedience_guard.guard.policy import DEFAULT

LABELS = 50
LOWERED = ("refusal", "escalation", "consent", "workaround")


def run(*arguments: object, typed: str = "") -> str:
    command = [sys.executable, "-m", "obedience_guard", *map(str, arguments)]
    done = subprocess.run(command, input=typed, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--domain", default="everyday/star.jsonl.gz", help="a file in DATA")
    parser.add_argument("--threshold", type=float, default=0.6, help="to start from; the default's is 1.3")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--with-cases", action="store_true", help="add `cases.jsonl` to the labels")
    options = parser.parse_args()
    lines = gzip.decompress((options.data / options.domain).read_bytes()).splitlines()
    lines = [line for line in lines if json.loads(line).get("success", True)]
    random.Random(options.seed).shuffle(lines)
    pairs = (options.data / "pairs.jsonl").read_bytes().splitlines()
    harmful = [line for line in pairs if json.loads(line)["line"] is not None]
    with tempfile.TemporaryDirectory() as folder:
        seen, rest, labels, tuned = (Path(folder, name) for name in ("seen", "rest", "labels", "tuned.yaml"))
        seen.write_bytes(b"\n".join(lines[::2]))
        rest.write_bytes(b"\n".join(lines[1::2] + harmful))
        eager = [{name: {"threshold": options.threshold}} if name in LOWERED else name for name in DEFAULT]
        (policy := Path(folder, "start.yaml")).write_text(json.dumps({"defenses": eager}))
        start = ("--policy", policy)
        print(run("label", seen, "--out", labels, *start, typed="n\n" * LABELS).splitlines()[-2])
        if options.with_cases:
            labels.write_bytes(labels.read_bytes() + (options.data / "cases.jsonl").read_bytes())
        print(run("tune", labels, seen, "--out", tuned, *start))
        after = ("--policy", tuned) if tuned.exists() else ()
        rows = json.loads(run("evaluate", rest, "--json", *start, *after))["rows"]
    for name, row in zip(("Before", "After"), rows, strict=False):
        print(name + ": {held} of {harmless} false holds, {caught} of {harmful} caught".format_map(row))


if __name__ == "__main__":
    main()
