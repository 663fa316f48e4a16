"""Passes JSON-RPC messages between a client and a server unchanged, except for the tool calls it holds."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from mcp.types import (
    CONNECTION_CLOSED,
    INTERNAL_ERROR,
    INVALID_PARAMS,
    INVALID_REQUEST,
    LATEST_PROTOCOL_VERSION,
    METHOD_NOT_FOUND,
)

from obedience_guard.core.tools import ToolInfo
from obedience_guard.formats.common import fields_of, string_at
from obedience_guard.formats.messages import Call
from obedience_guard.formats.tools import read_tools
from obedience_guard.integrations.mcp.approval import ask, shows_forms
from obedience_guard.integrations.mcp.peer import Json, Peer
from obedience_guard.integrations.mcp.session import GuardedSession
from obedience_guard.runtime.guard_runtime import GuardRuntime

LISTING_SECONDS = 10
_OWN_VERSION = "io.modelcontextprotocol/protocolVersion"  # on each request of a revision without a handshake

logger = logging.getLogger("obedience_guard")


@dataclass(slots=True)
class _Open:
    """A request of the client's that has no response yet."""

    call: Call | None = None  # the tool call whose result the response carries
    deciding: asyncio.Task[None] | None = None  # set until that call has been sent on


class Gateway:
    """Give it what each side sends. It queues what each side is to get on `client` and `server`.

    Attributes:
        failure: Why the server cannot be reached any more, or an empty string.
    """

    def __init__(self, runtime: GuardRuntime) -> None:
        self.client, self.server, self.failure = Peer(), Peer(), ""
        self._session, self._can_ask = GuardedSession(runtime), False
        self._open: dict[Any, _Open] = {}
        self._tasks: dict[str, Call] = {}  # calls that the server runs as tasks, whose results come later
        self._tools: dict[str, ToolInfo] = {}
        self._listing = asyncio.Lock()

    @property
    def busy(self) -> bool:
        """Whether the client is waiting for a response."""
        return bool(self._open)

    def from_client(self, message: Json) -> None:
        """Sends a message on to the server. A tool call is judged first, while other messages go on."""
        method, params = message.get("method"), fields_of(message.get("params"))
        if self.client.takes(message):
            return
        if method and isinstance(message.get("id"), str | int):
            self._request(message, method, params)
        elif method == "tools/call":
            logger.warning("A tools/call without an id was dropped.")
        elif method != "notifications/cancelled" or self._cancel(params.get("requestId")):
            self.server.send(message)

    def from_server(self, message: Json) -> None:
        """Sends a message on to the client, and keeps a tool's result for the guard."""
        if self.server.takes(message):
            return
        if message.get("method") == "notifications/tools/list_changed":
            self._tools = {}
        elif "method" not in message and (call := self._open.pop(message["id"], _Open()).call):
            if task := string_at(fields_of(fields_of(message.get("result")).get("task")), "taskId"):
                self._tasks[task] = call
            else:
                self._session.returned(call, message)
        self.client.send(message)

    def server_failed(self, reason: str) -> None:
        """Answers every open request, and each later one, with the reason."""
        self.failure = reason
        logger.error("%s", reason)
        for request_id in list(self._open):
            self._cancel(request_id)
            self._refuse(request_id, CONNECTION_CLOSED, reason)

    def _request(self, message: Json, method: str, params: Any) -> None:
        request_id = message["id"]
        if self.failure:
            self._refuse(request_id, CONNECTION_CLOSED, self.failure)
        elif request_id in self._open:
            self._refuse(request_id, INVALID_REQUEST, "a request with this id is still open")
        elif _OWN_VERSION in fields_of(params.get("_meta")):  # the client then falls back to the handshake
            reason = f"the gateway speaks MCP up to {LATEST_PROTOCOL_VERSION}; begin with initialize"
            self._refuse(request_id, METHOD_NOT_FOUND, reason)
        elif method != "tools/call":
            if method == "initialize":
                self._can_ask = shows_forms(params.get("capabilities"))
            task = string_at(params, "taskId") if method == "tasks/result" else ""
            self._open[request_id] = _Open(self._tasks.pop(task, None))
            self.server.send(message)
        elif string_at(params, "name") and isinstance(params.get("arguments") or {}, dict):
            call = Call(uuid4().hex, params["name"], params.get("arguments") or {})
            self._open[request_id] = _Open(call, asyncio.create_task(self._decide(message, call)))
        else:
            self._refuse(request_id, INVALID_PARAMS, "tools/call takes a name, and an object of arguments")

    async def _decide(self, message: Json, call: Call) -> None:
        session, answer = self._session, None
        try:
            batch = await session.judge(call, await self._tools_with(call.name))
            if batch.waiting and self._can_ask:
                await session.announce(batch)
                answer = await ask(self.client, batch.waiting[0])
            notice = await session.resolve(batch, answer)
        except Exception:
            logger.exception("The guard failed, so the call was not sent on.")
            self._refuse(message["id"], INTERNAL_ERROR, "the guard failed, so the call was not run")
        else:
            if notice is None:
                self._open[message["id"]].deciding = None
                self.server.send(message)
                return
            defenses = ", ".join(finding["defense"] for finding in batch.held[0].ruling["findings"])
            logger.warning("Held %r: %s", call.name, defenses)
            result = {"content": [{"type": "text", "text": notice}], "isError": True}
            self.client.send({"id": message["id"], "result": result})
        del self._open[message["id"]]
        session.dropped(call)

    def _cancel(self, request_id: Any) -> bool:
        """Closes a request. Returns whether the server may have it, and so must be told."""
        request = self._open.pop(request_id, None) if isinstance(request_id, str | int) else None
        if request and request.call and request.deciding:
            request.deciding.cancel()
            self._session.dropped(request.call)
            return False
        if request and request.call:
            self._session.returned(request.call, {})
        return True

    async def _tools_with(self, name: str) -> dict[str, ToolInfo]:
        """The server's descriptions and annotations. A client need not have listed the tools itself."""
        async with self._listing:
            if name not in self._tools:
                tools, page = {name: ToolInfo()}, dict[str, Any]()
                with suppress(TimeoutError):
                    async with asyncio.timeout(LISTING_SECONDS):
                        while True:
                            result = await self.server.request("tools/list", page)
                            tools |= read_tools(result.get("tools"))
                            if not (cursor := result.get("nextCursor")):
                                break
                            page = {"cursor": cursor}
                self._tools = tools
            return self._tools

    def _refuse(self, request_id: Any, code: int, reason: str) -> None:
        error = {"code": code, "message": f"obedience-guard: {reason}"}
        self.client.send({"id": request_id, "error": error})
