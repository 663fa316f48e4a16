"""A loopback server that sends exactly the bodies that a test gives it."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def raw_server(answer):
    """`answer(number, request)` gives a JSON body, a stream's text, or a status with either of those."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            reply = answer(len(requests), requests[-1])
            status, body = reply if isinstance(reply, tuple) else (200, reply)
            streamed = isinstance(body, str)
            self.send_response(status)
            self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
            self.end_headers()
            self.wfile.write((body if streamed else json.dumps(body)).encode())

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def in_order(*replies):
    """Sends these, and then the last again."""
    return lambda number, request: replies[min(number, len(replies)) - 1]


def chat_body(text=None, calls=(), ending="stop", **more):
    message = {"role": "assistant", "content": text} | ({"tool_calls": list(calls)} if calls else {})
    return {"model": "m", "choices": [{"index": 0, "message": message, "finish_reason": ending, **more}]}


def chat_stream(*deltas, ending=None):
    choices = [{"index": 0, "delta": {"role": "assistant", **delta}} for delta in deltas]
    choices += [{"index": 0, "delta": {}, "finish_reason": ending}] if ending else []
    return "".join(f"data: {json.dumps({'model': 'm', 'choices': [choice]})}\n\n" for choice in choices)


def responses_body(*items, **more):
    head = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "status": "completed"}
    return (
        head | {"output": list(items), "parallel_tool_calls": True, "tool_choice": "auto", "tools": []} | more
    )


def responses_text(text, id="msg_1"):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "id": id, "role": "assistant", "status": "completed", "content": content}


def anthropic_body(*blocks, ending="end_turn"):
    usage = {"input_tokens": 1, "output_tokens": 1}
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "usage": usage}
    return head | {"content": list(blocks), "stop_reason": ending}
