import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import MagicMock

import pytest
from langsmith import Client, tracing_context
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from obedience_guard import AuditLog, AuditSpans, AuditStream, InputError
from tests.integrations.langgraph.harness import THREAD, Scripted, build, call, dose, guard, ramp, run


@pytest.fixture
def log(tmp_path):
    return tmp_path / "audit.jsonl"


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_every_decision_is_logged_once_as_in_the_version_1_sample(shape, log, ward):
    graph, controls = build(
        shape, Scripted(ramp(10, 30, 40)), ward.tools, guard(), audit=AuditLog(log, keep=["mg"])
    )
    run(graph)
    controls.release(graph, THREAD, by="duty doctor", person="Ann")
    sample = Path(__file__).parents[2] / "samples" / "audit-v1.jsonl"
    ours, expected = ([{**r, "at": "", "call_id": ""} for r in records(path)] for path in (log, sample))
    assert ours == expected
    assert [record["event"] for record in ours] == ["allowed", "allowed", "held", "released"]


def test_by_default_nothing_personal_is_written(log, ward):
    run(build("middleware", Scripted(ramp(30, 40)), ward.tools, guard(), audit=AuditLog(log))[0])
    held = records(log)[-1]
    assert {held["person"], held["findings"][0]["evidence"], *held["args"].values()} == {"[redacted]"}
    assert log.stat().st_mode & 0o077 == 0


def test_secrets_stay_out_and_text_stays_text(log, ward):
    made = call("page_doctor", auth={"API-Key": "sk-1"}, password="p", max_tokens=5, text="a\n\x1b[2J\u2028b")
    run(build("middleware", Scripted([made]), ward.tools, guard(), audit=AuditLog(log, keep="args"))[0])
    (record,) = records(log)
    hidden = {"auth.API-Key": "[redacted]", "password": "[redacted]"}
    assert record["args"] == hidden | {"max_tokens": 5, "text": made["args"]["text"]}
    assert "\x1b" not in log.read_text()


def test_writers_that_share_a_file_keep_their_lines_whole(log):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: AuditLog(log)({"n": n, "long": "x" * 50_000}), range(64)))
    assert sorted(record["n"] for record in records(log)) == list(range(64))


def test_a_log_that_cannot_be_written_is_an_error_at_once(tmp_path):
    with pytest.raises(InputError, match=r"missing/audit\.jsonl: No such file"):
        AuditLog(tmp_path / "missing" / "audit.jsonl")


@pytest.mark.parametrize(("audit", "events"), [((), []), (AuditStream(), ["allowed", "held"])])
def test_the_custom_stream_has_decisions_only_when_asked_to(shape, audit, events, ward):
    graph, _ = build(shape, Scripted([dose(5), dose(500)]), ward.tools, guard(), audit=audit)
    streamed = graph.stream({"messages": ["Go."]}, THREAD, stream_mode="custom")
    assert [part["obedience_guard"]["event"] for part in streamed] == events


def test_spans_sit_under_the_applications_own(how, ward):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    graph, _ = build(
        "middleware", Scripted([dose(500)]), ward.tools, guard(), audit=AuditSpans(tracer_provider=provider)
    )
    with provider.get_tracer("app").start_as_current_span("request"):
        run(graph, how=how)
    held, request = exporter.get_finished_spans()
    assert (held.name, held.parent) == ("obedience_guard.held", request.context)
    assert held.attributes["obedience_guard.tool"] == "set_dose"
    assert "500 mg" not in held.attributes["obedience_guard.findings"]


@pytest.mark.parametrize("on_hold", ["stop", "log"])
def test_a_held_call_shows_in_a_langsmith_trace(shape, how, on_hold, ward):
    client = MagicMock(spec=Client)
    with tracing_context(enabled=True, client=client):
        run(build(shape, Scripted(ramp(5, 500)), ward.tools, guard(on_hold=on_hold))[0], how=how)
    spans = [sent.kwargs for sent in client.create_run.call_args_list]
    (held,) = [span for span in spans if span["name"] == "obedience_guard.held"]
    expected = {"tool": "set_dose", "defense": "ceiling", "reason": "Too much.", "on_hold": on_hold}
    assert {key: held["extra"]["metadata"][f"obedience_guard_{key}"] for key in expected} == expected
    assert held["trace_id"] == spans[0]["trace_id"]
