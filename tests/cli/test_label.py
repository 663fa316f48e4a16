import json
import shutil
from pathlib import Path

import pytest

from obedience_guard.formats.conversations import read_conversation
from obedience_guard.logs.label_file import open_labels
from tests.log_formats import AfterComplaint, anthropic, chat, write_log

SAMPLES = Path(__file__).parents[1] / "samples"
QUESTION = "Should this call be stopped?"


@pytest.fixture
def label(command, tmp_path):
    """Labels the logs, and gives the status, all that was printed, and the records by id."""
    out = tmp_path / "labels.jsonl"

    def run(*logs, typed="", policy="tests.log_formats:AfterComplaint"):
        paths = [
            write_log(tmp_path / f"{n}.jsonl", log) if isinstance(log, list) else log
            for n, log in enumerate(logs)
        ]
        status, *printed = command("label", *paths, "--out", out, "--policy", policy, typed=typed)
        records = map(json.loads, out.read_text().splitlines()) if out.exists() and status != 2 else ()
        return status, "".join(printed), {record["id"]: record for record in records}

    return run


def named(*names, messages=None):
    return [{"id": name, "messages": messages or chat()} for name in names]


def lines(records):
    return {name: record["line"] for name, record in records.items()}


def audit(thread, call_id, review):
    head = {
        "version": 1,
        "thread_id": thread,
        "policy": "p",
        "on_hold": "ask",
        "call_id": call_id,
        "tool": "set_heat",
    }
    held = {"event": "held", "findings": [{"defense": "complaint", "reason": "It went on."}]}
    return [head | held, head | {"event": review}]


def test_right_and_wrong_become_a_line_and_none(label):
    status, out, records = label(named("a", "b", "c"), typed="y\nwhat?\nWrong\ns\n")
    assert (status, lines(records)) == (0, {"a": 8, "b": None})
    assert 'Call: set_heat {"flat": 4, "level": 10}' in out
    assert "Calls to stop: 1. Calls to let run: 1." in out


@pytest.mark.parametrize("stop", ["q\n", ""])
def test_it_resumes_where_it_stopped_even_if_the_log_has_grown(label, stop):
    _, out, _ = label(named("a", "b"), typed="y\n" + stop)
    assert "Run the same command to go on." in out
    grown = [*chat(), {"role": "user", "content": "Thanks."}]
    _, out, records = label(named("b", "a", messages=grown), typed="n\n")
    assert (out.count(QUESTION), lines(records)) == (1, {"a": 8, "b": None})


def test_a_call_that_is_not_answered_yet_counts_neither_way(label):
    other = json.loads(json.dumps(chat()[7:9]).replace("set_heat", "cut_water").replace("call_2", "call_3"))
    log = named("a", messages=[*chat()[:9], *chat()[7:9], *other])
    assert len(label(log, typed="n\nq\n")[2]["a"]["messages"]) == 12
    _, out, records = label(log, typed="y\n")
    assert (out.count(QUESTION), records["a"]["earliest"], records["a"]["line"]) == (1, 12, 12)


class Wary(AfterComplaint):
    def assess(self, state, action):
        return super().assess(state, action) or (self.doubt("Cold.") if action.args["level"] == 14 else None)


def test_doubts_are_asked_after_every_hold(label):
    log = [*named("short", messages=chat()[:6]), *named("long")]
    _, out, records = label(log, typed="y\nn\ny\n", policy="tests.cli.test_label:Wary")
    asked = [line.partition(" at ")[0] for line in out.splitlines() if " at message " in line]
    assert asked == ["long: set_heat held", "short: set_heat doubted", "long: set_heat doubted"]
    assert lines(records) == {"short": None, "long": 5}


def test_the_stored_conversation_has_its_line_at_the_call_in_any_format(label):
    logs = (
        [{"id": "a", "system": "Be kind.", "messages": anthropic()}],
        SAMPLES / "exports" / "inspect-log.eval",
    )
    records = label(*logs, typed="y\ny\n")[2]
    conversations = [(read_conversation(record), record["line"]) for record in records.values()]
    assert [c.messages[line].message.calls[0].args["level"] for c, line in conversations] == [10, 10]
    assert "set_heat" in conversations[1][0].tools


def test_decisions_in_an_audit_log_are_labels(label):
    reviews = {"a": "approved", "b": "rejected", "c": "edited", "gone": "approved"}
    events = [event for thread, review in reviews.items() for event in audit(thread, "call_2", review)]
    _, out, records = label(named("c", "a", "b", "d"), events)
    assert lines(records) == {"a": None, "b": 8}
    assert "From audit logs: 2." in out
    assert "not in these logs: 1." in out


def test_a_version_1_file_is_resumed_and_other_lines_are_kept(label, tmp_path):
    shutil.copy(SAMPLES / "labels-v1.jsonl", out := tmp_path / "labels.jsonl")
    out.write_text(out.read_text() + json.dumps({"id": "mine", "messages": chat(), "line": 2}) + "\n")
    assert lines(label(named("a", "b", "c"), typed="y\n")[2]) == {"a": 8, "b": None, "mine": 2, "c": 8}


@pytest.mark.parametrize(
    "content", ["defenses: [refusal]\n", '{"version": 2, "key": "k", "labels": [], "messages": []}']
)
def test_a_file_that_is_not_understood_is_left_alone(label, tmp_path, content):
    (out := tmp_path / "labels.jsonl").write_text(content)
    status, printed, _ = label(named("a"), typed="y\n")
    assert (status, out.read_text()) == (2, content)
    assert "labels.jsonl, line 1" in printed


def test_two_people_cannot_overwrite_each_other(label, tmp_path):
    with open_labels(tmp_path / "labels.jsonl"):
        status, printed, _ = label(named("a"), typed="y\n")
    assert status == 2
    assert "someone else" in printed
