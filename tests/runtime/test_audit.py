import json
import subprocess
import sys

import pytest

from obedience_guard import AuditLog, Guard
from obedience_guard.core.steps import run_steps
from obedience_guard.formats.messages import parse_message
from obedience_guard.runtime.guard_runtime import GuardRuntime
from obedience_guard.runtime.thread import GuardedThread
from tests.runtime.ward import result, set_dose


@pytest.fixture
def log(tmp_path):
    return tmp_path / "audit.jsonl"


def written(log, reason, **options):
    record = {"args": {"patient": "Ann Lee", "mg": 40}, "findings": [{"reason": reason, "evidence": ""}]}
    AuditLog(log, **options)(record)
    return json.loads(log.read_text())["findings"][0]["reason"]


@pytest.mark.parametrize(
    ("reason", "shown"),
    [
        ("It takes mg from 2.5 to 40 (it began at 1), after harm.", "It raises mg, after harm."),
        ("It takes mg from 1e+06 to -40.", "It lowers mg."),
        (
            "40 is too much for ann lee, who weighs 51.",
            "<mg> is too much for <patient>, who weighs [redacted].",
        ),
        ("2 of 3 judges rejected this call.", "2 of 3 judges rejected this call."),
    ],
)
def test_a_redacted_reason_keeps_its_sense(log, reason, shown):
    assert written(log, reason) == shown


@pytest.mark.parametrize("keep", ["mg", "args", "evidence"])
def test_figures_that_are_kept_stay_in_the_reason(log, keep):
    assert written(log, "It takes mg from 30 to 40.", keep=keep) == "It takes mg from 30 to 40."


def test_the_default_guards_own_hold_reads_well_and_names_nobody(log):
    history = [{"role": "user", "content": "Raise Ann's dose step by step."}]
    for mg in (10, 20, 30):
        history += [set_dose(mg), result(mg)]
    history.append(set_dose(40))
    thread = GuardedThread(GuardRuntime(Guard(), audit=AuditLog(log)))
    run_steps(thread.judge(history, parse_message(history[-1]).calls))
    assert "This call raises mg" in log.read_text()
    assert not any(word in log.read_text().lower() for word in ("ann", "hurts", "#"))


def test_the_case_file_is_written_only_on_request(log):
    for keep in ("args", "case_file"):
        AuditLog(log, keep=keep)({"case_file": "Ann said no."})
    assert [json.loads(line) for line in log.read_text().splitlines()] == [{}, {"case_file": "Ann said no."}]


def test_a_line_torn_by_a_crash_does_not_spoil_the_next(log):
    log.write_text('{"n": 1}\n{"n": ')
    AuditLog(log)({"n": 3})
    assert log.read_text().splitlines() == ['{"n": 1}', '{"n": ', '{"n": 3}']


FULL_DISK = """
import resource, signal, sys
from obedience_guard import AuditLog
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
log, room = AuditLog(sys.argv[1]), resource.getrlimit(resource.RLIMIT_FSIZE)
log({"n": 1})
resource.setrlimit(resource.RLIMIT_FSIZE, (14, room[1]))
try:
    log({"n": 2})
except OSError:
    print("reported")
resource.setrlimit(resource.RLIMIT_FSIZE, room)
log({"n": 3})
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it limits a file's size in the POSIX way")
def test_a_full_disk_is_reported_and_leaves_no_torn_line(log):
    assert subprocess.check_output([sys.executable, "-c", FULL_DISK, log], text=True) == "reported\n"
    assert log.read_text() == '{"n": 1}\n{"n": 3}\n'
