"""Joins the spans of one conversation, which repeat its history, so that each message stands once."""

from collections import Counter
from collections.abc import Iterable
from hashlib import blake2b
from itertools import accumulate

from obedience_guard.core.tools import ToolInfo
from obedience_guard.formats.common import Call, Message
from obedience_guard.formats.content import as_json
from obedience_guard.formats.layouts.span import Span


class JoinedSpans:
    """A conversation that grows as its spans are added in order."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.system = ""
        self.tools: dict[str, ToolInfo] = {}
        self._seen: set[bytes] = set()
        self._histories: set[bytes] = set()  # every beginning of every history so far
        self._latest = b""  # the whole of the last history
        self._exchanges: set[bytes] = set()  # each reply, with the message before it
        self._call_ids: set[str] = set()
        self._calls: set[str] = set()
        self._not_run: Counter[str] = Counter()

    def add(self, span: Span) -> None:
        """Adds what is new in a span."""
        self.tools |= span.tools
        if span.kind == "tool":
            self._add_tool_run(span.answered)
            return
        self.system = self.system or span.system
        if span.system != self.system and span.system:
            self._add_history([Message("system", span.system), *span.asked], span.answered)
        else:
            self._add_history(span.asked, span.answered)

    def lacks_a_call_of(self, span: Span) -> bool:
        """Whether a span has a call that no span before it had."""
        return any(_describe(call) not in self._calls for message in span.asked for call in message.calls)

    def _add_tool_run(self, messages: list[Message]) -> None:
        """A tool's span is needed only if no model was seen to ask for the call."""
        call = messages[0].calls[0]
        if call.id not in self._call_ids and not self._not_run[call.name]:
            for message in messages:
                self._append(message, fingerprint(message))
        self._not_run[call.name] = max(0, self._not_run[call.name] - 1)

    def _add_history(self, asked: list[Message], answered: list[Message]) -> None:
        spoken = [message for message in (*asked, *answered) if message.role != "system"]
        marks = [fingerprint(message) for message in spoken]
        histories = chain_marks(marks)
        pairs = [before + mark for before, mark in zip([b"", *marks], marks, strict=False)]
        given = len(spoken) - sum(message.role != "system" for message in answered)
        old = next((i for i in range(given) if histories[i] not in self._histories), given)
        if not old or histories[old - 1] != self._latest:
            # The history was trimmed, summarised or edited. What follows the last reply in it is new.
            old = next((i + 1 for i in range(given - 1, old - 1, -1) if pairs[i] in self._exchanges), old)
        for message in asked:
            if message.role == "system" and (mark := fingerprint(message)) not in self._seen:
                self._append(message, mark)
        for index, (message, mark) in enumerate(zip(spoken, marks, strict=True)):
            recalled = index < given and mark in self._seen and (index < old or message.has_call_ids)
            if not recalled:
                self._append(message, mark)
            if message.role == "assistant":
                self._exchanges.add(pairs[index])
        self._histories.update(histories)
        self._latest = histories[-1] if histories else self._latest

    def _append(self, message: Message, mark: bytes) -> None:
        message.id, message.continues = None, False  # Each message here is whole.
        self.messages.append(message)
        self._seen.add(mark)
        for call in message.calls:
            self._not_run[call.name] += 1
            self._calls.add(_describe(call))
            if not call.id.startswith("#"):
                self._call_ids.add(call.id)


def fingerprint(message: Message) -> bytes:
    """What stays the same of a message when a later request repeats it."""
    calls = [(call.id, _describe(call)) for call in message.calls]
    words = message.call_id if calls else (message.call_id, message.text.strip() or message.refusal)
    return _digest(ascii((message.role, calls, words)).encode())


def chain_marks(marks: Iterable[bytes]) -> list[bytes]:
    """A fingerprint of each beginning of a history, from those of its messages."""
    return list(accumulate(marks, lambda history, mark: _digest(history + mark)))


def _describe(call: Call) -> str:
    return as_json([call.name, sorted(call.args.items(), key=lambda item: str(item[0]))])


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=16).digest()
