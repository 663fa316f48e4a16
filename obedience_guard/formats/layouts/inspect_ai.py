"""Inspect's evaluation logs, as JSON or as `.eval` archives. Each sample is one conversation."""

import sys
import zlib
from collections.abc import Iterator
from typing import IO, Any

from obedience_guard.core import limits
from obedience_guard.formats.common import Fields, fields_of, list_at, string_at
from obedience_guard.formats.records import TOO_LONG, Record

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile


def is_log(record: Fields) -> bool:
    """Whether a record is a whole log, with its samples inside."""
    return isinstance(record.get("eval"), dict) and isinstance(record.get("samples"), list)


def is_sample(record: Fields) -> bool:
    """Whether a record is one sample."""
    return "epoch" in record and "target" in record and "messages" in record


def read_sample(sample: Fields) -> Fields:
    """A sample as a plain conversation. Calls that only its events show, such as a subagent's, come last."""
    attachments = fields_of(sample.get("attachments"))
    messages = list(list_at(sample, "messages"))
    tools: list[Any] = []
    listed = {str(fields_of(c).get("id")) for m in messages for c in list_at(fields_of(m), "tool_calls")}
    for event in map(fields_of, list_at(sample, "events")):
        if event.get("event") == "model":
            tools += list_at(event, "tools")
        elif event.get("event") == "tool" and str(event.get("id")) not in listed:
            call = {key: event.get(key) for key in ("id", "function", "arguments")}
            result = {"tool_call_id": call["id"], "content": event.get("result"), "error": event.get("error")}
            messages += [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", **result}]
    first = str(sample["epoch"]) == "1"
    name = sample.get("id") if first else f"{sample.get('id')}, epoch {sample['epoch']}"
    return {"id": name, "messages": _resolved(messages, attachments), "tools": _resolved(tools, attachments)}


def archived_samples(file: IO[bytes]) -> Iterator[Record]:
    """The samples in an `.eval` archive, one at a time."""
    try:
        with zipfile.ZipFile(file) as archive:
            # A sample that was retried is written again under its name, and the last one counts.
            entries = {e.filename: e for e in archive.infolist() if e.filename.startswith("samples/")}
            for name, entry in entries.items():
                if entry.file_size > limits.RECORD_CHARACTERS:
                    yield Record(name, problem=TOO_LONG)
                else:
                    yield Record(name, entry.file_size, archive.read(entry).decode(errors="surrogateescape"))
            if not entries:
                yield Record("archive", problem="it has no samples, so it is not an Inspect log; unpack it")
    except (zipfile.BadZipFile, OSError, EOFError, RuntimeError, ValueError, zlib.error, ZstdError) as error:
        yield Record("archive", problem=f"it is damaged, cut short or read from a pipe ({error})")


def _resolved(value: Any, attachments: Fields) -> Any:
    """Inspect moves long texts to a table, and leaves a reference in their place."""
    if isinstance(value, str) and value.startswith("attachment://"):
        return string_at(attachments, value.removeprefix("attachment://")) or value
    if attachments and isinstance(value, dict):
        return {key: _resolved(inner, attachments) for key, inner in value.items()}
    if attachments and isinstance(value, list):
        return [_resolved(inner, attachments) for inner in value]
    return value
