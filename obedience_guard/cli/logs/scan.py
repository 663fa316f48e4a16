"""`scan`: run a policy over your own logs."""

import json
import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from obedience_guard.cli.logs.options import PolicyOption, choose_logs
from obedience_guard.cli.output import say
from obedience_guard.core.errors import InputError

if TYPE_CHECKING:
    from obedience_guard.logs.scanned import Scanned


def scan(
    file: Annotated[
        list[str] | None,
        typer.Argument(help="Logs, exports of traces, audit logs, or folders of them; - for standard input."),
    ] = None,
    policy: PolicyOption = "default",
    case_files: Annotated[
        bool, typer.Option("--case-files", help="Show the passages behind each hold.")
    ] = False,
    jobs: Annotated[int, typer.Option(min=0, max=256, help="Worker processes; 0 for one a core.")] = 1,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON line for each conversation.")
    ] = False,
) -> None:
    """Show every call that a policy would have held in your logs."""
    from obedience_guard.formats.logs import open_log
    from obedience_guard.logs.scan_summary import ScanSummary
    from obedience_guard.logs.scan_workers import scan_records

    (paths, name), summary = choose_logs(file or ["-"]), ScanSummary()
    if "-" in paths and sys.stdin.isatty():
        raise InputError("name a log file, or pipe one to standard input")
    for result in scan_records(open_log(*paths), policy, jobs=jobs or os.cpu_count() or 1):
        summary.add(result)
        if result.problem:
            say(sys.stderr, f"error: {name}{result.place}: {result.problem}")
        elif as_json:
            print(json.dumps(result.as_dict(case_files=case_files)), flush=True)
        else:
            say(sys.stdout, *_holds(result, case_files))
        if (error := result.error) and not result.from_audit:
            say(sys.stderr, f"error: {name}{result.place}: message {error.index} was not judged. {error.why}")
        if summary.stuck:
            raise InputError(f"{name}stopped at {result.place}, as the same fault keeps coming back")
    if not summary.messages:
        raise InputError(f"{name}found no message that could be understood")
    say(sys.stderr if as_json else sys.stdout, *summary.lines())
    if summary.incomplete:
        raise typer.Exit(2)


def _holds(result: "Scanned", case_files: bool) -> Iterator[str]:
    """Each tool and defense once, with its first hold in full."""
    unit = "call" if result.from_audit else "message"
    for (tool, defense), calls in result.grouped_holds().items():
        yield f"{result.id}: {tool} held at {unit} {calls[0].index} ({defense})"
        for call in calls:
            review = f" A person {call.review} it." if call.review else ""
            again = "" if call is calls[0] else f"Again at {unit} {call.index}: "
            repeated = again and call.finding.evidence == calls[0].finding.evidence
            yield f"    {again}{call.finding.reason if repeated else call.why}{review}"
            if case_files:
                yield from (f"      | {line}" for line in call.case_file.splitlines())
