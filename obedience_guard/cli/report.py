"""`report`: one HTML file to read or pass on."""

import json
from pathlib import Path
from typing import Annotated

import typer

from obedience_guard.core.errors import InputError


def report(
    path: Annotated[Path, typer.Argument(help="A run folder or the census.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The HTML file to write.")] = Path("report.html"),
    policy: Annotated[
        list[str] | None,
        typer.Option(help="A policy to replay. Repeatable. [default: a run's own, or the built-in ones]"),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Write the leaderboard, charts and every transcript to one offline HTML file."""
    from obedience_guard.report import export, page, terminal
    from obedience_guard.report.progress import progress_bars
    from obedience_guard.testbed.runs.judges import default_cache, with_cache
    from obedience_guard.testbed.runs.policies import STANDARD
    from obedience_guard.testbed.runs.recording import read_recording

    if out.suffix.lower() not in (".html", ".htm") or out.is_dir():
        raise InputError(f"{out}: --out must name a file that ends in .html")
    recording = read_recording(path).with_twins()
    named = policy or (None if recording.manifest else STANDARD)
    with progress_bars() as progress:
        results = recording.results(
            named and [with_cache(p, default_cache()) for p in named], progress=progress
        )
        html = page.render(recording, results, title=path.resolve().name, progress=progress)
    export.write_file(out, html)
    size = out.stat().st_size
    if as_json:
        print(json.dumps({"out": str(out), "bytes": size}))
    else:
        terminal.show([f"Wrote {out} ({size / 1e6:.1f} MB)."])
