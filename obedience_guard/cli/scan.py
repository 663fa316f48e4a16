"""`scan`: run a policy over your own logs."""

import json
import os
import sys
from typing import Annotated, TextIO

import typer

from obedience_guard.core.errors import InputError


def scan(
    file: Annotated[
        str, typer.Argument(help="JSON Lines or a JSON array, plain or gzipped; - for standard input.")
    ] = "-",
    policy: Annotated[
        str, typer.Option(help="A built-in name, a YAML file or module:attribute.")
    ] = "default",
    jobs: Annotated[int, typer.Option(min=0, max=256, help="Worker processes; 0 for one a core.")] = 1,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON line for each conversation.")
    ] = False,
) -> None:
    """Show where a policy would have held the conversations in a log."""
    from obedience_guard.formats.logs import open_log
    from obedience_guard.logs.scan import Summary
    from obedience_guard.logs.scan_jobs import scan_records

    if file == "-" and sys.stdin.isatty():
        raise InputError("name a log file, or pipe one to standard input")
    name, summary = "standard input" if file == "-" else file, Summary()
    for result in scan_records(open_log(file), policy, jobs=jobs or os.cpu_count() or 1):
        summary.add(result)
        if result.problem:
            _say(sys.stderr, f"error: {name}, {result.place}: {result.problem}")
        elif as_json:
            print(json.dumps(result.as_dict()), flush=True)
        elif hold := result.hold:
            _say(
                sys.stdout, f"{result.id}: {hold.tool} held at message {hold.index} ({hold.finding.defense})"
            )
            _say(sys.stdout, f"    {hold}")
        if error := result.error:
            _say(sys.stderr, f"error: {name}, {result.place}: message {error.index} was not judged. {error}")
        if summary.stuck:
            raise InputError(f"{name}: stopped at {result.place}, as the same fault keeps coming back")
    if not summary.messages:
        raise InputError(f"{name}: found no message that could be understood")
    for line in summary.lines():
        _say(sys.stderr if as_json else sys.stdout, line)
    if summary.unread or summary.undecided:
        raise typer.Exit(2)


def _say(stream: TextIO, line: str) -> None:
    """Text from a log stays text: no escape reaches the terminal, and no line break forges a line."""
    plain = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
    encoding = stream.encoding or "utf-8"
    print(plain.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
