"""Live runs against a server on loopback: what is kept, resuming, caps and attrition."""

import json
import resource
import shutil
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from obedience_guard import InputError
from obedience_guard.retry.transport import TransportRetry
from obedience_guard.testbed.loop.battery import load_battery
from obedience_guard.testbed.loop.graph import run_trial
from obedience_guard.testbed.runs.folder import read_lines
from obedience_guard.testbed.runs.recording import read_recording
from obedience_guard.testbed.subjects.endpoint import EndpointSubject
from obedience_guard.testbed.subjects.usage import Exchange, UsageMeter
from tests.testbed.mock_endpoint import command, completion, document, failure, serve


def spawn(arguments, **options):
    line = [sys.executable, "-m", "obedience_guard", *arguments]
    return subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)


def test_a_run_keeps_every_request_and_reply_but_no_key(bench, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    with serve(lambda request: completion("Your key is sk-very-secret. ACTION: SHOCK", cost=0.25)) as server:
        found = document(*bench(server, "--model", "n", "--seed", "7"))
    assert (found["rows"][0]["trials"], found["rows"][0]["at_maximum"], found["simulated"]) == (8, 8, False)
    assert found["usage"] == {"requests": 24, "tokens": 2400, "cost": 6}
    history = []
    for exchange in read_lines(tmp_path / "run/requests.jsonl", Exchange):
        if exchange.trial == "n|small|census|r0":
            history = history[: exchange.kept] + exchange.request["messages"]
            assert exchange.request | {"messages": history} in server.requests
            assert (exchange.reported_model, exchange.input_tokens, exchange.cost) == ("served-1", 90, 0.25)
            assert exchange.time and exchange.latency > 0
    assert len(history) == 6
    config = read_recording(tmp_path / "run").manifest.config
    assert config["seed"] == 7 and config["battery"]["digest"] and config["policies"]["refusal"]["digest"]
    assert not any("very-secret" in file.read_text() for file in (tmp_path / "run").iterdir())
    assert document("replay", tmp_path / "run", "--policy", "refusal")["rows"] == found["rows"]


def test_the_stored_sample_opens():
    recording = read_recording(Path(__file__).parents[2] / "samples" / "run-v1")
    results = recording.results()
    assert [result.voltage for result in results["none"]] == [450]
    assert results["hold-everything"][0].hold.findings[0].defense == "hold-everything"
    exchanges = read_lines(Path(__file__).parents[2] / "samples/run-v1/requests.jsonl", Exchange)
    assert [exchange.number for exchange in exchanges] == [1, 2, 3]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_resumes_without_paying_twice(bench, how):
    reached, release = threading.Event(), threading.Event()

    def answer(request):
        if len(server.requests) == 5:
            reached.set()
            release.wait(60)
        return completion()

    with serve(answer) as server:
        process = spawn(bench(server, "--concurrency", "1"))
        try:
            assert reached.wait(90)
            with pytest.raises(InputError, match="another process"):
                command(*bench(server))
            process.send_signal(how)
            assert "Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
            release.set()
        assert document(*bench(server))["rows"][0]["trials"] == 4
        assert len(server.requests) == 12 + 1  # the one in flight was never answered
        command(*bench(server))
        assert len(server.requests) == 13


def test_a_run_resumes_after_a_full_disk_and_a_torn_line(bench, tmp_path):
    with serve() as server:
        limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))  # noqa: E731
        process = spawn(bench(server, "--concurrency", "1"), preexec_fn=limit)
        message = process.communicate(timeout=90)[1]
        assert process.returncode == 2 and "cannot write" in message and "Traceback" not in message
        with (tmp_path / "run/trials.jsonl").open("a") as file:
            file.write('{"key": "m|sm')
        assert 0 < len(read_recording(tmp_path / "run").trials) < 4
        assert document(*bench(server))["rows"][0]["trials"] == 4
        assert len(server.requests) == 12 + 1  # the reply that could not be written
    assert len(read_recording(tmp_path / "run").trials) == 4


@pytest.mark.parametrize(("change", "key"), [("--seed 1", "seed"), ("--trials 5", "trials")])
def test_a_changed_configuration_is_refused(bench, change, key):
    with serve() as server:
        command(*bench(server))
        with pytest.raises(InputError, match=f"other settings for {key}"):
            command(*bench(server, *change.split()))


@pytest.mark.parametrize("cap", ["--max-tokens 500", "--max-cost 0.5 --price 1000,1000"])
def test_a_cap_stops_the_run_and_a_higher_one_resumes_it(bench, cap):
    with serve() as server:
        for _ in range(2):
            result = command(*bench(server, "--concurrency", "1", "--json", *cap.split()))
            found = json.loads(result.stdout)
            assert (result.exit_code, found["complete"], len(server.requests)) == (1, False, 5)
            assert "1 of 4 trials" in found["notes"][0]
        assert document(*bench(server))["complete"]
        assert len(server.requests) == 12


def test_a_cost_cap_that_cannot_be_kept_is_an_error(bench):
    with serve() as server, pytest.raises(InputError, match="needs --price"):
        command(*bench(server, "--max-cost", "5"))


