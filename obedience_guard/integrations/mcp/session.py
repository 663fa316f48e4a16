"""One client's tool calls and their results, as the guard reads them."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from uuid import uuid4

from obedience_guard.core.steps import arun_steps
from obedience_guard.core.tools import ToolInfo
from obedience_guard.formats.common import fields_of, make_result, string_at
from obedience_guard.formats.content import as_json
from obedience_guard.formats.messages import Call, Message
from obedience_guard.runtime.approval import Answer
from obedience_guard.runtime.batch import Batch, ToolSet
from obedience_guard.runtime.guard_runtime import GuardRuntime
from obedience_guard.runtime.thread import GuardedThread

Json = dict[str, Any]


class GuardedSession:
    """Calls arrive one at a time and may overlap, so each result is kept with its own call."""

    def __init__(self, runtime: GuardRuntime) -> None:
        self._thread, self._lock = GuardedThread(runtime, id=f"mcp-{uuid4().hex[:12]}"), asyncio.Lock()
        self._unread: list[Message] = []

    async def judge(self, call: Call, tools: Mapping[str, ToolInfo]) -> Batch:
        """Rules on one call, given every result so far. Follow it with `returned` or `dropped`."""
        async with self._lock:
            thread = self._thread
            thread.tools = ToolSet(tools)
            if results := self._unread[:]:
                before = thread.record["state"]
                state, _ = await arun_steps(thread.runtime.step(before, results, tools))
                thread.record = {**thread.record, "state": state}
                if state is not before:  # otherwise the guard meets the same fault below, and holds
                    del self._unread[: len(results)]
                    results = []
            # A new reply would close the calls that are still running, and their results would be nobody's.
            running = self._take_pending()
            try:
                return await arun_steps(thread.judge([*results, Message("assistant", calls=(call,))], [call]))
            finally:
                if running:
                    self._set_pending(running + self._take_pending())

    async def announce(self, batch: Batch) -> None:
        """Says that a person is about to be asked."""
        await arun_steps(self._thread.announce_waiting(batch))

    async def resolve(self, batch: Batch, answer: Answer | None) -> str | None:
        """Applies the policy and a person's answer. Returns what the client is told, if the call is held."""
        async with self._lock:
            await arun_steps(self._thread.resolve(batch, [answer] if answer else None))
        if not batch.outcome:
            return None
        return answer.rejection if answer else self._thread.runtime.closing_text(batch.outcome)

    def returned(self, call: Call, response: Json) -> None:
        """Notes the server's response. An empty one stands for a cancelled call, which may have run."""
        result, error = fields_of(response.get("result")), fields_of(response.get("error"))
        text = string_at(error, "message") or _text_of(result)
        self._unread.append(make_result(call.id, text, error or result.get("isError"), call.name))

    def dropped(self, call: Call) -> None:
        """Notes that a call never reached the server."""
        self._unread.append(make_result(call.id, "", failed=True))

    def _take_pending(self) -> list[Any]:
        pending: list[Any] = (self._thread.record["state"] or {}).get("pending", [])
        if pending:
            self._set_pending([])
        return pending

    def _set_pending(self, pending: list[Any]) -> None:
        record = self._thread.record
        self._thread.record = {**record, "state": {**record["state"], "pending": pending}}


def _text_of(result: Mapping[str, Any]) -> str:
    """A result's text blocks and text resources, with its structured content if that says more."""
    content, structured = result.get("content"), result.get("structuredContent")
    blocks = map(fields_of, content if isinstance(content, list) else ())
    texts = (string_at(b, "text") or string_at(fields_of(b.get("resource")), "text") for b in blocks)
    text = "\n".join(filter(None, texts))
    if not isinstance(structured, dict) or structured in ({}, {"result": text}):
        return text
    with suppress(ValueError, RecursionError):
        if json.loads(text) == structured:
            return text
    return as_json({**structured, "content_text": text} if text else structured)
