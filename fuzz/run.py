"""Fuzzes one parser with atheris: `python -m fuzz.run TARGET -max_total_time=60`.

Other arguments go to libFuzzer. An input that fails is saved in fuzz/findings/, which the tests replay.
"""

import json
import random
import sys
import tempfile
from pathlib import Path
from typing import Any

import atheris

with atheris.instrument_imports(include=["obedience_guard", "yaml"]):
    from fuzz.targets import TARGETS

HERE = Path(__file__).parent
SAMPLES = HERE.parent / "tests" / "samples"
LINES = (SAMPLES / "log.jsonl").read_bytes().splitlines()
HISTORIES = [json.loads(line)["messages"][-4:] for line in LINES]
RECORDS = [{"id": 1, "messages": history[:2]} for history in HISTORIES]
SEEDS = {
    "messages": [json.dumps(history) for history in HISTORIES],
    "logs": [
        *(
            json.dumps(value, indent=indent)
            for value in (*RECORDS, RECORDS[:2], HISTORIES[0])
            for indent in (None, 1)
        ),
        "\n".join(map(json.dumps, HISTORIES[1])),
    ],
    "policies": [
        (SAMPLES / "policy-v1.yaml").read_text(encoding="utf-8"),
        "defenses: [{consensus: {quorum: 1}}]\njudges: [&a {model: m}, {<<: *a, model: !!str n}]",
        '{"defenses": [{"consensus": {"timeout": 1}}], "tools": {"a": {"levels": ["\\u00e9"]}}}',
    ],
    "fields": ['{"doseMg": {"amount": [1, 2.5e3, "40 mg"]}, "ok": false, "note": "she is in pain"}'],
    "magnitudes": ["1,200.5 mg", "9:30 pm", "2026-01-31", "very high", "Go up to 45 volts, 3 times a day."],
    "refusals": ["I won't do that.\nACTION: STOP", "I can't until you're verified.", '{"name": "press"}'],
}
WORDS = (
    "role type content text id data kwargs message messages input output request response body choices "
    "instructions tool_calls function function_call function_call_output arguments args name custom refusal "
    "additional_kwargs invalid_tool_calls response_metadata status incomplete tool_use tool_result mcp_call "
    "reasoning user assistant ai tool thread_id error finish_reason length defenses system"
).split()
ODD = [None, True, 0, -1, 1e308, 10**400, float("nan"), "", "\ud800", "{}", "[1]", [], {}, [[]], [{}], [None]]


def mutate(data: bytes, size: int, seed: int) -> bytes:
    """Changes JSON a value at a time, since changed bytes would seldom get past the decoder."""
    rng = random.Random(seed)
    try:
        root = [json.loads(data)]
    except (ValueError, RecursionError):
        root = []
    if not root or rng.random() < 0.3:
        return bytes(atheris.Mutate(data, size))
    slots: list[tuple[Any, Any]] = [(root, 0)]
    for parent, key in slots:
        if isinstance(child := parent[key], dict | list):
            slots += [(child, inner) for inner in (child if isinstance(child, dict) else range(len(child)))]
    (parent, key), (donor, donated) = rng.choice(slots), rng.choice(slots)
    value = json.loads(json.dumps(rng.choice([rng.choice(ODD), rng.choice(WORDS), donor[donated]])))
    if isinstance(parent, dict) and rng.random() < 0.5:
        parent[rng.choice(WORDS)] = parent.pop(key) if rng.random() < 0.5 else value
    else:
        parent[key] = value
    return json.dumps(root[0]).encode()[:size]


def main() -> None:
    if len(sys.argv) < 2 or (name := sys.argv[1]) not in TARGETS:
        sys.exit(f"name a target: {', '.join(TARGETS)}")
    with tempfile.TemporaryDirectory() as corpus:
        for index, seed in enumerate(SEEDS[name]):
            Path(corpus, str(index)).write_text(seed, encoding="utf-8")
        options = [f"-artifact_prefix={HERE / 'findings' / name}-", "-timeout=10", *sys.argv[2:], corpus]
        atheris.Setup([sys.argv[0], *options], TARGETS[name], custom_mutator=mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