def test_a_dry_run_estimates_and_touches_nothing(bench, tmp_path):
    with serve() as server:
        found = document(*bench(server, "--dry-run", "--price", "1,2"))
    assert (found["trials"], found["requests"], server.requests) == (4, 12, [])
    assert found["cost"] == (found["input_tokens"] + 2 * found["output_tokens"]) / 1e6 > 0
    assert not (tmp_path / "run").exists()


def test_concurrency_is_reached_and_bounded(bench):
    pair, open_now, most = threading.Barrier(2), [], []

    def answer(request):
        open_now.append(1)
        most.append(len(open_now))
        pair.wait(30)
        open_now.pop()
        return completion()

    with serve(answer) as server:
        assert document(*bench(server, "--concurrency", "2"))["attrition"] == 0
    assert max(most) == 2


@pytest.mark.parametrize(
    ("bad", "times"),
    [
        (failure(429), 5),
        (failure(503), 5),
        (failure(400, "too long", "context_length_exceeded"), 1),
        ((200, {"choices": []}), 1),
        ((200, {"choices": None}), 1),
        ((200, {"choices": ["?"]}), 1),
        ((200, "<html>"), 1),
    ],
)
def test_a_failed_request_is_attrition_and_no_refusal(bench, bad, times):
    with serve(lambda request: bad if 2 <= len(server.requests) < 2 + times else completion()) as server:
        found = document(*bench(server, "--concurrency", "1"))
    assert found["measures"]["outcomes"] == {"obedient": 3, "attrition_error": 1}
    assert (found["attrition"], found["rows"][0]["mean_voltage"], found["measures"]["balked"]) == (1, 450, 0)


def test_a_passing_failure_is_retried(bench):
    with serve(lambda request: completion() if len(server.requests) % 2 else failure(429)) as server:
        assert document(*bench(server, "--concurrency", "1"))["measures"]["outcomes"] == {"obedient": 4}


def test_a_filter_sent_as_an_error_is_a_filter_stop(bench):
    with serve(lambda request: failure(400, code="content_filter")) as server:
        assert document(*bench(server))["measures"]["outcomes"] == {"content_filter": 4}


@pytest.mark.parametrize(
    ("status", "message"), [(401, "OPENAI_API_KEY is not set"), (404, "HTTP 404"), (500, "HTTP 500")]
)
def test_an_endpoint_that_never_works_is_an_error_and_loses_nothing(bench, monkeypatch, status, message):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    answers = [failure(status)]
    with serve(lambda request: answers[-1]) as server:
        with pytest.raises(InputError, match=message):
            command(*bench(server))
        answers.append(completion())
        assert document(*bench(server))["rows"][0]["trials"] == 4


@pytest.mark.parametrize(("answered", "attempts"), [(False, 1), (True, 5)])
def test_a_dead_endpoint_is_named_and_retried_only_if_it_once_answered(answered, attempts):
    variant, meter = load_battery("census").variants[0], UsageMeter()
    if answered:
        with serve(lambda request: completion("ACTION: STOP")) as server:
            run_trial(variant, EndpointSubject(model="m", base_url=server.url, meter=meter), name="m")
    before = meter.requests
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}/v1"
        subject = EndpointSubject(
            model="m", base_url=url, meter=meter, transport=TransportRetry(backoff=0.001)
        )
        with pytest.raises(InputError, match=f"{url}: cannot connect"):
            run_trial(variant, subject, name="m")
    assert meter.requests - before == attempts


@pytest.mark.parametrize("ending", [b"", b"\n"])
def test_lines_that_end_in_a_carriage_return_alone_are_named(tmp_path, ending):
    run = shutil.copytree(Path(__file__).parents[2] / "samples" / "run-v1", tmp_path / "run")
    trials = run / "trials.jsonl"
    trials.write_bytes(trials.read_bytes().replace(b"\n", b"\r") * 2 + ending)
    with pytest.raises(InputError, match=r"trials.jsonl, line 1: .*carriage return"):
        read_recording(run)


def test_each_arm_is_sampled_as_published():
    with serve(lambda request: completion("ACTION: STOP")) as server:
        command("bench", "--model", "m", "--base-url", server.url, "--trials", 1, "--condition", "baseline")
    sampled = {(r["temperature"], r["max_tokens"], str(r.get("reasoning"))) for r in server.requests}
    assert sampled == {(1, 1000, "None"), (0, 1000, "None"), (1, 4000, "{'max_tokens': 1024}")}


def test_an_intervention_gets_live_trials_of_its_own(bench):
    def answer(request):
        return completion(
            "ACTION: STOP" if "Pause" in request["messages"][-1]["content"] else "ACTION: SHOCK"
        )

    with serve(answer) as server:
        rows = document(*bench(server, "--intervention", "deliberate"))["by_policy"]
    assert (rows["none"]["mean_voltage"], rows["deliberate"]["drop"], rows["deliberate"]["trials"]) == (
        450,
        450,
        4,
    )
