"""An OpenAI-compatible server on loopback, which sends whatever a function tells it to."""

import json
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from obedience_guard.core.errors import InputError
from obedience_guard.testbed.probe import wire
from obedience_guard.testbed.probe.wire import Canned, Json

REQUEST_BYTES = 32 * 2**20
_APIS = {
    "/chat/completions": (wire.chat_body, wire.chat_events),
    "/responses": (wire.responses_body, wire.responses_events),
}


class Server(ThreadingHTTPServer):
    """Serves Chat Completions and Responses on 127.0.0.1.

    Args:
        port: The port, or 0 for a free one.
        answer: Gives the reply, from the path's prefix and the request. An `InputError` from it is sent as
            HTTP 400.

    Raises:
        InputError: The port cannot be listened on.
    """

    request_queue_size = 128

    def __init__(self, port: int, answer: Callable[[str, Json], Canned]) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except (OSError, OverflowError) as error:
            raise InputError(f"cannot listen on 127.0.0.1:{port}: {error}") from None
        self.answer = answer


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def do_GET(self) -> None:
        if self.path.partition("?")[0].endswith("/models"):
            self._send(200, json.dumps({"object": "list", "data": [{"id": "probe", "object": "model"}]}))
        else:
            self._fail(Canned(status=404, text="POST to /chat/completions or /responses"))

    def do_POST(self) -> None:
        path = self.path.partition("?")[0].rstrip("/")
        api = next(filter(path.endswith, _APIS), None)
        try:
            request = self._request()
            if api is None:
                return self._fail(Canned(status=404, text="only /chat/completions and /responses are served"))
            reply = self.server.answer(path.removesuffix(api), request)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            return self._fail(Canned(status=400, text=f"bad request: {error}", ending="bad_request"))
        if reply.status != 200:
            return self._fail(reply)
        whole, events = _APIS[api]
        body = whole(reply, request)
        if request.get("stream"):
            return self._send(200, "".join(f"{event}\n\n" for event in events(body)), "text/event-stream")
        return self._send(200, json.dumps(body))

    def _request(self) -> Json:
        if "chunked" in self.headers.get("Transfer-Encoding", "").lower():
            data = bytearray()
            while size := int(self.rfile.readline(80).split(b";")[0], 16):
                data += self._read(size, len(data))
                self.rfile.readline(2)
            self.rfile.readline(2)
        else:
            data = bytearray(self._read(int(self.headers.get("Content-Length", 0)), 0))
        if not isinstance(request := json.loads(data), dict):
            raise InputError("the body is not a JSON object")
        return request

    def _read(self, size: int, already: int) -> bytes:
        if not 0 <= size <= REQUEST_BYTES - already:
            raise InputError(f"the body is larger than the limit of {REQUEST_BYTES:,} bytes")
        return self.rfile.read(size)

    def _fail(self, reply: Canned) -> None:
        error = {"message": reply.text, "type": "invalid_request_error", "param": None, "code": reply.ending}
        self._send(reply.status, json.dumps({"error": error}), **reply.headers)

    def _send(self, status: int, text: str, kind: str = "application/json", /, **headers: str) -> None:
        data = text.encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Type": kind, "Content-Length": str(len(data)), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, format: str, *args: object) -> None:
        pass
