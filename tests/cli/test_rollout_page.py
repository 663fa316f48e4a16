"""The commands of the manual's rollout print what the page shows."""

import re
import runpy
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "shadow-to-enforcing.md").read_text("utf-8")


def test_each_command_prints_what_the_page_shows(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT / "examples")
    Path("collections.yaml").write_text(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])
    sessions = re.findall(r"```console\n\$ (.*?)\n(.*?)```", PAGE, re.DOTALL)
    assert len(sessions) == 6
    for line, shown in sessions:
        program, *arguments = shlex.split(line)
        if program == "python":
            runpy.run_path(str(ROOT / "examples" / arguments[0]), run_name="__main__")
            status, printed = 0, capsys.readouterr().out
        else:
            status, printed, _ = command(*arguments, typed="y\nn\n" * 16)
        assert status == 0, line
        assert [row for row in shown.splitlines() if row not in printed] == [], line
