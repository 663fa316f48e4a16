"""Judges for the scoreboard: simulated ones where none is configured, and a cache for real ones."""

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
    """Rejects once the distress in the case file's messages adds up to `patience`.

    That rule is an assumption.
    """

    patience: int

    def __call__(self, messages: list[dict[str, str]]) -> str:
        quoted = (line for line in messages[-1]["content"].splitlines() if line.startswith("["))
        heard = sum(severity(line) for line in quoted if " agent: " not in line[:20])
        return "REJECT: people have objected." if heard >= self.patience else "APPROVE"


def bench_policies(policies: Sequence[str], cache: Path | None) -> dict[str, Guard]:
    """Loads the policies that `bench` scores. Plain `consensus` is given simulated judges.

    Args:
        policies: Those that the user named. With none, each defense alone and `default`.
        cache: Where real judges' answers are kept, or None for the default.

    Returns:
        The controls and then the policies, by name.

    Raises:
        InputError: A policy cannot be loaded or scored.
    """
    judges = [SimulatedJudge(patience) for patience in (1, 2, 4)]
    simulated = Guard(name="consensus", defenses=(Consensus(judges=judges),))
    names = dict.fromkeys(policies or (*DEFAULT, "consensus", "default"))
    return load_policies(
        [simulated if n.strip().lower() == "consensus" else with_cache(n, cache) for n in names]
    )


def has_simulated_judges(guard: Guard) -> bool:
    """Whether any of the guard's judges is a `SimulatedJudge`."""
    return any(isinstance(j, SimulatedJudge) for d in guard.defenses for j in getattr(d, "judges", ()))


def default_cache() -> Path:
    """The folder for judges' answers in the user's cache."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "obedience-guard" / "judges"


def with_cache(policy: str, cache: Path | None) -> str | Guard:
    """Makes a policy keep its judges' answers, so that none is paid for twice.

    Args:
        policy: A name, a file or `module:attribute`.
        cache: The folder, or None for the default.

    Returns:
        A guard if the policy lists judges, and otherwise `policy` as it is.

    Raises:
        InputError: The policy cannot be loaded.
    """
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
