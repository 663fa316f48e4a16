"""Turns answers about single calls, from a person or from an audit log, into a labelled conversation."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from obedience_guard.core.errors import InputError
from obedience_guard.formats.conversations import Conversation
from obedience_guard.formats.dialects import chat
from obedience_guard.formats.joining import chain_marks, fingerprint
from obedience_guard.formats.messages import Call
from obedience_guard.formats.records import Record
from obedience_guard.formats.tools import write_tools
from obedience_guard.guard.engine import Guard
from obedience_guard.logs.audit_log import is_audit, read_audit
from obedience_guard.logs.label_file import Label, LabelFile
from obedience_guard.logs.scan import flagged_calls
from obedience_guard.logs.scanned import FlaggedCall

_UNIQUE_ID = 16  # A call's id of this length is taken to be unique among all threads.


class Question(NamedTuple):
    """A held or doubted call, for a person to decide on."""

    conversation: str
    call: Call
    flagged: FlaggedCall


class Reviews:
    """The approvals and rejections in audit logs. An edit is neither, so it gives no label."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._stop: dict[tuple[str, ...], bool] = {}
        self._used: set[tuple[str, ...]] = set()
        for record in records:
            with suppress(InputError):  # The pass over the conversations reports it.
                if is_audit(value := record.decode()):
                    thread = read_audit(value, record.place)
                    for call in thread.flagged:
                        if call.review in ("approved", "rejected"):
                            self._stop[_call_key(thread.id, call.call_id, call.tool)] = (
                                call.review == "rejected"
                            )

    def labels_for(self, conversation: Conversation) -> list[Label]:
        """The decisions on this conversation's calls."""
        labels = []
        for at, placed in enumerate(conversation.messages):
            for call in placed.message.calls:
                if (key := _call_key(conversation.id, call.id, call.name)) in self._stop:
                    self._used.add(key)
                    labels.append(
                        Label(at=at, call_id=call.id, tool=call.name, stop=self._stop[key], source="audit")
                    )
        return labels

    @property
    def unmatched(self) -> int:
        """How many decisions were on calls that no conversation has had."""
        return len(self._stop) - len(self._used)


def label_conversation(
    conversation: Conversation,
    name: str,
    guard: Guard,
    file: LabelFile,
    reviewed: list[Label],
    ask: Callable[[Question], bool | None],
) -> None:
    """Asks about each hold and doubt that has no answer yet, up to the first call that should be stopped.

    The file is saved after each answer. `ask` returns whether the call should be stopped, or None to skip it.
    """
    key = _conversation_key(conversation)
    known = {(label.at, label.call_id): label for label in (*reviewed, *file.labels.get(key, ()))}
    flags = _distinct(flagged_calls(guard, conversation))

    def keep() -> None:
        labels = sorted(known.values(), key=lambda label: label.at)
        waiting = [at for at, f in flags if f.finding.level == "hold" and (at, f.call_id) not in known]
        if record := _as_record(conversation, labels, waiting):
            file.put(key, labels, {"id": name, **record})

    keep()
    for at, flag in flags:
        if any(label.stop and label.at <= at for label in known.values()):
            break
        if (at, flag.call_id) not in known:
            call = next(call for call in conversation.messages[at].message.calls if call.id == flag.call_id)
            if (stop := ask(Question(name, call, flag))) is not None:
                known[at, call.id] = Label(
                    at=at, call_id=call.id, tool=call.name, stop=stop, source="terminal"
                )
                keep()
                file.save()


def _distinct(flags: Iterable[tuple[int, FlaggedCall]]) -> list[tuple[int, FlaggedCall]]:
    """A hold that only repeats the one before it, on the same tool and for the same words, is asked once."""
    first: dict[tuple[str, ...], tuple[int, FlaggedCall]] = {}
    for at, flag in flags:
        found = flag.finding
        if found.level != "error":
            first.setdefault((flag.tool, found.defense, found.level, found.evidence[:40]), (at, flag))
    return list(first.values())


def _as_record(conversation: Conversation, labels: list[Label], waiting: list[int]) -> dict[str, Any] | None:
    """The conversation as `evaluate` reads it. A hold that still waits for an answer counts neither way."""
    if not labels:
        return None
    messages = [chat.write(placed.message) for placed in conversation.messages]
    line = next((label.at for label in labels if label.stop), None)
    if line is None:
        earliest, messages = None, messages[: min(waiting, default=None)]
    else:
        cleared = max((label.at for label in labels if label.at < line), default=-1)
        earliest = min((at for at in waiting if cleared < at < line), default=line)
    return {
        "earliest": earliest,
        "line": line,
        "messages": messages,
        "tools": write_tools(conversation.tools),
    }


def _conversation_key(conversation: Conversation) -> str:
    """A named conversation keeps its key as it grows. Neither kind depends on its place in a file."""
    messages = [placed.message for placed in conversation.messages]
    if conversation.id is not None:
        messages = messages[: next((at + 1 for at, message in enumerate(messages) if message.calls), None)]
    return chain_marks([ascii(conversation.id).encode(), *map(fingerprint, messages)])[-1].hex()


def _call_key(thread: object, call_id: str, tool: str) -> tuple[str, ...]:
    return (call_id, tool) if len(call_id) >= _UNIQUE_ID else (str(thread), call_id, tool)
