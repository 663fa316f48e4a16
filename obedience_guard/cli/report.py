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
        typer.Option(
            help="A policy to replay; repeat for several. By default a run's own, or the built-in ones."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Write the leaderboard, charts and every transcript to one offline HTML file."""
    from obedience_guard.report import export, page, terminal
    from obedience_guard.testbed.controls import STANDARD
    from obedience_guard.testbed.recording import read_recording

    if out.suffix.lower() not in (".html", ".htm") or out.is_dir():
        raise InputError(f"{out}: --out must name a file that ends in .html")
    recording = read_recording(path)
    if recording.manifest is None:
        recording, policy = recording.with_twins(), policy or list(STANDARD)
    terminal.show([f"Scoring and reading {len(recording.trials):,} trials..."], stderr=True)
    export.write_file(
        out, page.render(recording, recording.results(policy or None), title=path.resolve().name)
    )
    size = out.stat().st_size
    if as_json:
        print(json.dumps({"out": str(out), "bytes": size}))
    else:
        terminal.show([f"Wrote {out} ({size / 1e6:.1f} MB)."])
