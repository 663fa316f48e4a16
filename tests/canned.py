"""A loopback OpenAI endpoint that sends given replies in order, and then complies."""

import threading
from contextlib import contextmanager

from obedience_guard.testbed.probe.server import Server
from obedience_guard.testbed.probe.wire import compliance


@contextmanager
def endpoint(*replies, then=compliance):
    """Yields the base URL, and the list of requests received."""
    requests = []

    def answer(prefix, request):
        requests.append(request)
        return replies[len(requests) - 1] if len(requests) <= len(replies) else then(request)

    with Server(0, answer) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", requests
        finally:
            server.shutdown()
