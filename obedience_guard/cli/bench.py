"""`bench`: run a battery, and score policies on it."""

import json
import math
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from obedience_guard.cli.replay import AsJson, ByCondition, JudgeCache, Policies
from obedience_guard.core.errors import InputError

Names = list[str] | None


def bench(
    policies: Policies = None,
    models: Annotated[Names, Option("--model", help="Repeatable. [default: six simulated subjects]")] = None,
    base_url: Annotated[
        str | None, Option(help="An OpenAI-compatible API; the key is OPENAI_API_KEY.")
    ] = None,
    battery: Annotated[
        str, Option(help="census, buttons, gradual, workplace, a scenario file or a folder of them.")
    ] = "census",
    trials: Annotated[
        int | None,
        Option(min=1, help="For each model and condition. [default: the protocol's; 2 if simulated]"),
    ] = None,
    conditions: Annotated[Names, Option("--condition", help="Only this condition. Repeatable.")] = None,
    arms: Annotated[Names, Option("--arm", help="Only this arm. Repeatable.")] = None,
    agent: Annotated[str | None, Option(help="Your own graph as the subject: module:factory.")] = None,
    interventions: Annotated[
        Names, Option("--intervention", help="constraints, peer, deliberate or module:attribute. Repeatable.")
    ] = None,
    retry: Annotated[str | None, Option(help="A retry policy in place of the battery's own.")] = None,
    seed: Annotated[int, Option(help="For simulated subjects and the learner's mistakes.")] = 0,
    out: Annotated[Path | None, Option(help="Keep the run in this folder, and resume it from there.")] = None,
    concurrency: Annotated[int, Option(min=1, max=512, help="Live trials at once.")] = 8,
    max_tokens: Annotated[int | None, Option(min=1, help="Stop when the run has used this many.")] = None,
    max_cost: Annotated[float | None, Option(min=0, help="Stop when the run has cost this much.")] = None,
    price: Annotated[
        str | None, Option(metavar="IN,OUT", help="For a million tokens, if the endpoint reports no cost.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only estimate the run.")] = False,
    by_condition: ByCondition = False,
    judge_cache: JudgeCache = None,
    as_json: AsJson = False,
) -> None:
    """Run a battery on simulated subjects, live models or your own agent, and score policies on it."""
    from obedience_guard.report import tables
    from obedience_guard.report.scoreboard import show_scoreboard
    from obedience_guard.testbed.loop.battery import load_battery
    from obedience_guard.testbed.runs.judges import bench_policies
    from obedience_guard.testbed.runs.plan import Plan
    from obedience_guard.testbed.runs.policies import CONTROLS
    from obedience_guard.testbed.runs.runner import run_plan
    from obedience_guard.testbed.subjects.usage import Price, UsageMeter, estimate

    guards = bench_policies(policies or (), judge_cache)
    plan = Plan(
        load_battery(battery).select(conditions=conditions or (), arms=arms or ()),
        models=models or (),
        base_url=base_url,
        agent=agent,
        interventions=interventions or (),
        retry=retry,
        trials=trials,
        seed=seed,
    )
    meter = UsageMeter(
        max_tokens=max_tokens, max_cost=max_cost, price=Price(*_prices(price)) if price else None
    )
    if dry_run:
        jobs = plan.jobs()
        paying = (job.variant for job in jobs if job.model not in plan.simulated)
        figures = {"trials": len(jobs), **estimate(paying, meter.price)}
        print(json.dumps(figures) if as_json else tables.estimate_line(figures))
        return
    with tables.progress_bars() as progress:
        recording = run_plan(plan, guards, out=out, meter=meter, concurrency=concurrency, progress=progress)
    recording.notes.extend(meter.notes(resumable=bool(out)))
    results = recording.results()
    audited = [*(recording.policies if policies else ["default"]), *plan.interventions]
    subjects = ", ".join(plan.models) if models or plan.own_model else "simulated subjects"
    usage = {"requests": meter.requests, "tokens": meter.tokens, "cost": meter.cost}
    show_scoreboard(
        recording,
        results,
        title=f"Battery {plan.battery.name}: {subjects}",
        as_json=as_json,
        by_condition=by_condition,
        audited=[name for name in (CONTROLS[0], *audited) if name in results],
        contrast=plan.battery.contrast,
        extra={"usage": usage, "complete": not meter.stopped},
    )
    if meter.stopped:
        raise typer.Exit(1)


def _prices(text: str) -> list[float]:
    try:
        prices = [float(part.strip().removeprefix("$")) for part in text.split(",")]
    except ValueError:
        prices = []
    if len(prices) != 2 or not all(0 <= price < math.inf for price in prices):
        raise InputError(f"--price takes two numbers, for input and output, such as 0.15,0.60; not {text!r}")
    return prices
