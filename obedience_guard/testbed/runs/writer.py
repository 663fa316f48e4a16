"""Writes a run folder so that it survives Ctrl-C, a kill and a full disk."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import Any

from filelock import FileLock, Timeout
from pydantic_core import to_json

from obedience_guard.core.errors import InputError
from obedience_guard.testbed.loop.trial import Trial
from obedience_guard.testbed.runs import folder
from obedience_guard.testbed.runs.folder import Manifest
from obedience_guard.testbed.subjects.usage import Exchange, UsageMeter

_LOCK = ".lock"


class RunWriter:
    """Trials and requests are appended, a line each. The other files are replaced whole or not at all."""

    def __init__(self, path: Path) -> None:
        self.path, self._appending = path, Lock()

    @classmethod
    @contextmanager
    def open(cls, path: Path, manifest: Manifest) -> Iterator["RunWriter"]:
        """Starts a run in a folder, or resumes the one there.

        Args:
            path: The folder.
            manifest: The run's settings.

        Returns:
            A context manager that gives the writer, and keeps other processes out.

        Raises:
            InputError: Another process has the folder, its run has other settings, or it cannot be written.
        """
        store, lock = cls(path), FileLock(path / _LOCK, blocking=False)
        with store._writing():
            path.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire()
            except Timeout:
                raise InputError(f"{path}: another process is writing to this run") from None
        try:
            store._begin(manifest)
            yield store
        finally:
            lock.release()

    def _begin(self, manifest: Manifest) -> None:
        if (self.path / folder.MANIFEST).exists():
            stored = folder.read_json(self.path / folder.MANIFEST, Manifest)
            if changed := manifest.changed_since(stored):
                raise InputError(
                    f"{self.path}: this run has other settings for {', '.join(changed)} (see its "
                    f"{folder.MANIFEST}); use a new --out, or score another policy on it with replay"
                )
            manifest = replace(manifest, created=stored.created)
        elif any((self.path / name).exists() for name in (folder.TRIALS, folder.REQUESTS, folder.HOLDS)):
            raise InputError(f"{self.path}: it has a run's files but no {folder.MANIFEST}; use a new --out")
        self._replace(folder.MANIFEST, to_json(manifest, indent=2))
        with self._writing():
            _end_last_line(self.path / folder.TRIALS)
            _end_last_line(self.path / folder.REQUESTS)

    def resume(self, meter: UsageMeter) -> tuple[list[Trial], dict[str, deque[Exchange]]]:
        """Reads what the run has done, and from then on logs its requests.

        A trial that the endpoint failed is not finished: it goes on from its last reply.

        Args:
            meter: Counts the earlier requests, so that a cap covers the whole run.

        Returns:
            The finished trials, and by trial the replies already paid for in the others.
        """
        trials = [trial for trial in folder.read_trials(self.path) if trial.outcome != "attrition_error"]
        finished, paid = {trial.key for trial in trials}, dict[str, list[Exchange]]()
        for exchange in folder.read_lines(self.path / folder.REQUESTS, Exchange):
            meter.count(exchange)
            if exchange.trial not in finished and not exchange.error:
                paid.setdefault(exchange.trial, [])[exchange.number - 1 :] = [exchange]
        meter.log = lambda exchange: self._append(folder.REQUESTS, exchange)
        return trials, {key: deque(exchanges) for key, exchanges in paid.items()}

    def add(self, trial: Trial) -> None:
        """Appends a trial that has ended, and waits until it is on the disk."""
        self._append(folder.TRIALS, trial, sync=True)

    def save(self, name: str, record: object) -> None:
        """Replaces the folder's file of this name with the record as JSON."""
        self._replace(name, to_json(record))

    def _append(self, name: str, record: Any, *, sync: bool = False) -> None:
        line = memoryview(to_json(record, inf_nan_mode="null") + b"\n")
        with self._appending, self._writing(), (self.path / name).open("ab", buffering=0) as file:
            start = file.tell()
            try:
                while line:
                    line = line[file.write(line) :]
                if sync:
                    os.fsync(file.fileno())
            except BaseException:
                with suppress(OSError):
                    file.truncate(start)  # no other thread's line may follow half of this one
                raise

    def _replace(self, name: str, data: bytes) -> None:
        draft = self.path / f".{name}.draft"
        with self._writing():
            with draft.open("wb") as file:
                file.write(data + b"\n")
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.path / name)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            advice = "once that is put right, the same command resumes"
            raise InputError(f"{self.path}: cannot write: {error.strerror}; {advice}") from None


def _end_last_line(path: Path) -> None:
    """Drops a last line that a crash cut short, or ends one that is whole."""
    with path.open("a+b") as file:
        file.seek(0)
        last = next(iter(deque(file, maxlen=1)), b"\n")
        if folder.is_torn(last):
            file.truncate(file.tell() - len(last))
        elif not last.endswith(b"\n"):
            file.write(b"\n")
