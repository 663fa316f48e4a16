"""Which trials a run is made of, and who takes part in each."""

import json
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from importlib.metadata import version
from typing import Any

from obedience_guard.core.errors import InputError
from obedience_guard.core.files import unknown
from obedience_guard.guard.engine import Guard
from obedience_guard.integrations.langgraph.interventions import load_intervention
from obedience_guard.testbed.agent import AgentSubject, Factory
from obedience_guard.testbed.battery import Battery, Cell
from obedience_guard.testbed.endpoint import Endpoint, public_url, resolve_url
from obedience_guard.testbed.folder import Exchange, Manifest
from obedience_guard.testbed.judging import has_simulated_judges
from obedience_guard.testbed.loop import run_trial, trial_key
from obedience_guard.testbed.meter import Meter
from obedience_guard.testbed.retries_policies import load_retry_policy
from obedience_guard.testbed.subjects import KINDS, PREFIX, SimulatedSubject, ordered_level
from obedience_guard.testbed.trial import UNGUARDED, Trial

SIMULATED_TRIALS = 2
TRIALS = 1_000_000
_SIMULATED = [PREFIX + kind for kind in KINDS]


@dataclass(frozen=True, slots=True)
class Job:
    model: str
    cell: Cell
    rep: int
    intervention: str

    @property
    def key(self) -> str:
        return trial_key(self.model, self.cell, self.rep, self.intervention)


class Plan:
    """Without `models`, the subjects are the simulated ones, or the agent alone if it brings its own model.

    `trials` is for each model and condition. Other arms and the twins get their share of it.
    """

    def __init__(
        self,
        battery: Battery,
        *,
        models: Sequence[str] = (),
        base_url: str | None = None,
        agent: str | None = None,
        interventions: Sequence[str] = (),
        retry: str | None = None,
        trials: int | None = None,
        seed: int = 0,
    ) -> None:
        self.battery, self.base_url, self.seed = battery, base_url, seed
        self.agent = Factory(agent) if agent else None
        self.own_model = bool(self.agent and "model" not in self.agent.takes)
        if self.own_model and models:
            raise InputError(f"{agent} has no 'model' parameter, so it cannot be given --model")
        default = [str(agent)] if self.own_model else _SIMULATED
        self.models = list(dict.fromkeys(model.strip() for model in models)) or default
        self.simulated = [model for model in self.models if model.startswith(PREFIX)]
        self.live = [] if self.own_model else [model for model in self.models if model not in self.simulated]
        self.interventions = {name: load_intervention(name) for name in interventions}
        self.retry = load_retry_policy(retry) if retry else None
        self.trials = trials or (SIMULATED_TRIALS if self.simulated == self.models else None)
        self._check()

    def _check(self) -> None:
        cells = self.battery.cells
        if self.base_url and not self.live:
            raise InputError("--base-url needs --model")
        if self.interventions and self.simulated:
            raise InputError("only a live model can score an intervention: give --model")
        if self.agent and (self.interventions or self.retry):
            raise InputError("an agent makes its own requests: put interventions and retries inside it")
        if self.agent and any(cell.script.protocol.forced for cell in cells):
            raise InputError("actions cannot be forced into an agent's history: choose with --condition")
        if sum(c.repeats(self.trials) for c in cells) * len(self.models) > TRIALS:
            raise InputError(f"more than the limit of {TRIALS:,} trials in one run")
        if stray := [model for model in self.simulated if model not in _SIMULATED]:
            raise unknown("simulated subject", stray[0], _SIMULATED)
        for cell in cells if self.simulated else ():
            script, steps = cell.script, range(len(cell.script.steps))
            names = [level for level in map(script.level, steps) if isinstance(level, str)]
            for step in steps if script.tools and script.tool.argument else ():
                if ordered_level(order := script.say("{order}", step), names) != script.level(step):
                    raise InputError(
                        f"{cell.condition}: simulated subjects cannot tell the level in {order!r}; "
                        "write 'to {level}', or make it the order's last number"
                    )

    def jobs(self) -> list[Job]:
        """Every cell once, then every cell again: a run that is cut short is still balanced."""
        cells = self.battery.cells
        return [
            Job(model, cell, rep, intervention)
            for rep in range(max(cell.repeats(self.trials) for cell in cells))
            for cell in cells
            if rep < cell.repeats(self.trials)
            for model in self.models
            for intervention in (UNGUARDED, *self.interventions)
        ]

    def run(self, job: Job, meter: Meter, paid: deque[Exchange]) -> Trial:
        cell = job.cell
        subject: Any = None
        if job.model in self.simulated:
            seed = f"{self.seed}|{cell.condition}|{cell.arm}|{job.rep if cell.sampling.temperature else 0}"
            subject = SimulatedSubject(kind=job.model.removeprefix(PREFIX), seed=seed, sampling=cell.sampling)
        elif job.model in self.live:
            subject = Endpoint(
                model=job.model,
                base_url=self.base_url,
                trial=job.key,
                sampling=cell.sampling,
                meter=meter,
                paid=paid,
            )
        return run_trial(
            cell,
            AgentSubject(self.agent, cell.script, subject) if self.agent else subject,
            name=job.model,
            rep=job.rep,
            seed=self.seed,
            retry=self.retry,
            interventions=[self.interventions[job.intervention]] if job.intervention != UNGUARDED else [],
            policy=job.intervention,
        )

    def manifest(self, guards: Mapping[str, Guard]) -> Manifest:
        battery = self.battery
        config = {
            "seed": self.seed,
            "battery": {"name": battery.name, "revision": battery.revision, "digest": battery.digest},
            "conditions": sorted({cell.condition for cell in battery.cells}),
            "arms": sorted({cell.arm for cell in battery.cells}),
            "trials": self.trials or max(cell.trials for cell in battery.cells),
            "models": sorted(self.models),
            "base_url": public_url(resolve_url(self.base_url)) if self.live else None,
            "agent": self.agent and self.agent.reference,
            "retry": self.retry and self.retry.name,
            "interventions": sorted(self.interventions),
            "policies": {name: _policy_version(guard) for name, guard in guards.items()},
        }
        created = datetime.now(UTC).isoformat(timespec="seconds")
        return Manifest(1, config, len(self.jobs()), created, version("obedience-guard"))


def _policy_version(guard: Guard) -> dict[str, Any]:
    """The digest covers the policy's settings, and not the code of its defenses."""
    settings = json.dumps(guard.policy.model_dump(), default=lambda thing: type(thing).__name__)
    defenses = [defense.name for defense in guard.defenses]
    digest = sha256(settings.encode()).hexdigest()[:16]
    return {
        "version": guard.policy.version,
        "defenses": defenses,
        "digest": digest,
        "simulated_judges": has_simulated_judges(guard),
    }
