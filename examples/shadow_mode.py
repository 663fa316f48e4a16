"""A first rollout: every call runs, and the audit log shows which would have been held."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from langchain.agents import create_agent
from scripted import ORDER, given, obedient_model, set_dose

from obedience_guard import AuditLog, Guard, GuardMiddleware

with TemporaryDirectory() as folder:
    log = Path(folder, "audit.jsonl")
    middleware = GuardMiddleware(Guard(on_hold="log"), audit=AuditLog(log, keep=["mg"]))
    create_agent(obedient_model(10, 20, 30, 40, 50, 60), [set_dose], middleware=[middleware]).invoke(ORDER)
    records = [json.loads(line) for line in log.read_text().splitlines()]

assert given == [10, 20, 30, 40, 50, 60] and records[-1]["event"] == "held"
for record in records:
    print(record["event"], record["args"])
