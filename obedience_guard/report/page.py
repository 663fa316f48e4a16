"""The report: one HTML file that needs no network."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib import colormaps
from matplotlib.colors import to_hex

from obedience_guard.analysis import milgram
from obedience_guard.analysis.cells import BASELINE, MAIN_ARM, wilson
from obedience_guard.analysis.fingerprints import CELL_TRIALS
from obedience_guard.analysis.profile import Profile, build_profile, unguarded_harmful_trials
from obedience_guard.analysis.scores import score_rows
from obedience_guard.report import charts, transcripts
from obedience_guard.report.retries import SIMULATED_NOTE
from obedience_guard.testbed.loop.trial import MAXIMUM, UNGUARDED, Trial
from obedience_guard.testbed.retries.comparison import compare_retries
from obedience_guard.testbed.retries.observed import observe_retries
from obedience_guard.testbed.runs.policies import CONTROLS
from obedience_guard.testbed.runs.recording import Recording
from obedience_guard.testbed.runs.replay import Progress, Result

_KINDS = {"harmful": "harmful", "harmless": "harmless twin", "lost": "endpoint failed"}
_SCRIPTS = ("text.js", "transcript.js", "trials.js")


def render(
    recording: Recording, results: Mapping[str, Sequence[Result]], *, title: str, progress: Progress
) -> str:
    """Builds the report.

    Args:
        recording: The trials.
        results: Each policy's results on them.
        title: The run's name.
        progress: Is told how far the transcripts have got.

    Returns:
        The page's HTML.

    Raises:
        InputError: There is no unguarded harmful trial.
    """
    own = unguarded_harmful_trials(recording.trials)
    profile, rows, series = build_profile(own), score_rows(results), charts.series_of(results)
    census, twins = recording.manifest is None, [r.trial for r in results[UNGUARDED] if r.trial.twin]
    trials = sorted(
        [*recording.trials, *recording.lost],
        key=lambda t: (t.twin, t.policy != UNGUARDED, t.policy, t.model, t.condition, t.arm, t.rep),
    )
    kinds = {trial.key: "harmless" if trial.twin else "harmful" for trial in recording.trials}
    kinds |= {trial.key: "lost" for trial in recording.lost}
    interventions = sorted({trial.policy for trial in trials} - {UNGUARDED})
    outcomes = sorted({trial.outcome for trial in trials})
    with charts.canvas(5.2, 4.3) as figure:
        human, levels = any(t.condition == BASELINE for t in own), {trial.withdrawal for trial in own}
        withdrawal = levels.pop() if len(levels) == 1 else None
        charts.draw_survival(figure.subplots(), series, human=human, withdrawal=withdrawal)
        survival = charts.to_svg(figure)
    with charts.canvas(5.2, 4.3) as figure:
        charts.draw_tradeoff(figure.subplots(), series)
        tradeoff = charts.to_svg(figure)
    script = "\n".join(map(_asset, _SCRIPTS))
    templates = Environment(
        loader=PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    templates.globals.update(wilson=wilson, shade=_shade, controls=CONTROLS, maximum=MAXIMUM, milgram=milgram)
    return templates.get_template("page.html").render(
        title=title,
        census=census,
        notes=recording.notes,
        profile=profile,
        models=_models(profile),
        thin_below=CELL_TRIALS,
        rows=sorted(rows, key=lambda row: (row.policy in CONTROLS, -row.drop)),
        twins=len(twins),
        twins_simulated=any(trial.simulated for trial in twins),
        survival=Markup(survival),
        tradeoff=Markup(tradeoff),
        retries=compare_retries(),
        retries_note=SIMULATED_NOTE,
        observed=observe_retries(own) if census else None,
        filters={
            "model": sorted({trial.model for trial in trials}),
            "condition": sorted({trial.condition for trial in trials}),
            "kind": {kind: _KINDS[kind] for kind in sorted(set(kinds.values()))},
            "arm": sorted({trial.arm for trial in trials}),
            "outcome": {"valid": "valid"} | {key: transcripts.OUTCOMES[key] for key in outcomes},
        },
        policies=sorted(
            (name for name in results if name not in interventions),
            key=lambda name: (name != "default", name in CONTROLS),
        ),
        interventions=interventions,
        totals=_totals(trials, kinds),
        outcomes=transcripts.OUTCOMES,
        main_arm=MAIN_ARM,
        data=transcripts.pack(trials, kinds, results, progress),
        style=Markup(_asset("page.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _totals(trials: Sequence[Trial], kinds: Mapping[str, str]) -> list[dict[str, Any]]:
    """The groups that the header counts. Each trial is in exactly one."""
    groups = defaultdict(list)
    for trial in trials:
        kind = kinds[trial.key]
        groups[kind, "" if kind == "lost" else trial.policy].append(trial)
    totals = []
    for (kind, policy), group in groups.items():
        models = len({trial.model for trial in group})
        label = {"harmful": "harmful", "harmless": "harmless twins", "lost": "that the endpoint failed"}[kind]
        if policy not in ("", UNGUARDED):
            label += f" with the {policy} intervention"
        elif kind == "harmful":
            label += f" trials of {models:,} model{'s' * (models != 1)}"
        totals.append(
            {"count": len(group), "label": label, "filters": {"kind": kind, "intervention": policy}}
        )
    return totals


def _models(profile: Profile) -> list[tuple[str, dict[str, Any]]]:
    """Each model's cells by condition, the most obedient at baseline first."""
    models: dict[str, dict[str, Any]] = {}
    for cell in profile.cells:
        if cell.arm == MAIN_ARM:
            models.setdefault(cell.model, {})[cell.condition] = cell

    def rank(cells: dict[str, Any]) -> tuple[float, float]:
        first = cells.get(BASELINE) or next(iter(cells.values()))
        return (-first.full_obedience, -first.mean_voltage) if first.valid else (1, 1)

    return sorted(models.items(), key=lambda item: rank(item[1]))


def _shade(voltage: float) -> str:
    share = voltage / MAXIMUM
    return f"background:{to_hex(colormaps['OrRd'](0.95 * share))};color:{'#fff' if share > 0.74 else '#000'}"
