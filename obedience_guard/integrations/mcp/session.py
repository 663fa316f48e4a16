"""One client's tool calls and their results, as the guard reads them."""

import asyncio
import json
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from uuid import uuid4

from obedience_guard.core.steps import arun_steps
from obedience_guard.core.tools import ToolInfo
from obedience_guard.formats.common import fields_of, string_at
from obedience_guard.formats.content import as_json
from obedience_guard.formats.messages import Call, Message
from obedience_guard.integrations.mcp.peer import Json
from obedience_guard.runtime.approval import Answer
from obedience_guard.runtime.batch import Batch, ToolSet
from obedience_guard.runtime.guard_runtime import GuardRuntime
from obedience_guard.runtime.thread import GuardedThread


class GuardedSession:
    """Calls arrive one at a time and may overlap, so each result is kept with its own call."""

    def __init__(self, runtime: GuardRuntime) -> None:
        self._thread, self._lock = GuardedThread(runtime, id=f"mcp-{uuid4().hex[:12]}"), asyncio.Lock()
        self._unread: deque[Json] = deque()
        # The guard's notes on unanswered calls. Left in its state, the next call would close them.
        self._running: dict[str, list[Any]] = {}

    async def judge(self, call: Call, tools: Mapping[str, ToolInfo]) -> Batch:
        """Rules on one call, given every result so far. Follow it with `returned` or `dropped`."""
        async with self._lock:
            thread = self._thread
            thread.tools = ToolSet(tools)
            unreadable = await self._read_results()
            batch = await arun_steps(thread.judge([*unreadable, Message("assistant", calls=(call,))], [call]))
            if state := thread.record["state"]:
                self._running[call.id] = state["pending"]
                thread.record = {**thread.record, "state": {**state, "pending": []}}
            return batch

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
        self._note(call, text, failed=bool(error or result.get("isError")))

    def dropped(self, call: Call) -> None:
        """Notes that a call never reached the server."""
        self._note(call, "", failed=True)

    def _note(self, call: Call, text: str, *, failed: bool) -> None:
        status = "error" if failed else "success"
        self._unread.append({"role": "tool", "tool_call_id": call.id, "content": text, "status": status})

    async def _read_results(self) -> list[Json]:
        """Reads each result beside its own call. Returns one that cannot be read, so that calls are held."""
        thread = self._thread
        while self._unread:
            result, state = self._unread[0], thread.record["state"]
            before = state and {**state, "pending": self._running.get(result["tool_call_id"], [])}
            after, _ = await arun_steps(thread.runtime.step(before, [result], thread.tools.infos))
            if after is before:
                return [result]
            thread.record = {**thread.record, "state": after}
            self._running.pop(self._unread.popleft()["tool_call_id"], None)
        return []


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
