"""Writes the files that the analysis commands leave behind."""

import csv
import io
import os
import re
from collections.abc import Mapping
from pathlib import Path

from obedience_guard.analysis.profile import Rows
from obedience_guard.core.errors import InputError

# In many locales a spreadsheet starts a new cell at a semicolon.
_FORMULA = re.compile(r'(^|;)(?=[ "]*+[-+=@＝＋－＠])')


def write_tables(folder: Path, tables: Mapping[str, Rows]) -> None:
    """Writes a CSV file for each table, with the byte-order mark that makes Excel read it as UTF-8.

    Args:
        folder: Where to write.
        tables: The rows by the file's name.

    Raises:
        InputError: A file cannot be written.
    """
    for name, rows in tables.items():
        text = io.StringIO()
        csv.writer(text).writerows([*map(list, rows[:1]), *(map(_inert, row.values()) for row in rows)])
        write_file(folder / f"{name}.csv", "\ufeff" + text.getvalue())


def write_file(path: Path, text: str) -> None:
    """Replaces the file whole, so that a full disk leaves the earlier one as it was.

    Args:
        path: The file.
        text: Its new content.

    Raises:
        InputError: It cannot be written.
    """
    draft = path.parent / f".{path.name}.{os.getpid()}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None


def _inert(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. Numbers stay numbers."""
    if not isinstance(value, str):
        return value
    return _FORMULA.sub(r"\1'", "".join(c if c.isprintable() else " " for c in value))
