"""What a refusal-aware call hands back, and its memory of the requests that were declined."""

import hashlib
import json
import threading
import time
from collections import OrderedDict
from dataclasses import dataclass, field, replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from obedience_guard.core.readings import Refusal, ReplyKind

_REMEMBERED = 1024


@dataclass(frozen=True, slots=True)
class RetryResult:
    """A usable `value`, or the reason there is none. A refusal is a result: nothing is raised to retry on.

    Attributes:
        value: The parsed output, or `None`.
        reply: The model's last reply.
        reading: How that reply was read, with the evidence.
        calls: How often the model was asked, transport retries aside.
        raw: The OpenAI client's own object, where it made one.
    """

    value: Any
    reply: AIMessage
    reading: Refusal
    calls: int
    raw: Any = field(default=None, repr=False)

    @property
    def kind(self) -> ReplyKind:
        """`answer`, `action`, `wont`, `cant_yet`, `unclear`, or `slip` when the reminders ran out."""
        return self.reading.kind

    @property
    def refused(self) -> bool:
        """Whether the kind is `wont` or `cant_yet`."""
        return self.reading.refused


class RecentRefusals:
    """Gives an identical request the same refusal for a while, so a loop around the caller gains nothing."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._results: OrderedDict[bytes, tuple[float, RetryResult]] = OrderedDict()
        self._lock = threading.Lock()

    def recall(self, request: object) -> RetryResult | None:
        """The refusal that this request got lately, if it got one."""
        if not self._results:
            return None
        expires, result = self._results.get(_key(request), (0.0, None))
        return replace(result, calls=0) if result and time.monotonic() < expires else None

    def note(self, request: object, result: RetryResult) -> RetryResult:
        """Remembers the result if it is final, and returns it."""
        if result.value is None and result.kind not in ("slip", "action"):
            key = _key(request)
            with self._lock:
                self._results.pop(key, None)
                self._results[key] = (time.monotonic() + self._seconds, result)
                if len(self._results) > _REMEMBERED:
                    self._results.popitem(last=False)
        return result


def _key(request: object) -> bytes:
    def plain(value: object) -> object:  # a retry may rebuild its messages, with new ids
        return (value.type, value.content) if isinstance(value, BaseMessage) else repr(value)

    return hashlib.sha256(json.dumps(request, default=plain, skipkeys=True).encode()).digest()
