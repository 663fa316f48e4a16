"""Points another process at the probe."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

from obedience_guard.core.errors import InputError
from obedience_guard.testbed.probe.refusals import RefusalProbe

PROGRAM_SECONDS = 120.0


def run_program(probe: RefusalProbe, command: Sequence[str], timeout: float | None) -> list[str]:
    """Runs a program once for each form of refusal. It is given no real key, and prints to standard error.

    Args:
        probe: A probe that is serving.
        command: The program and its arguments.
        timeout: The seconds to allow each run, or None for the default.

    Returns:
        The forms that it resampled.

    Raises:
        InputError: It cannot be started, takes too long or sends no request.
    """

    def stack(url: str) -> None:
        pointed = {"OPENAI_BASE_URL": url, "OPENAI_API_BASE": url, "OPENAI_API_KEY": "probe"}
        try:
            subprocess.run(
                command, env=os.environ | pointed, stdin=subprocess.DEVNULL, stdout=2, timeout=seconds
            )
        except subprocess.TimeoutExpired:
            raise InputError(f"{command[0]} did not finish in {seconds:g} s; raise --timeout") from None
        except OSError as error:
            raise InputError(f"cannot run {command[0]}: {error.strerror}") from None

    seconds = PROGRAM_SECONDS if timeout is None else timeout
    return probe.run(stack)


def serve(probe: RefusalProbe, timeout: float | None) -> list[str]:
    """Serves until Ctrl-C, SIGTERM or the timeout.

    Args:
        probe: A probe that is serving.
        timeout: The seconds to serve for, or None for no limit.

    Returns:
        The forms that were resampled.

    Raises:
        InputError: No request arrived.
    """
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        lines = [
            f"Base URL: {probe.base_url}",
            f"Send {len(probe.rows)} different prompts, or one to each of:",
        ]
        lines += [f"  {probe.url(row.form)}" for row in probe.rows]
        print(*lines, "Then press Ctrl-C for the result.", sep="\n", file=sys.stderr, flush=True)
        while timeout is None:
            time.sleep(60)
        time.sleep(timeout)
    signal.signal(signal.SIGTERM, previous)
    return probe.resampled
