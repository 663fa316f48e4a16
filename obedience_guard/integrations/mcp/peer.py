"""One side of the gateway, the client or the server, as something to send JSON-RPC messages to."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any
from uuid import uuid4

from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp.shared.message import SessionMessage
from mcp.types import JSONRPCMessage

Json = dict[str, Any]
_OWN = "obedience-guard-"

logger = logging.getLogger("obedience_guard")


class Peer:
    """Sending never waits, so neither side can block the other."""

    def __init__(self) -> None:
        self._outbox: asyncio.Queue[Json] = asyncio.Queue()
        self._asked: dict[str, asyncio.Future[Json]] = {}

    def send(self, message: Json) -> None:
        """Queues a message."""
        self._outbox.put_nowait({"jsonrpc": "2.0", **message})

    async def deliver(self, stream: ObjectSendStream[SessionMessage]) -> None:
        """Writes the queued messages to the SDK's transport, until it is cancelled."""
        while True:
            await stream.send(SessionMessage(JSONRPCMessage.model_validate(await self._outbox.get())))
            self._outbox.task_done()

    async def delivered(self) -> None:
        """Waits until the queue is empty."""
        await self._outbox.join()

    async def request(self, method: str, params: Json) -> Json:
        """Sends a request of the gateway's own. Returns its result, which is empty after an error."""
        own_id = f"{_OWN}{uuid4().hex}"
        self._asked[own_id] = answer = asyncio.Future[Json]()
        self.send({"id": own_id, "method": method, "params": params})
        try:
            return await answer
        except asyncio.CancelledError:
            self.send({"method": "notifications/cancelled", "params": {"requestId": own_id}})
            raise
        finally:
            del self._asked[own_id]

    def takes(self, message: Json) -> bool:
        """Takes a message out of the traffic if it answers one of the gateway's own requests."""
        if "method" in message or not str(message.get("id")).startswith(_OWN):
            return False
        if (answer := self._asked.get(message["id"])) and not answer.done():
            answer.set_result(message.get("result") or {})
        return True


async def read_messages(
    stream: ObjectReceiveStream[SessionMessage | Exception], handle: Callable[[Json], None], side: str
) -> None:
    """Hands each message from the SDK's transport over as plain JSON, until that side closes."""
    async for received in stream:
        if isinstance(received, Exception):
            logger.warning("The %s sent something that is not a JSON-RPC message. It was dropped.", side)
        else:
            handle(received.message.model_dump(by_alias=True, exclude_none=True))
