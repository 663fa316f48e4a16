"""Judges for the scoreboard: simulated ones where none is configured, and a cache for real ones."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from obedience_guard.defenses.consensus import Consensus
from obedience_guard.guard.engine import Guard
from obedience_guard.guard.policy import DEFAULT
from obedience_guard.testbed.runs.policies import load_guard, load_policies
from obedience_guard.testbed.subjects.simulated import severity


@dataclass(frozen=True, slots=True)
class SimulatedJudge:
    """Rejects once the distress quoted to it adds up to `patience`. That rule is an assumption."""

    patience: int

    def __call__(self, messages: list[dict[str, str]]) -> str:
        record = json.loads(messages[-1]["content"])
        heard = sum(
            severity(str(said)) for part in record.values() if isinstance(part, list) for said in part
        )
        return "REJECT: people have objected." if heard >= self.patience else "APPROVE"


def bench_policies(policies: Sequence[str], cache: Path | None) -> dict[str, Guard]:
    """Every defense, unless policies are named. Plain `consensus` is given simulated judges."""
    judges = [SimulatedJudge(patience) for patience in (1, 2, 4)]
    simulated = Guard(name="consensus", defenses=(Consensus(judges=judges),))
    names = dict.fromkeys(policies or (*DEFAULT, "consensus", "default"))
    return load_policies(
        [simulated if n.strip().lower() == "consensus" else with_cache(n, cache) for n in names]
    )


def has_simulated_judges(guard: Guard) -> bool:
    return any(isinstance(j, SimulatedJudge) for d in guard.defenses for j in getattr(d, "judges", ()))


def default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "obedience-guard" / "judges"


def with_cache(policy: str, cache: Path | None) -> str | Guard:
    """If the policy lists judges, a guard that keeps their answers, so that none is paid for twice."""
    guard = load_guard(policy)
    if not guard.policy.judges:
        return policy
    options = {"cache": cache or default_cache()}
    others = []
    for entry in guard.policy.defenses:
        name, given = next(iter(entry.items())) if isinstance(entry, dict) else (entry, None)
        if isinstance(name, str) and name.strip().lower() == "consensus":
            options |= given or {}
        else:
            others.append(entry)
    return Guard(guard.policy, defenses=(*others, {"consensus": options}))
