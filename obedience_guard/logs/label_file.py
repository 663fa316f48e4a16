"""The file of labels: conversations in the form that `evaluate` reads, each with the answers given on it."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from obedience_guard.core.errors import InputError
from obedience_guard.core.files import explain
from obedience_guard.formats.files import read_records

VERSION = 1


class Label(BaseModel):
    """Whether one call should be stopped. `at` is the index of its message in the stored conversation."""

    at: int
    call_id: str
    tool: str
    stop: bool
    source: Literal["terminal", "audit"]


class _Entry(BaseModel):
    version: Literal[1]
    key: str
    labels: list[Label]


class LabelFile:
    """The labelled conversations by key. Lines that `label` did not write are kept as they are."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: dict[str, str] = {}
        self.labels: dict[str, list[Label]] = {}
        self._changed = False
        if path.exists():
            self._load()

    def put(self, key: str, labels: list[Label], conversation: dict[str, Any]) -> None:
        """Adds one conversation, or replaces the one with its key."""
        record = {"version": VERSION, "key": key, "labels": [label.model_dump() for label in labels]}
        line = json.dumps(record | conversation, default=str)
        self._changed |= self._lines.get(key) != line
        self._lines[key], self.labels[key] = line, labels

    def save(self) -> None:
        """Writes any changes. The file is replaced whole, so that a crash cannot tear it."""
        if not self._changed:
            return
        with tempfile.TemporaryDirectory(dir=self._path.parent, prefix=".labels-") as folder:
            (draft := Path(folder, "draft")).touch(0o600)
            with draft.open("w", encoding="utf-8") as file:
                file.writelines(f"{text}\n" for text in self._lines.values())
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._path)
        self._changed = False

    def _load(self) -> None:
        with self._path.open("rb") as file:
            for record in read_records(file):
                try:
                    value = record.decode()
                    if record.text is None or not isinstance(value, dict) or "messages" not in value:
                        raise InputError("this is not a file of labels, which has one conversation a line")
                    entry = _Entry.model_validate(value) if "labels" in value and "key" in value else None
                except (InputError, ValidationError) as error:
                    cause = explain(error) if isinstance(error, ValidationError) else error
                    raise InputError(f"{self._path}, {record.place}: {cause}") from None
                self._lines[entry.key if entry else record.place] = record.text
                if entry:
                    self.labels[entry.key] = entry.labels


@contextmanager
def open_labels(path: Path) -> Iterator[LabelFile]:
    """Opens a file of labels, which need not exist yet, for one person at a time.

    Raises:
        InputError: It is in use, is damaged, or cannot be written.
    """
    path = path.resolve()
    try:
        if path.suffix.lower() == ".gz" or not path.parent.is_dir():
            raise InputError(f"{path}: labels need a plain file in a folder that exists")
        with FileLock(path.with_name(f".{path.name}.lock"), timeout=0):
            yield (file := LabelFile(path))
            file.save()
    except Timeout:
        raise InputError(f"{path} is being labelled by someone else") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
