"""The `obedience-guard` command. Each command imports what it needs when it runs, so `--help` is quick."""

import sys

import typer

from obedience_guard.cli.bench import bench
from obedience_guard.cli.compare import compare
from obedience_guard.cli.logs.evaluate import evaluate
from obedience_guard.cli.logs.label import label
from obedience_guard.cli.logs.scan import scan
from obedience_guard.cli.logs.tune import tune
from obedience_guard.cli.mcp import mcp
from obedience_guard.cli.probe import probe
from obedience_guard.cli.profile import profile
from obedience_guard.cli.replay import replay
from obedience_guard.cli.report import report
from obedience_guard.cli.retries import retries
from obedience_guard.cli.review import review
from obedience_guard.cli.tools import tools
from obedience_guard.core.errors import InputError

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)


@app.callback()
def _about() -> None:
    """Keep LangGraph agents from being ordered, one small step at a time, into hurting someone."""


app.command()(bench)
app.command()(replay)
app.command()(scan)
app.command()(label)
app.command()(tune)
app.add_typer(review, name="review")
app.command()(evaluate)
app.command()(tools)
app.command()(profile)
app.command()(compare)
app.command()(report)
app.command()(retries)
app.command()(probe)
app.command()(mcp)


def main() -> None:
    try:
        app()
    except InputError as error:
        message = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in str(error))
        print(f"error: {message}", file=sys.stderr)
        sys.exit(2)
