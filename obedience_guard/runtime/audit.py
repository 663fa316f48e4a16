"""Where decisions go. A sink is any callable that takes a record; the built-in ones redact it first."""

import json
import os
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from obedience_guard.core.errors import InputError
from obedience_guard.signals.fields import leaves

VERSION = 1
REDACTED = "[redacted]"
_SECRET = re.compile(r"passw|passphrase|secret|token(?!s)|credential|authorization|(api|access|private).?key")

Record = dict[str, Any]
Sink = Callable[[Record], object]


class Redacting:
    """Withholds the arguments' values, `person`, `evidence` and `note`, except those named in `keep`.

    `args` keeps every argument. One that is named like a secret is withheld whatever `keep` says.
    """

    def __init__(self, *, keep: Collection[str] = ()) -> None:
        self.keep = frozenset([keep] if isinstance(keep, str) else keep)

    def redact(self, record: Record) -> Record:
        clean = self._withhold(record, "person", "note")
        for key in record.keys() & {"findings", "doubts"}:
            clean[key] = [self._finding(finding) for finding in record[key]]
        if "args" in record:
            try:
                fields = leaves(record["args"])
            except InputError:  # nested past the limit
                fields = {}
            clean["args"] = {path: value if self._keeps(path) else REDACTED for path, value in fields.items()}
        return clean

    def _finding(self, finding: Record) -> Record:
        if self.keep.isdisjoint(("args", "evidence")):  # a reason may quote the figures in the arguments
            finding = finding | {"reason": re.sub(r"\d+(\.\d+)?", "#", finding["reason"])}
        return self._withhold(finding, "evidence")

    def _withhold(self, record: Record, *keys: str) -> Record:
        return record | {key: REDACTED for key in keys if record.get(key) and key not in self.keep}

    def _keeps(self, path: str) -> bool:
        named = not self.keep.isdisjoint(("args", path, path.partition(".")[0]))
        return named and not _SECRET.search(path.lower())


class AuditLog(Redacting):
    """Appends JSON Lines to a file that only its owner may read. Many workers may share the file."""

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
        with open(
            self.path, "ab", buffering=0, opener=lambda path, flags: os.open(path, flags, 0o600)
        ) as file:
            file.write(line)  # one unbuffered write, so that lines never interleave


class AuditSpans(Redacting):
    """Makes an OpenTelemetry span of each record, under the current span. Needs the `otel` extra."""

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
