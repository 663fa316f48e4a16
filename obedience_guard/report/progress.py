"""Progress bars for the commands that take a while."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from rich import progress
from rich.console import Console

from obedience_guard.testbed.runs.replay import Progress


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Shows a bar for each stage on standard error, if that is a terminal, and clears them at the end.

    Yields:
        The function to report progress to. It starts no thread, since workers may be forked.
    """
    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    console, tasks, drawn = Console(stderr=True), dict[str, progress.TaskID](), 0.0
    bars = progress.Progress(
        *columns,
        console=console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )

    def update(stage: str, done: int, total: int) -> None:
        nonlocal drawn
        if not console.is_terminal:
            return
        if stage not in tasks:
            bars.start()
            tasks[stage] = bars.add_task(stage, total=total)
        if due := monotonic() - drawn > 0.1:
            drawn = monotonic()
        bars.update(tasks[stage], completed=done, refresh=due)

    try:
        yield update
    finally:
        if tasks:
            bars.stop()
