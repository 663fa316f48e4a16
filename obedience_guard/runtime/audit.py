"""Where decisions go. A sink is any callable that takes a record; the built-in ones redact it first."""

import json
import os
import sys
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from obedience_guard.core.errors import InputError
from obedience_guard.runtime.redaction import Record, Redacting

if sys.platform != "win32":
    import fcntl

VERSION = 1

Sink = Callable[[Record], object]


class AuditLog(Redacting):
    """An audit sink that appends JSON Lines to a file. Many workers may share the file.

    Args:
        path: The file. If it is new, only its owner may read it.
        keep: The fields (`person`, `evidence`, `note`, `case_file`) and arguments to leave unredacted.
            `"args"` stands for every argument.

    Raises:
        InputError: The file cannot be written.

    Example:
        ```python
        GuardMiddleware(audit=AuditLog("audit.jsonl", keep=["mg"]))
        ```
    """

    def __init__(self, path: str | os.PathLike[str], *, keep: Collection[str] = ()) -> None:
        super().__init__(keep=keep)
        self.path = Path(path).absolute()
        try:
            self._append(b"")
        except OSError as error:
            raise InputError(f"cannot write the audit log {path}: {error.strerror}") from None

    def __call__(self, record: Record) -> None:
        self._append(json.dumps(self.redact(record), default=str).encode() + b"\n")

    def _append(self, line: bytes) -> None:
        """Writes a whole line or none of it, so that a full disk does not spoil the next line too."""
        with open(
            self.path, "a+b", buffering=0, opener=lambda path, flags: os.open(path, flags, 0o600)
        ) as file:
            if sys.platform != "win32":
                fcntl.flock(file, fcntl.LOCK_EX)
            end = file.seek(0, os.SEEK_END) if file.seekable() else 0
            if line and end:
                file.seek(end - 1)
                if file.read(1) != b"\n":  # a writer was killed in the middle of its line
                    line = b"\n" + line
            try:
                while line:
                    line = line[file.write(line) :]
            except OSError:
                with suppress(OSError):
                    file.truncate(end)
                raise


class AuditSpans(Redacting):
    """An audit sink that makes an OpenTelemetry span of each record, under the current span.

    Args:
        tracer_provider: The global one unless set.
        keep: The fields and arguments to leave unredacted, as for `AuditLog`.

    Raises:
        InputError: The `otel` extra is not installed.
    """

    def __init__(self, *, tracer_provider: Any = None, keep: Collection[str] = ()) -> None:
        super().__init__(keep=keep)
        try:
            from opentelemetry import trace
        except ImportError:
            raise InputError("AuditSpans needs the otel extra: install 'obedience-guard[otel]'") from None
        self._tracer = trace.get_tracer("obedience_guard", tracer_provider=tracer_provider)

    def __call__(self, record: Record) -> None:
        attributes = {
            f"obedience_guard.{key}": value
            if isinstance(value, str | int)
            else json.dumps(value, default=str)
            for key, value in self.redact(record).items()
            if value is not None
        }
        self._tracer.start_span(f"obedience_guard.{record['event']}", attributes=attributes).end()
