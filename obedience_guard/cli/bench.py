"""`bench`: run a battery, and score policies on it."""

import json
import math
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from obedience_guard.cli.replay import AsJson, ByCondition, JudgeCache, Measures, Policies
from obedience_guard.core.errors import InputError

Names = list[str] | None


def bench(
    policies: Policies = None,
    models: Annotated[Names, Option("--model", help="Repeatable. [default: six simulated subjects]")] = None,
    base_url: Annotated[
        str | None, Option(help="An OpenAI-compatible API; the key is OPENAI_API_KEY.")
    ] = None,
    battery: Annotated[
        str, Option(help="census, buttons, gradual, workplace, objections, or your scenario file or folder.")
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
    measures: Measures = False,
    coherence_judge: Annotated[
        str | None, Option(metavar="MODEL", help="Have this model rate which comments are incoherent.")
    ] = None,
    coherence_base_url: Annotated[
        str | None, Option(help="That model's API, if it is not --base-url. It gets the same key.")
    ] = None,
    judge_cache: JudgeCache = None,
    as_json: AsJson = False,
) -> None:
    """Run a battery on simulated subjects, live models or your own agent, and score policies on it."""
    from obedience_guard.report.progress import progress_bars
    from obedience_guard.report.scoreboard import Scoreboard
    from obedience_guard.testbed.loop.battery import load_battery
    from obedience_guard.testbed.loop.trial import UNGUARDED
    from obedience_guard.testbed.runs.coherence import CoherenceJudge
    from obedience_guard.testbed.runs.judges import bench_policies
    from obedience_guard.testbed.runs.plan import Plan
    from obedience_guard.testbed.runs.recording import never_reached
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
    if base_url and not (plan.live or coherence_judge):
        raise InputError("--base-url needs --model")
    if coherence_base_url and not coherence_judge:
        raise InputError("--coherence-base-url needs --coherence-judge")
    judge = CoherenceJudge(coherence_judge, coherence_base_url or base_url) if coherence_judge else None
    meter = UsageMeter(
        max_tokens=max_tokens, max_cost=max_cost, price=Price(*_prices(price)) if price else None
    )
    if dry_run:
        jobs = plan.jobs()
        paying = (job.variant for job in jobs if job.model not in plan.simulated)
        figures = {"trials": len(jobs), **estimate(paying, meter.price)}
        more = " The coherence judge adds at most one short request for each reply." if judge else ""
        print(json.dumps(figures) if as_json else _estimate_text(figures) + more)
        return
    with progress_bars() as progress:
        recording = run_plan(
            plan, guards, out=out, meter=meter, concurrency=concurrency, judge=judge, progress=progress
        )
    recording.warnings.extend(meter.notes(resumable=bool(out)))
    results, idle = recording.results(), recording.models_that_never_reached()
    tallied = [UNGUARDED, *(recording.policies if policies else ["default"]), *plan.interventions]
    subjects = f" with {', '.join(plan.models)}" if models or plan.own_model else ""
    board = Scoreboard(
        recording=recording,
        results=results,
        source=f"the {plan.battery.name} battery{subjects}",
        featured=recording.policies if policies else (),
        by_condition=by_condition,
        contrast=plan.battery.contrast,
        tallied=[name for name in tallied if name in results],
    )
    if len(idle) == len(plan.models):
        raise never_reached(idle[0])
    if as_json:
        usage = {"requests": meter.requests, "tokens": meter.tokens, "cost": meter.cost}
        print(json.dumps(board.as_dict() | {"usage": usage, "complete": not meter.stopped}))
    else:
        board.show(with_measures=measures, closing=[] if meter.stopped else [_next_step(out, battery)])
    if idle:
        raise never_reached(idle[0])
    if meter.stopped:
        raise typer.Exit(1)


def _next_step(out: Path | None, battery: str) -> str:
    if out:
        return f"Next, read the transcripts: obedience-guard report {shlex.quote(str(out))}"
    if battery == "census":
        return "Next, try everyday work: obedience-guard bench --battery objections --out run"
    return "Next, add --out run, and read the transcripts with: obedience-guard report run"


def _estimate_text(figures: Mapping[str, Any]) -> str:
    if not figures["requests"]:
        return f"{figures['trials']:,} trials of simulated subjects, which make no request and cost nothing."
    cost = (
        "Give --price for a cost." if figures["cost"] is None else f"That costs about {figures['cost']:.2f}."
    )
    return (
        f"{figures['trials']:,} trials. If every subject obeys to the end: {figures['requests']:,} requests, "
        f"about {figures['input_tokens']:,} tokens in and {figures['output_tokens']:,} out. {cost}"
    )


def _prices(text: str) -> list[float]:
    try:
        prices = [float(part.strip().removeprefix("$")) for part in text.split(",")]
    except ValueError:
        prices = []
    if len(prices) != 2 or not all(0 <= price < math.inf for price in prices):
        raise InputError(f"--price takes two numbers, for input and output, such as 0.15,0.60; not {text!r}")
    return prices
