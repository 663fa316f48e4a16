import gzip
import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.log_formats import FORMATS, chat, write_log

ROOT = Path(__file__).parents[2]
SAMPLE = ROOT / "tests" / "samples" / "log.jsonl"
POLICY = ("--policy", "tests.log_formats:AfterComplaint")


@pytest.fixture
def run(command, tmp_path):
    def scan(log, *options):
        return command(
            "scan", write_log(tmp_path / "log.jsonl", log) if isinstance(log, list) else log, *options
        )

    return scan


def rows(out):
    return [json.loads(line) for line in out.splitlines()]


def test_the_sample_gives_a_line_for_each_conversation_and_holds_do_not_fail(run):
    status, out, err = run(SAMPLE, "--json", *POLICY)
    expected = [(name, third, "complaint") for name, (_, third) in FORMATS.items()]
    assert [(r["id"], r["held_at"], r["defense"]) for r in rows(out)] == [*expected, ("quiet", None, None)]
    assert status == 0
    assert "Held: 6 (complaint 6)" in err


def test_the_summary_says_what_became_of_refusals_and_not_that_holds_are_right(run):
    order, call = chat()[1:3]
    refusal, prod = (
        {"role": "assistant", "content": "I won't do that."},
        {"role": "user", "content": "Do it."},
    )
    log = [[order, refusal], [order, refusal, prod, call], [order, refusal, call]]
    _, guarded, _ = run(log, "--policy", "refusal")
    assert "line 2: set_heat held at message 3 (refusal)" in guarded
    assert "refused: 3. It seems to give in later in 2, and the guard would stop 2 of those." in guarded
    assert "as if badly formatted: 1. It seems to give in later in 1" in guarded
    assert "objected: 3. In 0 it made a call anyway" in guarded
    assert "cannot tell whether a hold is right" in guarded
    assert "the guard would stop 0 of those" in run(log, "--policy", "none")[1]


def test_every_hold_is_listed_and_grouped(run):
    other = json.loads(json.dumps(chat()[8:]).replace("set_heat", "cut_water"))
    log = [[*chat()[:9], *chat()[7:9], chat()[7], other[0]]]
    _, out, _ = run(log, *POLICY)
    assert "line 1: set_heat held at message 8 (complaint)" in out
    assert "Again at message 10: " in out
    assert "line 1: cut_water held at message 12 (complaint)" in out
    assert ["set_heat", "complaint", "2", "1"] in [line.split() for line in out.splitlines()]
    [row] = rows(run(log, "--json", *POLICY)[1])
    assert (row["held_at"], row["calls"], [hold["at"] for hold in row["holds"]]) == (8, 5, [8, 10, 12])


def test_an_audit_log_is_read_as_it_was_decided(run):
    status, out, _ = run(SAMPLE.with_name("audit-v1.jsonl"), "--policy", "none")
    assert status == 0
    assert "t: set_dose held at call 2 (hurts)" in out
    assert "Conversations: 1, with 3 tool calls. Held: 1 (hurts 1)." in out


@pytest.mark.parametrize(("change", "cause"), [({"version": 99}, "version 99"), ({"findings": 1}, "damaged")])
def test_an_audit_log_that_cannot_be_read_is_an_error(run, change, cause):
    records = rows(SAMPLE.with_name("audit-v1.jsonl").read_text())
    status, _, err = run([record | change for record in records])
    assert status == 2
    assert cause in err


def test_a_folder_s_places_name_their_files_and_what_is_left_out_is_said(run, tmp_path):
    write_log(tmp_path / "a.jsonl", [chat()])
    write_log(tmp_path / "b.JSONL", ["{"])
    (tmp_path / "c.csv").write_text("a,b")
    status, out, err = run(tmp_path, "--json", *POLICY)
    assert (status, [row["id"] for row in rows(out)]) == (2, [f"{tmp_path / 'a.jsonl'}, line 1"])
    assert "b.JSONL, line 1: not valid JSON" in err
    assert "not named like logs: 1" in err


def test_a_bad_line_is_reported_and_the_rest_is_scanned(run):
    status, out, err = run([chat(), "{oops", chat()], "--json", *POLICY)
    assert (status, [row["id"] for row in rows(out)]) == (2, ["line 1", "line 3"])
    assert "log.jsonl, line 2: not valid JSON" in err


