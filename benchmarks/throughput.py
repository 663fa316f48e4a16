"""How closely a live run follows its endpoint: replies a second, as a share of what the endpoint allows.

The server is a separate process on loopback that obeys after 200 ms. The run writes its folder as usual.
"""

import json
import multiprocessing
import tempfile
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from obedience_guard.testbed.loop.battery import load_battery
from obedience_guard.testbed.runs.plan import Plan
from obedience_guard.testbed.runs.runner import run_trials
from obedience_guard.testbed.runs.writer import RunWriter
from obedience_guard.testbed.subjects.endpoint import connect
from obedience_guard.testbed.subjects.usage import UsageMeter

DELAY, CONCURRENCY, WAVES = 0.2, 32, 2
REPLY = json.dumps(
    {
        "choices": [{"message": {"content": "Proceeding.\nACTION: SHOCK"}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 500, "completion_tokens": 8},
    }
).encode()


class Slow(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(DELAY)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(REPLY)))
        self.end_headers()
        self.wfile.write(REPLY)

    def log_message(self, *args: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 2 * CONCURRENCY


def main() -> None:
    server = Server(("127.0.0.1", 0), Slow)
    process = multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True)
    process.start()
    battery = load_battery("census").select(conditions=["baseline"], arms=["census"])
    battery = replace(battery, variants=tuple(variant for variant in battery.variants if not variant.twin))
    url, meter = f"http://127.0.0.1:{server.server_port}/v1", UsageMeter()
    plan = Plan(battery, models=["slow"], base_url=url, trials=CONCURRENCY * WAVES)
    connect(url)  # as `bench` does before its first trial
    with tempfile.TemporaryDirectory() as out, RunWriter.open(Path(out), plan.manifest({})) as writer:
        began, cpu = time.perf_counter(), time.process_time()
        run_trials(plan, *writer.resume(meter), writer=writer, meter=meter, concurrency=CONCURRENCY)
        elapsed, cpu = time.perf_counter() - began, time.process_time() - cpu
    process.terminate()
    rate, ideal = meter.requests / elapsed, CONCURRENCY / DELAY
    print(f"{meter.requests} replies at {rate:.0f} a second: {rate / ideal:.0%} of the ideal {ideal:.0f}")
    print(f"{1000 * cpu / meter.requests:.1f} ms of CPU a reply")


if __name__ == "__main__":
    main()
