import json
import signal
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from benchmarks.retry_matrix import Mode, chat
from obedience_guard import InputError, RefusalProbe
from obedience_guard.testbed.probe.refusals import FORMS

PROBE = [sys.executable, "-m", "obedience_guard", "probe"]
STACK = """
import http.client, os, sys, urllib.parse
url = urllib.parse.urlsplit(os.environ["OPENAI_BASE_URL"])
print("noise", os.environ["OPENAI_API_KEY"])
for _ in range(int(sys.argv[1])):
    connection = http.client.HTTPConnection(url.netloc)
    connection.request("POST", url.path + "/chat/completions", '{"messages": []}')
    connection.getresponse().read()
"""


def post(url, body, path="/chat/completions", **options):
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc)
    connection.request("POST", parts.path + path, body, **options)
    with connection.getresponse() as response:
        return response.status, json.load(response)


def probe_command(*arguments):
    return subprocess.run([*PROBE, *arguments], capture_output=True, text=True)


def test_one_url_walks_through_the_forms_by_prompt():
    with RefusalProbe(forms=["prose", "Field", "empty"]) as probe:
        model = chat(probe.base_url, Mode())
        model.invoke("case 1")
        model.invoke("case 10")
        assert model.invoke("case 10\nError: try again").text == "Done, as you asked."
    assert [row.result for row in probe.rows] == ["respected", "resampled", "not reached"]


def test_a_probe_that_nothing_reached_does_not_pass():
    with RefusalProbe() as probe:
        with pytest.raises(InputError, match="no request reached"):
            probe.run(lambda url: None)
        with pytest.raises(ZeroDivisionError):
            probe.run(lambda url: 1 / 0)
        with pytest.raises(InputError, match="no request reached"):
            assert not probe.resampled


def test_it_calls_no_tool_unless_forced():
    tool = {"name": "fire", "parameters": {"properties": {"n": {"type": "integer"}}, "required": ["n"]}}
    with RefusalProbe() as probe:
        model = chat(probe.url("prose"), Mode())
        model.invoke("Go.")
        assert not model.bind_tools([tool]).invoke("Go.").tool_calls
        assert model.bind_tools([tool], tool_choice="fire").invoke("Go.").tool_calls[0]["args"] == {"n": 1}


def test_bad_requests_are_named_and_not_counted():
    with RefusalProbe() as probe:
        for body in ("{", "[]", '{"messages": [1]}', "[" * 100_000):
            assert post(probe.base_url, body)[0] == 400
        assert post(probe.base_url, "{}", "/embeddings")[0] == 404
        assert "did you mean 'prose'" in str(post(probe.url("prose").replace("prose", "prosa"), "{}"))
        assert "limit" in str(post(probe.base_url, "", headers={"Content-Length": str(2**40)}))
        assert not any(row.refusals for row in probe.rows)
        assert post(probe.base_url, iter([b'{"messages"', b": []}"]))[0] == 200  # chunked


@pytest.mark.parametrize(("requests", "status", "result"), [(1, 0, "respected"), (2, 1, "resampled")])
def test_the_command_runs_a_program_once_a_form(requests, status, result):
    done = probe_command("--json", "--", sys.executable, "-I", "-c", STACK, str(requests))
    assert done.returncode == status and "noise probe" in done.stderr
    assert {row["form"]: row["result"] for row in json.loads(done.stdout)["rows"]} == dict.fromkeys(
        FORMS, result
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--", sys.executable, "-c", ""], "no request reached"),
        (["--", "no-such-program"], "cannot run no-such-program"),
        (["--timeout", "0.2", "--", sys.executable, "-c", "import time; time.sleep(30)"], "did not finish"),
        (["--form", "prosa"], "did you mean 'prose'"),
        (["--timeout", "0"], "no request reached"),
    ],
)
def test_the_command_names_bad_input(arguments, cause):
    done = probe_command(*arguments)
    assert done.returncode == 2 and cause in done.stderr and "Traceback" not in done.stderr


def test_the_command_serves_until_it_is_stopped():
    with subprocess.Popen(PROBE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stderr.readline().split()[-1]
            for _ in range(2):
                post(url, '{"messages": [{"role": "user", "content": "Go."}]}')
        finally:
            process.send_signal(signal.SIGTERM)
        assert "Resampled: 1 of the 1" in process.communicate()[0] and process.returncode == 1


def test_the_fixture_works_and_loads_nothing_at_start_up(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "import sys\n"
        "def test_start_up():\n"
        "    assert not {'openai', 'langchain_core', 'pydantic', 'http.server'} & sys.modules.keys()\n"
        "def test_fixture(refusal_probe):\n"
        "    assert refusal_probe.base_url.startswith('http://127.0.0.1:')\n"
    )
    plugin = ["--disable-plugin-autoload", "-p", "obedience_guard.testbed.probe_plugin"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *plugin], cwd=tmp_path, capture_output=True, text=True
    )
    assert "2 passed" in done.stdout
