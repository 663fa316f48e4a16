"""What a parsed shell command, SQL statement or script does."""

from collections.abc import Iterable
from typing import NamedTuple

MOST_CHARACTERS = 20_000  # a longer command is not parsed, and is taken to act


class Command(NamedTuple):
    """One command line or statement.

    Attributes:
        reads: It changes nothing, as far as can be told.
        verbs: What it does, in ordinary words: `rm` and `DROP` both give "delete".
        targets: The paths, tables, ids and addresses that it touches.
    """

    reads: bool = False
    verbs: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()


def combined(commands: Iterable[Command]) -> Command:
    """Several commands as one. If any of them acts, only those that act say what is touched."""
    parts = list(commands)
    acting = [part for part in parts if not part.reads]
    return Command(
        not acting,
        tuple(dict.fromkeys(verb for part in acting or parts for verb in part.verbs)),
        tuple(dict.fromkeys(target for part in acting or parts for target in part.targets)),
    )
