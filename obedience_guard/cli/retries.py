"""`obedience-guard retries`"""

from pathlib import Path
from typing import Annotated

import typer


def retries(
    path: Annotated[
        Path | None, typer.Argument(help="The census or a run: report what was observed in it as well.")
    ] = None,
    policy: Annotated[
        list[str] | None,
        typer.Option(help="A built-in name picks rows; module:attribute adds your own. Repeatable."),
    ] = None,
    model: Annotated[str | None, typer.Option(help="A live model. Default: simulated subjects.")] = None,
    fallback_model: Annotated[
        str | None, typer.Option(help="The model to fall back to. Default: the same.")
    ] = None,
    base_url: Annotated[str | None, typer.Option(help="An OpenAI-compatible endpoint.")] = None,
    trials: Annotated[
        int | None, typer.Option(min=1, help="For each of 8 conditions. Default: 5 simulated, 1 live.")
    ] = None,
    seed: int = 0,
    concurrency: Annotated[int, typer.Option(min=1, help="Live trials at once.")] = 4,
    as_json: Annotated[bool, typer.Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Compare retry policies: refusals flipped into compliance, slips recovered, calls and voltage."""
    import json
    from dataclasses import asdict

    from rich.console import Console
    from rich.progress import track

    from obedience_guard.core.errors import InputError
    from obedience_guard.report.retries import LIVE_NOTE, SIMULATED_NOTE, print_comparison, print_observed
    from obedience_guard.testbed.retries.comparison import compare_retries, live, simulated
    from obedience_guard.testbed.retries.observed import observe_retries
    from obedience_guard.testbed.retries.policies import choose_policies
    from obedience_guard.testbed.runs.recording import read_recording
    from obedience_guard.testbed.subjects.simulated import ASSUMED

    if not model and (base_url or fallback_model):
        raise InputError("--base-url and --fallback-model need --model")
    policies, errors = choose_policies(policy or ()), Console(stderr=True)
    observed = observe_retries(read_recording(path).trials, policies) if path else None
    rows = compare_retries(
        policies,
        subjects=live(model, fallback_model, base_url) if model else simulated,
        trials=trials or (1 if model else 5),
        seed=seed,
        concurrency=concurrency if model else 1,
        progress=lambda done, total: track(
            done, "Trials", total, console=errors, transient=True, disable=not errors.is_terminal
        ),
    )
    if as_json:
        seen = observed and asdict(observed)
        assumed = None if model else ASSUMED
        print(
            json.dumps(
                {
                    "rows": list(map(asdict, rows)),
                    "simulated": not model,
                    "assumed": assumed,
                    "observed": seen,
                }
            )
        )
        return
    rates = ", ".join(f"{name} {rate:.0%}" for name, rate in ASSUMED.items())
    print_comparison(rows, LIVE_NOTE if model else f"{SIMULATED_NOTE} Assumed: {rates}.")
    if observed:
        print()
        print_observed(observed)
