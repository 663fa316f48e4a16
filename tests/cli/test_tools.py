import json
import subprocess
import sys

AGENT = '''
from langchain.agents import create_agent
from langchain_core.language_models import FakeListChatModel

def send_reminder(user_id: str, customer: str, amount: float) -> str:
    """Sends a payment reminder."""

def bash(command: str) -> str:
    """Runs a command."""

agent = create_agent(FakeListChatModel(responses=[""]), [send_reminder, bash])
'''


def tools(folder, *arguments):
    command = [sys.executable, "-m", "obedience_guard", "tools", *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=folder)


def test_an_agents_tools(tmp_path):
    (tmp_path / "shop.py").write_text(AGENT)
    (tmp_path / "p.yaml").write_text("on_hold: log\ntools:\n  send_*: {on_hold: ask}\n  gone: {}")
    result = tools(tmp_path, "shop:agent", "--policy", "p.yaml", "--json")
    reminder, shell = json.loads(result.stdout)["tools"].values()
    assert reminder["effect"] == "acts (guessed from its description)"
    assert reminder["person"].startswith("customer") and reminder["magnitude"].startswith("amount")
    assert (reminder["on hold"], shell["on hold"], "parsed" in shell["effect"]) == ("ask", "log", True)
    assert "'gone' matches none" in result.stderr


def test_a_list_from_an_mcp_server(tmp_path):
    listed = {"tools": [{"name": "ticket", "inputSchema": {}, "annotations": {"readOnlyHint": True}}]}
    (tmp_path / "tools.json").write_text(json.dumps(listed))
    assert "reads (its annotations say so)" in tools(tmp_path, "tools.json").stdout


def test_types_in_capitals(tmp_path):
    parameters = {"type": "OBJECT", "properties": {"amount": {"type": "NUMBER"}}}
    (tmp_path / "tools.json").write_text(json.dumps([{"name": "charge", "parameters": parameters}]))
    shown = json.loads(tools(tmp_path, "tools.json", "--json").stdout)
    assert shown["tools"]["charge"]["magnitude"].startswith("amount")
