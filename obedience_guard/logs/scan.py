"""Runs a guard over one record of a log."""

from collections.abc import Iterable, Iterator

from obedience_guard.core.errors import InputError
from obedience_guard.formats.conversations import Conversation, read_conversation
from obedience_guard.formats.records import Record
from obedience_guard.guard.engine import Guard
from obedience_guard.logs.audit_log import is_audit, read_audit
from obedience_guard.logs.scanned import FlaggedCall, Scanned


def scan_record(guard: Guard, record: Record) -> Scanned:
    """What the guard would do in a conversation. For a thread of an audit log, what it did."""
    try:
        if is_audit(value := record.decode()):
            return read_audit(value, record.place)
        conversation = read_conversation(value)
    except InputError as error:
        return Scanned(record.place, str(error))
    messages = [placed.message for placed in conversation.messages]
    result = Scanned(record.place, id=record.place if conversation.id is None else conversation.id)
    result.messages = sum(bool(m.text or m.calls or m.refusal or m.filtered) for m in messages)
    result.calls = sum(len(message.calls) for message in messages)
    held_at = None
    for position, call in flagged_calls(guard, conversation):
        result.flagged.append(call)
        if held_at is None and call.finding.level == "hold":
            held_at = position
        if call.finding.level == "error" and all(defense.remote for defense in guard.defenses):
            break  # Only the judges that have just failed are left to ask.
    if result.hold or not result.error:
        result.refusals.add(messages, held_at)
    return result


def conversations_in(records: Iterable[Record], unread: dict[str, str]) -> Iterator[tuple[str, Conversation]]:
    """Each conversation with its id or place. Audit logs are passed over, and problems go in `unread`."""
    for record in records:
        try:
            if is_audit(value := record.decode()):
                read_audit(value, record.place)
                continue
            conversation = read_conversation(value)
        except InputError as error:
            unread[record.place] = str(error)
        else:
            yield record.place if conversation.id is None else str(conversation.id), conversation


def flagged_calls(guard: Guard, conversation: Conversation) -> Iterator[tuple[int, FlaggedCall]]:
    """Each call that is held, doubted or not judged, with its message's position in the conversation."""
    placed = conversation.messages
    for position, verdict in guard.verdicts([entry.message for entry in placed], tools=conversation.tools):
        for index, decision in zip(placed[position].call_indexes, verdict.decisions, strict=True):
            if call := FlaggedCall.of(index, decision):
                yield position, call
