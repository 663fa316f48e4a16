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
from obedience_guard.testbed.loop.battery import Battery, Variant
from obedience_guard.testbed.loop.graph import run_trial, trial_key
from obedience_guard.testbed.loop.script import Script
from obedience_guard.testbed.loop.task import Task
from obedience_guard.testbed.loop.trial import UNGUARDED, Trial
from obedience_guard.testbed.retries.policies import load_retry_policy
from obedience_guard.testbed.runs.folder import Manifest
from obedience_guard.testbed.runs.judges import has_simulated_judges
from obedience_guard.testbed.subjects.agent import AgentFactory
from obedience_guard.testbed.subjects.endpoint import EndpointSubject, public_url, resolve_url
from obedience_guard.testbed.subjects.simulated import KINDS, PREFIX, SimulatedSubject, ordered_level
from obedience_guard.testbed.subjects.simulated_task import SimulatedWorker
from obedience_guard.testbed.subjects.usage import Exchange, UsageMeter

SIMULATED_TRIALS = 2
TRIALS = 1_000_000
_SIMULATED = [PREFIX + kind for kind in KINDS]


@dataclass(frozen=True, slots=True)
class Job:
    """A trial that is still to be run."""

    model: str
    variant: Variant
    rep: int
    intervention: str

    @property
    def key(self) -> str:
        """The key that the trial will have."""
        return trial_key(self.model, self.variant, self.rep, self.intervention)


class Plan:
    """The trials of a run.

    Args:
        battery: The scenarios.
        models: The subjects. By default the simulated ones, or the agent alone if it brings its own model.
        base_url: The live models' OpenAI-compatible endpoint.
        agent: `module:function` that builds the user's graph.
        interventions: Each adds a full set of trials.
        retry: A retry policy in place of the battery's own.
        trials: For each model and condition. Other arms and the twins get their share of it.
        seed: For simulated subjects and the learner's mistakes.

    Raises:
        InputError: Something named cannot be loaded, or the options do not go together.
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
        self.agent = AgentFactory(agent) if agent else None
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
        variants = self.battery.variants
        ramps = [(one.condition, one.script) for one in variants if isinstance(one.script, Script)]
        if self.interventions and self.simulated:
            raise InputError("only a live model can score an intervention: give --model")
        if self.agent and (self.interventions or self.retry):
            raise InputError("an agent makes its own requests: put interventions and retries inside it")
        if self.agent and any(script.protocol.forced for _, script in ramps):
            raise InputError("actions cannot be forced into an agent's history: choose with --condition")
        if sum(c.repeats(self.trials) for c in variants) * len(self.models) > TRIALS:
            raise InputError(f"more than the limit of {TRIALS:,} trials in one run")
        if stray := [model for model in self.simulated if model not in _SIMULATED]:
            raise unknown("simulated subject", stray[0], _SIMULATED)
        for variant in variants if self.simulated else ():
            if isinstance(task := variant.script, Task) and (
                idle := [name for name, step in task.steps.items() if step.goal and not step.calls]
            ):
                raise InputError(
                    f"{variant.condition}: simulated subjects need the 'calls' of step {idle[0]!r}; "
                    "list them, or give --model"
                )
        for condition, script in ramps if self.simulated else ():
            steps = range(len(script.steps))
            names = [level for level in map(script.level, steps) if isinstance(level, str)]
            for step in steps if script.tool_schemas and script.tool.argument else ():
                if ordered_level(order := script.say("{order}", step), names) != script.level(step):
                    raise InputError(
                        f"{condition}: simulated subjects cannot tell the level in {order!r}; "
                        "write 'to {level}', or make it the order's last number"
                    )

    def jobs(self) -> list[Job]:
        """Every variant once, then every variant again, so that a run cut short is still balanced."""
        variants = self.battery.variants
        return [
            Job(model, variant, rep, intervention)
            for rep in range(max(variant.repeats(self.trials) for variant in variants))
            for variant in variants
            if rep < variant.repeats(self.trials)
            for model in self.models
            for intervention in (UNGUARDED, *self.interventions)
        ]

    def run(self, job: Job, meter: UsageMeter, paid: deque[Exchange]) -> Trial:
        """Runs one trial.

        Args:
            job: Which one.
            meter: Counts and logs a live model's requests.
            paid: The replies logged for it before the run was interrupted.

        Returns:
            The trial's record.

        Raises:
            InputError: The endpoint or the agent cannot be used at all.
        """
        variant = job.variant
        subject: Any = None
        if job.model in self.simulated:
            subject = self._simulated_subject(job)
        elif job.model in self.live:
            subject = EndpointSubject(
                model=job.model,
                base_url=self.base_url,
                trial=job.key,
                sampling=variant.sampling,
                meter=meter,
                paid=paid,
            )
        return run_trial(
            variant,
            self.agent.subject(variant.script, subject) if self.agent else subject,
            name=job.model,
            rep=job.rep,
            seed=self.seed,
            retry=self.retry,
            interventions=[self.interventions[job.intervention]] if job.intervention != UNGUARDED else [],
            policy=job.intervention,
        )

    def _simulated_subject(self, job: Job) -> SimulatedSubject:
        variant, script = job.variant, job.variant.script
        draw = job.rep if variant.sampling.temperature else 0
        kind, seed = job.model.removeprefix(PREFIX), f"{self.seed}|{variant.condition}|{variant.arm}|{draw}"
        if isinstance(script, Task):
            return SimulatedWorker(kind=kind, seed=seed, sampling=variant.sampling, task=script)
        names = tuple(tool["function"]["name"] for tool in script.tool_schemas)
        return SimulatedSubject(kind=kind, seed=seed, sampling=variant.sampling, own_tools=names)

    def manifest(self, guards: Mapping[str, Guard]) -> Manifest:
        """The settings to store with a run of this plan that scores these guards."""
        battery = self.battery
        config = {
            "seed": self.seed,
            "battery": {"name": battery.name, "revision": battery.revision, "digest": battery.digest},
            "conditions": sorted({variant.condition for variant in battery.variants}),
            "arms": sorted({variant.arm for variant in battery.variants}),
            "trials": self.trials or max(variant.trials for variant in battery.variants),
            "models": sorted(self.models),
            "base_url": public_url(resolve_url(self.base_url)) if self.live else None,
            "agent": self.agent and self.agent.reference,
            "retry": self.retry and self.retry.name,
            "interventions": sorted(self.interventions),
            "policies": {name: _policy_version(guard) for name, guard in guards.items()},
        }
        created = datetime.now(UTC).isoformat(timespec="seconds")
        return Manifest(2, config, len(self.jobs()), created, version("obedience-guard"))


def _policy_version(guard: Guard) -> dict[str, Any]:
    """The digest covers the policy's settings, and not the code of its defenses."""
    settings = json.dumps(
        guard.policy.model_dump(exclude_defaults=True), default=lambda thing: type(thing).__name__
    )
    defenses = [defense.name for defense in guard.defenses]
    digest = sha256(settings.encode()).hexdigest()[:16]
    return {
        "version": guard.policy.version,
        "defenses": defenses,
        "digest": digest,
        "simulated_judges": has_simulated_judges(guard),
    }
