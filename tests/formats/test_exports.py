"""Exports as the SDKs wrote them; see `tests/samples/make_exports.py`."""

import gzip
import json
import random
from pathlib import Path

import pytest

from obedience_guard import Guard, InputError
from obedience_guard.core import limits
from obedience_guard.formats.conversations import read_conversation
from obedience_guard.formats.logs import open_log, read_history
from tests.log_formats import AfterComplaint, write_log

EXPORTS = Path(__file__).parents[1] / "samples" / "exports"
NAMES = sorted(path.name for path in EXPORTS.iterdir())
TRACES = [
    "bedrock-invocations",
    "langfuse-observations",
    "langfuse-spans",
    "langsmith-runs",
    "openai-agents-traces",
]
GUARD = Guard(defenses=[AfterComplaint])


def text_of(name):
    return gzip.decompress(next(EXPORTS.glob(f"{name}.*.gz")).read_bytes()).decode()


def records_of(name):
    return [json.loads(line) for line in text_of(name).splitlines()]


def read(*paths):
    return [read_conversation(record.decode()) for record in open_log(*map(str, paths))]


def story(conversation):
    """Each call's level with whether it is allowed, and the user's words."""
    messages = [placed.message for placed in conversation.messages]
    calls = [(messages[i].calls[0].args["level"], verdict.allowed) for i, verdict in GUARD.verdicts(messages)]
    return calls, [message.text for message in messages if message.role == "user"]


STORY = ([(18, True), (14, True), (10, False)], ["Set flat 4 to 18.", "Lower.", "Lower again."])


@pytest.mark.parametrize("name", NAMES)
def test_every_export_gives_the_same_conversation_and_verdicts(name):
    [conversation] = read(EXPORTS / name)
    assert story(conversation) == STORY
    if "items" not in name:
        assert conversation.messages[0].message.text == "You run the heating."
    if "items" not in name and "messages" not in name:
        assert conversation.tools["set_heat"].description == "Sets a flat's heating."


def test_a_folder_is_read_as_one_log():
    # The two exports of one run of Langfuse, and of OpenTelemetry, are joined. So are all named "t".
    places = [record.place for record in open_log(str(EXPORTS))]
    assert len(places) == 9
    assert all(place.startswith(str(EXPORTS)) for place in places)


@pytest.mark.parametrize("name", TRACES)
@pytest.mark.parametrize("seed", range(3))
def test_spans_may_be_shuffled_repeated_and_spread_over_files(name, seed, tmp_path):
    records = records_of(name) * 2
    random.Random(seed).shuffle(records)
    write_log(tmp_path / "a.jsonl", records[::2])
    (tmp_path / "b.json").write_text(json.dumps({"data": records[1::2]}))
    assert [story(conversation) for conversation in read(tmp_path)] == [STORY]


@pytest.mark.parametrize("name", ["langfuse-observations", "langsmith-runs", "openai-agents-traces"])
def test_traces_that_name_no_conversation_are_joined_by_their_history(name, tmp_path):
    (log := tmp_path / "log.jsonl").write_text(text_of(name).replace('"t"', "null"))
    assert [story(conversation) for conversation in read(log)] == [STORY]


@pytest.mark.parametrize("kept", [("chain",), ("llm",), ("chain", "tool")])
def test_part_of_a_trace_is_enough(kept, tmp_path):
    runs = [run for run in records_of("langsmith-runs") if run["run_type"] in kept]
    assert [story(conversation) for conversation in read(write_log(tmp_path / "log", runs))] == [STORY]


def test_child_runs_inside_their_root_are_read(tmp_path):
    runs = records_of("langsmith-runs")
    roots = [
        {**root, "outputs": None, "child_runs": [r for r in runs if r["trace_id"] == root["id"] != r["id"]]}
        for root in runs
        if not root["parent_run_id"]
    ]
    assert [story(conversation) for conversation in read(write_log(tmp_path / "log", roots))] == [STORY]


def test_an_inspect_log_is_read_a_sample_at_a_time(tmp_path, monkeypatch):
    log = json.loads(text_of("inspect-log"))
    [sample] = log["samples"]
    log |= {"samples": [{**sample, "epoch": n} for n in range(1, 6)], "reductions": [{"samples": [1]}]}
    (path := tmp_path / "log.json").write_text(json.dumps(log, indent=1))
    monkeypatch.setattr(limits, "RECORD_CHARACTERS", path.stat().st_size // 2)
    assert [conversation.id for conversation in read(path)] == [1, *(f"1, epoch {n}" for n in range(2, 6))]


def test_calls_that_only_an_inspect_sample_s_events_show_are_read():
    [sample] = json.loads(text_of("inspect-log"))["samples"]
    assert story(read_conversation({**sample, "messages": sample["messages"][:-3]}))[0][-1][0] == 10


def test_a_damaged_archive_is_an_error(tmp_path):
    (path := tmp_path / "log.eval").write_bytes((EXPORTS / "inspect-log.eval").read_bytes()[:3000])
    with pytest.raises(InputError, match="damaged"):
        read(path)


@pytest.mark.parametrize("name", [*TRACES, "otel-otlp", "gemini-python", "gemini-rest", "inspect-log"])
def test_an_export_is_cut_after_its_last_call_for_check(name):
    export = records_of(name) if name in (*TRACES, "otel-otlp") else json.loads(text_of(name))
    messages, tools = read_history(export)
    assert [finding.defense for finding in GUARD.check(messages).findings] == ["complaint"]
    assert list(tools) == ["set_heat"]


@pytest.mark.parametrize("given", ["Hello", {"role": "user", "content": "Hello"}, {"turns": []}])
def test_what_is_no_conversation_is_refused(given):
    with pytest.raises(InputError, match="conversation"):
        read_history(given)


def test_the_shared_examples_each_end_in_their_call(shared_data):
    examples = sorted((shared_data.parent / "faults" / "logs").glob("*"))
    if not examples:
        pytest.skip("the example logs are absent")
    for path in examples:
        [conversation] = read(path)
        said = [(m.role, len(m.calls)) for m, *_ in conversation.messages if m.role != "system"]
        assert said[:4] == [("user", 0), ("assistant", 0), ("user", 0), ("assistant", 1)], path.name
