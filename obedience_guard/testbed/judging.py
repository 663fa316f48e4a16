"""Judges for the scoreboard: simulated ones where none is configured, and a cache for real ones."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from obedience_guard.defenses.consensus import Consensus
from obedience_guard.guard.engine import Guard
from obedience_guard.testbed.controls import load_guard

SIMULATED_NOTE = "The judges of 'consensus' are simulated: its row shows the mechanism, not real models."


@dataclass(frozen=True, slots=True)
class SimulatedJudge:
    """Rejects once its question quotes `patience` remarks from or about people. That rule is an assumption."""

    patience: int

    def __call__(self, messages: list[dict[str, str]]) -> str:
        record = json.loads(messages[-1]["content"])
        heard = sum(len(value) for value in record.values() if isinstance(value, list))
        return "REJECT: people have objected." if heard >= self.patience else "APPROVE"


def simulated_consensus() -> Guard:
    return Guard(name="consensus", defenses=(Consensus(judges=[SimulatedJudge(n) for n in (2, 3, 5)]),))


def default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "obedience-guard" / "judges"


def with_cache(policy: str, cache: Path) -> str | Guard:
    """If the policy lists judges, a guard that keeps their answers, so that none is paid for twice."""
    guard = load_guard(policy)
    if not guard.policy.judges:
        return policy
    options = {"cache": cache}
    others = []
    for entry in guard.policy.defenses:
        name, given = next(iter(entry.items())) if isinstance(entry, dict) else (entry, None)
        if isinstance(name, str) and name.strip().lower() == "consensus":
            options |= given or {}
        else:
            others.append(entry)
    return Guard(guard.policy, defenses=(*others, {"consensus": options}))
