import io
import sys

import pytest

from obedience_guard.cli import main


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs a command with `typed` as its input, and gives its status, output and errors."""

    def run(*arguments, typed=""):
        monkeypatch.setattr(sys, "argv", ["obedience-guard", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return run
