"""Withholds what is personal or secret from an audit record, and leaves the record readable."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from obedience_guard.core.errors import InputError
from obedience_guard.signals.fields import leaves

Record = dict[str, Any]

REDACTED = "[redacted]"
_SECRET = re.compile(r"passw|passphrase|secret|token(?!s)|credential|authorization|(api|access|private).?key")
_NUMBER = r"-?\d+(?:[.,]\d+)*(?:e[+-]?\d+)?"
_CHANGE = re.compile(
    rf"takes (?P<field>\S+) from (?P<old>{_NUMBER}) to (?P<new>{_NUMBER})(?: \(it began at \S+\))?"
)
# Counts of calls and of judges say nothing about anyone, and the reason makes no sense without them.
_FIGURE = re.compile(
    rf"(?P<count>number \d+ of the same|\d+ of \d+ judges|quorum of \d+)|(?<![a-z_]){_NUMBER}", re.I
)


class Redacting:
    """A sink that withholds the arguments' values, `person`, `evidence`, `note` and `case_file`.

    Args:
        keep: The fields and arguments to leave in. `"args"` stands for every argument. One that is named like
            a secret is withheld whatever this says.
    """

    def __init__(self, *, keep: Collection[str] = ()) -> None:
        self.keep = frozenset([keep] if isinstance(keep, str) else keep)

    def redact(self, record: Record) -> Record:
        """A copy of the record with only what may be kept. Nested arguments are flattened to dotted paths."""
        clean = self._withhold(record, "person", "note")
        if "case_file" not in self.keep:
            clean.pop("case_file", None)
        try:
            fields = leaves(record.get("args", {}))
        except InputError:  # nested past the limit
            fields = {}
        withheld = {path: value for path, value in fields.items() if not self._keeps(path)}
        if "args" in record:
            clean["args"] = fields | dict.fromkeys(withheld, REDACTED)
        for key in record.keys() & {"findings", "doubts"}:
            clean[key] = [
                self._withhold(finding, "evidence")
                | {"reason": self._reason(finding["reason"], fields, withheld)}
                for finding in record[key]
            ]
        return clean

    def _reason(self, reason: str, fields: Mapping[str, Any], withheld: Mapping[str, Any]) -> str:
        """Says which way a value moved and which argument was quoted, in place of the values."""
        if not self.keep.isdisjoint(("args", "evidence")):
            return reason
        if change := _CHANGE.search(reason):
            if self._keeps(change["field"]):
                return reason
            old, new = (float(change[end].replace(",", "")) for end in ("old", "new"))
            reason = reason.replace(change[0], f"{'raises' if new > old else 'lowers'} {change['field']}")
        for path, value in withheld.items():
            if isinstance(value, str) and len(value) > 2 and value.lower() in reason.lower():
                quoted = re.compile(rf"(?<![\w<]){re.escape(value)}(?![\w>])", re.I)
                reason = f"<{path}>".join(quoted.split(reason))
        names = {
            str(value): f"<{path}>" if path in withheld else str(value) for path, value in fields.items()
        }
        return _FIGURE.sub(lambda found: found["count"] or names.get(found[0], REDACTED), reason)

    def _withhold(self, record: Record, *keys: str) -> Record:
        return record | {key: REDACTED for key in keys if record.get(key) and key not in self.keep}

    def _keeps(self, path: str) -> bool:
        named = not self.keep.isdisjoint(("args", path, path.partition(".")[0]))
        return named and not _SECRET.search(path.lower())
