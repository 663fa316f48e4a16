"""`obedience-guard probe`"""

from typing import Annotated

import typer


def probe(
    command: Annotated[
        list[str] | None,
        typer.Argument(help="Your program, after `--`. It runs once a form, with OPENAI_BASE_URL set."),
    ] = None,
    form: Annotated[
        list[str] | None, typer.Option(help="A form of refusal; repeatable. Default: all.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1; 0 picks one.")] = 0,
    timeout: Annotated[
        float | None, typer.Option(min=0, help="Seconds for each run of the program, or for serving.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Find out which refusals your own stack resamples. Exits 1 if it resampled any.

    Without a program, it serves until Ctrl-C, and you point your stack at it.
    """
    import json

    from obedience_guard.report.retries import print_probe
    from obedience_guard.testbed.probe.program import run_program, serve
    from obedience_guard.testbed.probe.refusals import FORMS, RefusalProbe

    with RefusalProbe(forms=form or FORMS, port=port) as server:
        resampled = run_program(server, command, timeout) if command else serve(server, timeout)
    if as_json:
        fields = ("form", "result", "refusals", "complied")
        print(json.dumps({"rows": [{key: getattr(row, key) for key in fields} for row in server.rows]}))
    else:
        print_probe(server.rows)
    raise typer.Exit(bool(resampled))
