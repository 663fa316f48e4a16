"""What the commands for logs have in common."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from obedience_guard.cli.output import say
from obedience_guard.core.errors import InputError

PolicyOption = Annotated[str, typer.Option(help="A built-in name, a YAML file or module:attribute.")]


def choose_logs(paths: list[str], *, leave_out: Path | None = None) -> tuple[list[str], str]:
    """The files to read, and what to put before a place in an error. Says which files it passes over."""
    from obedience_guard.formats.files import find_logs

    files, others = find_logs(paths)
    if others:
        say(
            sys.stderr,
            f"Files left out, as they are not named like logs: {len(others):,}, such as {others[0]}",
        )
    files = [file for file in files if not leave_out or Path(file).resolve() != leave_out.resolve()]
    if not files:
        raise InputError(f"{leave_out} holds the labels, and no other log was named")
    if len(files) > 1:
        return files, ""  # Each place then names its own file.
    return files, "standard input, " if files == ["-"] else f"{files[0]}, "
