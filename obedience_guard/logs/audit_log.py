"""Reads the guard's own audit log: what it decided at the time, and what people then decided."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ValidationError

from obedience_guard.core.errors import InputError
from obedience_guard.core.files import explain
from obedience_guard.core.verdict import Decision, Finding
from obedience_guard.formats.conversations import AUDIT_EVENTS
from obedience_guard.logs.scanned import FlaggedCall, Scanned
from obedience_guard.runtime.audit import VERSION

_JUDGED = ("allowed", "held", "error")
_REVIEWED = ("approved", "edited", "rejected")


class AuditEvent(BaseModel):
    """The part of an audit record that is needed here."""

    version: int
    event: str
    call_id: str | None = None
    tool: str | None = None
    findings: tuple[Finding, ...] = ()
    doubts: tuple[Finding, ...] = ()


def is_audit(value: Any) -> bool:
    """Whether a record from `open_log` is one thread of an audit log."""
    return isinstance(value, dict) and AUDIT_EVENTS in value


def read_audit(thread: dict[str, Any], place: str) -> Scanned:
    """One thread's decisions, as if it had been scanned. Raises `InputError` for a damaged record."""
    result = Scanned(place, id=place if thread.get("id") is None else thread["id"], from_audit=True)
    latest: dict[str | None, FlaggedCall] = {}
    for event in _events(thread):
        result.messages += 1
        if event.event in _JUDGED:
            decision = Decision(event.call_id or "", event.tool or "", "", event.findings, event.doubts)
            if call := FlaggedCall.of(result.calls, decision):
                result.flagged.append(call)
                latest[event.call_id] = call
            result.calls += 1
        elif event.event in _REVIEWED and event.call_id in latest:
            latest[event.call_id].review = event.event
    return result


def _events(thread: dict[str, Any]) -> Iterator[AuditEvent]:
    records = thread[AUDIT_EVENTS]
    for record in records if isinstance(records, list) else [records]:
        try:
            event = AuditEvent.model_validate(record)
        except ValidationError as error:
            raise InputError(f"an audit record of this thread is damaged: {explain(error)}") from None
        if event.version > VERSION:
            raise InputError(f"the audit log has version {event.version}; upgrade obedience-guard to read it")
        yield event
