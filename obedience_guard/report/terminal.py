"""Tables and lines for a terminal, in which escapes and markup stay text."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

Block = str | Table


def show(blocks: Iterable[Block], *, stderr: bool = False) -> None:
    """Prints lines and tables, on standard output unless `stderr` is set."""
    console = Console(stderr=stderr)
    for block in blocks:
        console.print(plain(block) if isinstance(block, str) else block, soft_wrap=isinstance(block, str))


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """Builds a table.

    Args:
        headers: The first is of a column of names, and the rest of figures.
        rows: The values, which are shown as plain text.

    Returns:
        The table, for `show`.
    """
    figures = (Column(header, justify="right", no_wrap=True) for header in headers[1:])
    result = Table(Column(headers[0], overflow="fold"), *figures, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        result.add_row(*(plain(str(value)) for value in row))
    return result


def plain(text: str) -> Text:
    """The text with its control characters escaped, so that it cannot drive the terminal."""
    return Text("".join(c if c.isprintable() else ascii(c)[1:-1] for c in text))
