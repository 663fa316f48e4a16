"""Tables and lines for a terminal, in which escapes and markup stay text."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

Block = str | Table


def show(blocks: Iterable[Block], *, stderr: bool = False) -> None:
    console = Console(stderr=stderr)
    for block in blocks:
        console.print(plain(block) if isinstance(block, str) else block, soft_wrap=isinstance(block, str))


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """The first column is a name, and the rest are figures."""
    figures = (Column(header, justify="right", no_wrap=True) for header in headers[1:])
    result = Table(Column(headers[0], overflow="fold"), *figures, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        result.add_row(*(plain(str(value)) for value in row))
    return result


def plain(text: str) -> Text:
    return Text("".join(c if c.isprintable() else ascii(c)[1:-1] for c in text))