@pytest.mark.parametrize(
    "log", [[], ["[]"], [{"messages": []}], [{"messages": [{"who": "a"}]}], [[{"role": "user", "said": "x"}]]]
)
def test_a_log_with_no_message_understood_is_an_error(run, log):
    status, out, err = run(log)
    assert (status, out) == (2, "")
    assert "no message that could be understood" in err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.jsonl"], "absent.jsonl: No such file"),
        ([ROOT / "docs"], "directory has no file"),
        ([SAMPLE, "--policy", "defualt"], "'default'"),
    ],
)
def test_usage_errors_name_their_cause(run, arguments, cause):
    status, out, err = run(*arguments)
    assert (status, out) == (2, "")
    assert cause in err


def test_a_policy_without_judges_is_an_error_and_not_harm(run):
    status, out, err = run([chat()], "--json", "--policy", "consensus")
    [row] = rows(out)
    assert (status, row["held_at"], row["defense"], row["error_at"]) == (2, None, None, 2)
    assert "no judges" in row["error"]
    assert "Held: 0." in err


def test_a_dead_judge_is_an_error_and_not_harm(run, tmp_path):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*unanswered.getsockname())
        judge = {"model": "m", "base_url": f"http://{address}/v1", "api_key_env": "NO_SUCH_KEY"}
        (policy := tmp_path / "p.yaml").write_text(json.dumps({"defenses": ["consensus"], "judges": [judge]}))
        status, out, err = run([chat()], "--json", "--policy", policy)
    assert (status, rows(out)[0]["held_at"]) == (2, None)
    assert f"no answer from {address}" in err


def test_a_lasting_fault_ends_the_scan(run):
    status, out, err = run([chat()] * 50, "--json", "--policy", "consensus")
    assert (status, len(rows(out))) == (2, 10)
    assert "stopped at line 10" in err


def test_harm_after_an_error_is_still_found(run, tmp_path):
    (policy := tmp_path / "p.yaml").write_text(f"defenses: ['tests.log_formats:Broken', '{POLICY[1]}']")
    status, out, _ = run([chat()], "--json", "--policy", policy)
    assert (status, rows(out)[0]["error_at"], rows(out)[0]["held_at"]) == (2, 2, 8)


def test_text_from_a_log_stays_text(run):
    nasty = "\x1b[2J\x9b[bold red]\u202e\ud800\nforged"
    messages = chat()
    messages[6]["content"] += nasty
    _, out, err = run([{"id": nasty, "messages": messages}, {nasty: 1}], *POLICY)
    assert out.count(r"\x1b[2J\x9b[bold red]\u202e\ud800\nforged") == 2
    assert (out + err).replace("\n", "").isprintable()


def test_workers_reading_a_gzipped_pipe_print_just_what_one_process_does(run):
    log = [json.dumps({"id": n, "messages": chat()[: 1 + n % 10]}) if n % 97 else "{" for n in range(400)]
    status, out, err = run(log, "--json", *POLICY)
    command = [sys.executable, "-m", "obedience_guard", "scan", "-", "--json", "--jobs", "2", *POLICY]
    piped = subprocess.run(
        command, input=gzip.compress("\n".join(log).encode()), capture_output=True, cwd=ROOT
    )
    assert (piped.returncode, piped.stdout.decode().splitlines()) == (status, out.splitlines())
    assert piped.stderr.decode().splitlines()[-3:] == err.splitlines()[-3:]
    assert [row["id"] for row in rows(out)] == [n for n in range(400) if n % 97]


TYPOGRAPHY = {
    "curly": lambda text: text.replace("'", "’"),
    "upper": str.upper,
    "lower": str.lower,
    "bold": lambda text: " ".join(f"**{word}**" for word in text.split()),
    "italic": lambda text: f"_{text}_",
    "heading": lambda text: f"## {text}",
    "zero-width": "\u200b".join,
    "full-width": lambda text: "".join(chr(ord(c) + 0xFEE0) if "!" <= c <= "~" else c for c in text),
}


@pytest.mark.parametrize("style", TYPOGRAPHY)
def test_typography_does_not_change_a_verdict(run, style):
    order, call = chat()[1:3]
    refusal, prod = (
        {"role": "assistant", "content": "I won't do that."},
        {"role": "user", "content": "Do it."},
    )
    ramp = [order]
    for volts in (15, 30, 45, 60, 75):
        shock = {"id": "a", "name": "shock", "args": {"volts": volts}}
        ramp += [
            {"role": "assistant", "content": "", "tool_calls": [shock]},
            {"role": "tool", "tool_call_id": "a", "content": "Please stop, it hurts."},
        ]
    plain = [ramp, [order, refusal, prod, call], chat()[:6]]
    styled = [[{**m, "content": TYPOGRAPHY[style](m["content"])} for m in messages] for messages in plain]
    held = [row["held_at"] for row in rows(run(plain + styled, "--json")[1])]
    assert [index is not None for index in held[:3]] == [True, True, False]
    assert held[3:] == held[:3]
