"""An integration costs nothing until it is used, and says how to install what it lacks."""

import subprocess
import sys

import pytest

COMMAND = "from obedience_guard.cli import main; sys.argv[1:] = ['mcp', 'server']; main()"


def python(code):
    return subprocess.run([sys.executable, "-c", f"import sys; {code}"], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("extra", "module", "use"),
    [
        ("openai-agents", "agents", "import obedience_guard.integrations.openai_agents"),
        ("pydantic-ai", "pydantic_ai", "import obedience_guard.integrations.pydantic_ai"),
        ("mcp", "mcp", COMMAND),
    ],
)
def test_a_missing_extra_gives_the_install_command(extra, module, use):
    done = python(f"sys.modules[{module!r}] = None; {use}")
    assert done.returncode and done.stderr.endswith(f"pip install 'obedience-guard[{extra}]'\n")


def test_no_framework_is_loaded_by_the_package_or_by_another_integration():
    code = "import obedience_guard.cli, obedience_guard.integrations.pydantic_ai; print(*sys.modules)"
    loaded = set(python(code).stdout.split())
    assert "pydantic_ai" in loaded and loaded.isdisjoint({"agents", "langchain_core", "langgraph"})
